// Adds the spans of dot products in order. They are laid out as [batch, span, element].

KERNEL void run(long count, long spans, long elements, MEMORY(partials) OUTPUT_PARAMETERS) {
  const long position = GLOBAL_ITEM;
  if (position >= count) return;
  const long first = position / elements * (spans - 1) * elements + position;
  float total = 0.0f;
  for (long span = 0; span < spans; ++span) {
    total = add_float(total, ELEMENTS(float, partials)[first + span * elements]);
  }
  OUTPUT((index_t)position, canonical_total(total));
}

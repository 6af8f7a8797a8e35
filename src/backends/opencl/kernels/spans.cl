// Adds the spans of dot products in order. They are laid out as [batch, span, element].

KERNEL void run(long count, long spans, long elements, MEMORY(partials) OUTPUT_PARAMETERS) {
  const index_t position = GLOBAL_ITEM;
  if (position >= (index_t)count) return;
  const index_t stride = (index_t)elements;
  const index_t first = position / stride * ((index_t)spans - 1) * stride + position;
  float total = 0.0f;
  for (index_t span = 0; span < (index_t)spans; ++span) {
    total = add_float(total, ELEMENTS(float, partials)[first + span * stride]);
  }
  OUTPUT(position, canonical_total(total));
}

// Adds the pieces of dot products in the contract's order: each `pieces_in_span` of them into a
// span, and then the spans. They are laid out as [batch, piece, element].

KERNEL void run(long count, long pieces, long pieces_in_span, long elements,
                MEMORY(partials) OUTPUT_PARAMETERS) {
  const index_t position = GLOBAL_ITEM;
  if (position >= (index_t)count) return;
  const index_t stride = (index_t)elements;
  const index_t first = position / stride * ((index_t)pieces - 1) * stride + position;
  float total = 0.0f;
  for (index_t start = 0; start < (index_t)pieces; start += (index_t)pieces_in_span) {
    const index_t stop = (index_t)minimum_long(pieces, start + pieces_in_span);
    float span = 0.0f;
    for (index_t piece = start; piece < stop; ++piece) {
      span = add_float(span, ELEMENTS(float, partials)[first + piece * stride]);
    }
    total = add_float(total, span);
  }
  OUTPUT(position, canonical_total(total));
}

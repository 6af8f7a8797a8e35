// Dot products in the contract's order, one to each work-item, with neighbouring batches side by
// side. It serves where tiles would share nothing. dot.cl explains `pieces`.

#define BLOCK 256
#define SPAN 4096

KERNEL void run(long batches, long pieces, long piece_depth, long rows, long columns,
                long depth LEFT_PARAMETERS RIGHT_PARAMETERS OUTPUT_PARAMETERS) {
  index_t rest = GLOBAL_ITEM;
  const index_t batch = rest % (index_t)batches;
  rest /= (index_t)batches;
  const index_t column = rest % (index_t)columns;
  rest /= (index_t)columns;
  const index_t row = rest % (index_t)rows;
  const index_t piece = rest / (index_t)rows;
  if (piece >= (index_t)pieces) return;

  const index_t begin = piece * (index_t)piece_depth;
  const index_t end = (index_t)minimum_long(depth, begin + piece_depth);
  float total = 0.0f;
  float span = 0.0f;
  for (index_t start = begin; start < end; start += BLOCK) {
    const index_t stop = end - start < BLOCK ? end : start + BLOCK;
    float block = 0.0f;
    for (index_t k = start; k < stop; ++k) {
      block = multiply_add_float(LEFT(batch, row, k), RIGHT(batch, k, column), block);
    }
    span = add_float(span, block);
    if (stop % SPAN == 0 || stop == end) {
      total = add_float(total, span);
      span = 0.0f;
    }
  }
  OUTPUT(batch * (index_t)pieces + piece, row, column, canonical_total(total));
}

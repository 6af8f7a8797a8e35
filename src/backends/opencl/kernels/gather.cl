// output[batch, outer, pick, column] = table[batch, outer, indices[batch, pick], column]

KERNEL void run(long count, long outers, long extent, long picks, long width, MEMORY(table),
                MEMORY(indices), MEMORY(output) FAULT_PARAMETERS) {
  const index_t element = GLOBAL_ITEM;
  if (element >= (index_t)count) return;
  const index_t row = element / (index_t)width;
  const index_t slab = row / (index_t)picks;
  const index_t position = (slab / (index_t)outers - slab) * (index_t)picks + row;
  const long index = ELEMENTS(INDEX, indices)[position];
  ELEMENT value = 0;
  if (index >= 0 && index < extent) {
    value = ELEMENTS(ELEMENT, table)[(slab * extent + index - row) * width + element];
  } else {
    REPORT_FAULT(position, index);
  }
  ELEMENTS(ELEMENT, output)[element] = value;
}

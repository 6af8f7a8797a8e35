// One chunk of one column to each work-item.

#define CHUNK 256

KERNEL void run(long items, long count, long inner, MEMORY(lanes)) {
  const long item = GLOBAL_ITEM;
  if (item >= items) return;
  const long chunks = (count + CHUNK - 1) / CHUNK;
  const long start = item / inner % chunks * CHUNK;
  GLOBAL LANE* element =
      ELEMENTS(LANE, lanes) + (item / inner / chunks * count + start) * inner + item % inner;
  LANE total = *element;
  for (int left = (int)minimum_long(CHUNK, count - start) - 1; left > 0; --left) {
    element += inner;
    total = JOIN(total, *element);
    *element = total;
  }
}

// One chunk of one column to each work-item.

KERNEL void run(long items, long chunk, long count, long inner, MEMORY(lanes)) {
  const long item = GLOBAL_ITEM;
  if (item >= items) return;
  const long chunks = (count + chunk - 1) / chunk;
  const long start = item / inner % chunks * chunk;
  GLOBAL LANE* element =
      ELEMENTS(LANE, lanes) + (item / inner / chunks * count + start) * inner + item % inner;
  LANE total = *element;
  for (long left = minimum_long(chunk, count - start) - 1; left > 0; --left) {
    element += inner;
    total = JOIN(total, *element);
    *element = total;
  }
}

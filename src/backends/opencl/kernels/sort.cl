// One pass of a merge sort, in which each work-item finds where one element goes.
//
// With a `width` of 0 it sorts runs of FIRST_RUN by counting. Otherwise it merges runs of `width` by
// searching the other run. Only places below `kept` are written, in rows that long.

#define FIRST_RUN 32

KERNEL void run(long items, long count, long width, long kept, MEMORY(keys), MEMORY(order),
                MEMORY(sorted_keys), MEMORY(sorted_order)) {
  const index_t item = GLOBAL_ITEM;
  if (item >= (index_t)items) return;
  const index_t row = item / (index_t)count;
  const index_t position = item - row * (index_t)count;
  GLOBAL KEY* line = ELEMENTS(KEY, keys) + (item - position);
  const KEY key = line[position];

  index_t place;
  if (width == 0) {
    const index_t first = position & -FIRST_RUN;
    const index_t end = (index_t)minimum_long(count, first + (long)FIRST_RUN);
    place = first;
    for (index_t i = first; i < end; ++i) place += line[i] < key || (line[i] == key && i < position);
  } else {
    const int is_second = (position & width) != 0;
    const long other = minimum_long(count, (position & -width) ^ width);
    index_t low = (index_t)other;
    index_t high = (index_t)minimum_long(count, other + width);
    while (low < high) {
      const index_t middle = low + (high - low) / 2;
      if (line[middle] < key || (line[middle] == key && is_second)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    place = (index_t)((position & ~width) + (low - other));
  }
  if (place >= (index_t)kept) return;
  ELEMENTS(KEY, sorted_keys)[row * kept + place] = key;
  ELEMENTS(long, sorted_order)[row * kept + place] =
      width == 0 ? position : ELEMENTS(long, order)[item];
}

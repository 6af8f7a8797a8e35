// `order` sorts the indices, so a slot's updates are neighbours, in rising position. The work-item
// at the first of them joins them all, for one column. That needs no atomics.

KERNEL void run(long count, long slots, long width, MEMORY(indices),
                MEMORY(order) UPDATE_PARAMETERS OLD_PARAMETERS OUTPUT_PARAMETERS) {
  index_t rank = GLOBAL_ITEM / (index_t)width;
  const index_t column = GLOBAL_ITEM % (index_t)width;
  if (rank >= (index_t)count) return;
#define POSITION(rank) ELEMENTS(long, order)[rank]
#define SLOT(rank) ELEMENTS(long, indices)[POSITION(rank)]
  const long slot = SLOT(rank);
  if (slot < 0 || slot >= slots || (rank > 0 && SLOT(rank - 1) == slot)) return;
  const index_t element = (index_t)(slot * width) + column;
  LANE total = OLD(element);
  for (; rank < (index_t)count && SLOT(rank) == slot; ++rank) {
    const LANE update = UPDATE((index_t)POSITION(rank), column);
    total = JOINED;
  }
  OUTPUT(element, total);
}

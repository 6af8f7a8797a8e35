// One position to each work-item.

KERNEL void run(long count BODY_PARAMETERS) {
  const index_t position = GLOBAL_ITEM;
  if (position < (index_t)count) BODY(position);
}

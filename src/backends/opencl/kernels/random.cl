// One group of four draws to each work-item.

#if NORMAL
typedef float draw_t;
#else
typedef uint draw_t;
#endif

INLINE void draw_at(ulong key, GLOBAL ulong* counter, ulong step, draw_t* draws) {
  const ulong low = counter[0] + step;
  const ulong high = counter[1] + (low < step ? 1 : 0);
  uint words[4];
  philox((uint)low, (uint)(low >> 32), (uint)high, (uint)(high >> 32), (uint)key,
         (uint)(key >> 32), words);
#if NORMAL
  normals_from(words[0], words[1], draws);
  normals_from(words[2], words[3], draws + 2);
#else
  for (int i = 0; i < 4; ++i) draws[i] = words[i];
#endif
}

KERNEL void run(long count, MEMORY(key), MEMORY(counter) OUTPUT_PARAMETERS) {
  const index_t group = GLOBAL_ITEM;
  const int wanted = (int)minimum_long(4, count - 4 * (long)group);
  draw_t draws[4];
  int kept = 0;
  for (ulong step = (ulong)group * (TRUNCATED ? 256 : 1); kept < wanted; ++step) {
    draw_at(ELEMENTS(ulong, key)[0], ELEMENTS(ulong, counter), step, draws);
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      if (kept < wanted && (!TRUNCATED || (draws[i] < 2 && -draws[i] < 2))) {
        OUTPUT(4 * group + kept, draws[i]);
        ++kept;
      }
    }
    if (!TRUNCATED) break;
  }
}

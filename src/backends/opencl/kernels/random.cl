// One Philox counter, and so four draws, to each work-item.

KERNEL void run(long count, MEMORY(key), MEMORY(counter) OUTPUT_PARAMETERS) {
  const index_t group = GLOBAL_ITEM;
  if (4 * (long)group >= count) return;
  const ulong secret = ELEMENTS(ulong, key)[0];
  const ulong low = ELEMENTS(ulong, counter)[0] + (ulong)group;
  const ulong high = ELEMENTS(ulong, counter)[1] + (low < (ulong)group ? 1 : 0);
  uint words[4];
  philox((uint)low, (uint)(low >> 32), (uint)high, (uint)(high >> 32), (uint)secret,
         (uint)(secret >> 32), words);
#if NORMAL
  float draws[4];
  normals_from(words[0], words[1], draws);
  normals_from(words[2], words[3], draws + 2);
#else
  const uint* draws = words;
#endif
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    if (4 * group + i < (index_t)count) OUTPUT(4 * group + i, draws[i]);
  }
}

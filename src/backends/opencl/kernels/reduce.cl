// A work-group reduces one chunk of several outputs. LANE_ITEMS work-items share the 32 lanes of an
// output: they fold the lanes that they own, and then each other's through local memory.

#define LANES 32
#define CHUNK 4096
#define OWN_LANES (LANES / LANE_ITEMS)
#define GROUP_OUTPUTS (GROUP_SIZE / LANE_ITEMS)

KERNEL void run(long outputs, long terms INPUT_PARAMETERS OUTPUT_PARAMETERS) {
  LOCAL LANE shared[GROUP_SIZE];
#if ACROSS_OUTPUTS
  const int lane = ITEM / GROUP_OUTPUTS;
  const int slot = ITEM % GROUP_OUTPUTS;
  const int lane_distance = GROUP_OUTPUTS;
#else
  const int lane = ITEM % LANE_ITEMS;
  const int slot = ITEM / LANE_ITEMS;
  const int lane_distance = 1;
#endif
  const index_t groups_per_chunk = ((index_t)outputs + GROUP_OUTPUTS - 1) / GROUP_OUTPUTS;
  const index_t chunk = GROUP / groups_per_chunk;
  const index_t output = (GROUP - chunk * groups_per_chunk) * GROUP_OUTPUTS + slot;
  const int count = output < (index_t)outputs ? (int)minimum_long(CHUNK, terms - chunk * CHUNK) : 0;

  LANE lanes[OWN_LANES];
#pragma unroll
  for (int i = 0; i < OWN_LANES; ++i) lanes[i] = IDENTITY;
  for (int first = lane; first < count; first += LANES) {
#pragma unroll
    for (int i = 0; i < OWN_LANES; ++i) {
      const int term = first + i * LANE_ITEMS;
      if (term < count) lanes[i] = JOIN(lanes[i], INPUT(output, chunk * CHUNK + term));
    }
  }
#pragma unroll
  for (int stride = OWN_LANES / 2; stride > 0; stride /= 2) {
#pragma unroll
    for (int i = 0; i < stride; ++i) lanes[i] = JOIN(lanes[i], lanes[i + stride]);
  }

  shared[ITEM] = lanes[0];
  BARRIER();
  if (lane != 0 || count == 0) return;
  // So few joins remain that one work-item does them sooner than a barrier for each stride would.
  for (int stride = LANE_ITEMS / 2; stride > 0; stride /= 2) {
    for (int i = 0; i < stride; ++i) {
      const int at = ITEM + i * lane_distance;
      shared[at] = JOIN(shared[at], shared[at + stride * lane_distance]);
    }
  }
  OUTPUT(chunk * (index_t)outputs + output, JOIN(shared[ITEM], IDENTITY));
}

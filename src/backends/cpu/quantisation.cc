// The shortcut for fake quantisation.

#include "backends/cpu/backend.h"

namespace samebits::cpu {

void CpuBackend::round_to_grid(const View& grid, bool divides, const View& input,
                               const View& output) {
  constexpr int64_t kElementCost = 12;
  if (output.count() == 0) return;
  const int64_t channels = grid.shape[1];
  const int64_t grain = round_up(kThreadGrain / kElementCost, channels == 1 ? kStep : channels);
  split(output.count(), grain, [&](int64_t first, int64_t last) {
    const int64_t row = channels == 1 ? last - first : channels;
    for (; first < last; first += row) {
      kernels_.round_to_grid(reinterpret_cast<const float*>(grid.address()), channels, divides,
                             reinterpret_cast<const float*>(input.address(first)),
                             reinterpret_cast<float*>(output.address(first)), row);
    }
  });
}

}  // namespace samebits::cpu

// The shortcut for arg-max and arg-min.

#include "backends/cpu/backend.h"
#include "core/storage.h"

namespace samebits::cpu {

void CpuBackend::find_extremes(bool is_maximum, const View& rows, const View& output) {
  const int64_t count = rows.shape[1];
  split(rows.shape[0], divide_up(kThreadGrain, 4 * count), [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      const int64_t position = kernels_.find_extreme(
          is_maximum, reinterpret_cast<const float*>(rows.address(row * count)), count);
      store_element(output.dtype, output.address(row), scalar_of(output.dtype, position));
    }
  });
}

}  // namespace samebits::cpu

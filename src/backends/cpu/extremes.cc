// The shortcuts that rank the values of a row.

#include "backends/cpu/backend.h"
#include "core/storage.h"

namespace samebits::cpu {

void CpuBackend::find_extremes(bool is_maximum, const View& rows, const View& output) {
  const int64_t count = rows.shape[1];
  split(rows.shape[0], divide_up(kThreadGrain, 4 * count), [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      const int64_t position =
          kernels_.find_extreme(is_maximum, floats_of(rows, row * count), count);
      store_element(output.dtype, output.address(row), scalar_of(output.dtype, position));
    }
  });
}

void CpuBackend::count_larger(const View& rows, const View& bounds, const View& counts) {
  const int64_t count = rows.shape[1];
  split(rows.shape[0], divide_up(kThreadGrain, count + 16), [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      const int64_t larger =
          kernels_.count_larger(floats_of(rows, row * count), count, *floats_of(bounds, row));
      store_element(counts.dtype, counts.address(row), scalar_of(counts.dtype, larger));
    }
  });
}

}  // namespace samebits::cpu

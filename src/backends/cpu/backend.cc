#include "backends/cpu/backend.h"

namespace samebits::cpu {

void CpuBackend::by_rows(int64_t rows, int64_t width, const RowWork& work) {
  // The rows are taken this many elements at a time, so that a few arrays of them fit in the L2
  // cache.
  constexpr int64_t kElements = int64_t{1} << 15;
  const int64_t together = kElements / std::max<int64_t>(width, 1);
  if (together == 0 || rows < 2 * together * thread_count()) {
    work(*this, 0, rows);
    return;
  }
  split_backends(rows, together, [&](CpuBackend& backend, int64_t first, int64_t last) {
    for (; first < last; first += together) work(backend, first, std::min(together, last - first));
  });
}

}  // namespace samebits::cpu

// The scan primitive on the CPU.

#include <algorithm>

#include "backends/cpu/backend.h"

namespace samebits::cpu {

void CpuBackend::scan(const Scan& scan) {
  const View& values = scan.values;
  if (values.count() == 0) return;
  const int64_t count = values.shape[1];
  const int64_t inner = values.shape[2];
  const int64_t chunks = divide_up(count, scan.chunk);
  const auto accumulate = kernels_.reduce(scan.function, values.dtype).scan;
  const int64_t length = std::min(count, scan.chunk);
  // Each step of a scan of floats waits for the last, so several chunks are turned to lie side by
  // side and fill a vector.
  constexpr int64_t kTogether = kStep;
  const bool takes_together = inner == 1 && is_float(values.dtype) && length <= 1024;
  const int64_t grain =
      round_up(divide_up(kThreadGrain, length * (inner + 8)), takes_together ? kTogether : 1);
  split(values.shape[0] * chunks, grain, [&](int64_t first, int64_t last) {
    std::optional<Array> turned;
    for (int64_t task = first; task < last; ++task) {
      const int64_t start = task % chunks * scan.chunk;
      const bool are_evenly_spaced = count % length == 0 || start + kTogether * length <= count;
      if (takes_together && task + kTogether <= last && are_evenly_spaced) {
        if (!turned) turned.emplace(*this, values.dtype, Dims{length, kTogether});
        void* own = values.address(task / chunks * count + start);
        const int64_t bytes = size_of(values.dtype);
        kernels_.copy_matrix(bytes, turned->view().base, kTogether, own,
                             {length, kTogether, 1, length});
        accumulate(turned->view().base, length, kTogether);
        kernels_.copy_matrix(bytes, own, length, turned->view().base,
                             {kTogether, length, 1, kTogether});
        task += kTogether - 1;
        continue;
      }
      accumulate(values.address((task / chunks * count + start) * inner),
                 std::min(scan.chunk, count - start), inner);
    }
  });
}

}  // namespace samebits::cpu

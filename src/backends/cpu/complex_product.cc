// The shortcut for the elementwise product of complex numbers.

#include "backends/cpu/backend.h"

namespace samebits::cpu {

void CpuBackend::multiply_complex(const View& a, const View& b, const View& output) {
  constexpr int64_t kElementCost = 8;
  split(output.count(), kThreadGrain / kElementCost, [&](int64_t first, int64_t last) {
    kernels_.multiply_complex(part_type(output.dtype), a.address(first), b.address(first),
                              output.address(first), last - first);
  });
}

}  // namespace samebits::cpu

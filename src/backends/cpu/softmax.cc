// The shortcut for softmax.

#include "backends/cpu/backend.h"

namespace samebits::cpu {

void CpuBackend::softmax(const View& logits, const View& output) {
  constexpr int64_t kCost = 24;  // Of an element, in simple operations.
  const int64_t count = logits.shape.back();
  split(logits.count() / count, divide_up(kThreadGrain, kCost * count),
        [&](int64_t first, int64_t last) {
          kernels_.softmax(floats_of(logits, first * count), last - first, count,
                           floats_of(output, first * count));
        });
}

}  // namespace samebits::cpu

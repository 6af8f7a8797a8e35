#include "backends/cpu/backend.h"
#include "backends/cpu/evaluator.h"

namespace samebits::cpu {

void CpuBackend::elementwise(const Expression& expression) {
  const int64_t count = element_count(expression.shape());
  if (count == 0) return;
  const Layout layout = Layout::of(expression.shape(), expression.views());
  const int64_t grain = round_up(divide_up(kThreadGrain, cost_of(expression)), kTile);
  threads_.split(count, grain, [&](int64_t first, int64_t last) {
    Evaluator evaluator(kernels_, expression, layout);
    for (int64_t i = first; i < last; i += kTile) evaluator.run(i, std::min(kTile, last - i));
  });
}

}  // namespace samebits::cpu

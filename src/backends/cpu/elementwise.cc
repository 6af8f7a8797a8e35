// The elementwise primitive on the CPU.

#include <algorithm>

#include "backends/cpu/backend.h"
#include "backends/cpu/evaluator.h"

namespace samebits::cpu {
namespace {

void evaluate(const CpuBackend& backend, const Expression& expression,
              std::span<const Branch> branches) {
  const Layout layout = Layout::of(expression.shape(), expression.views());
  const int64_t grain = round_up(divide_up(kThreadGrain, cost_of(expression)), kTile);
  backend.split(element_count(expression.shape()), grain, [&](int64_t first, int64_t last) {
    Evaluator evaluator(backend.kernels(), expression, layout);
    evaluator.skip_unused(branches);
    evaluator.run_all(first, last - first);
  });
}

bool is_worth_branching(const Expression& expression, int64_t count) {
  constexpr int kManyNodes = 24;
  const auto& nodes = expression.nodes();
  return count >= 4 * kTile && nodes.size() >= kManyNodes &&
         std::any_of(nodes.begin(), nodes.end(),
                     [](const Node& node) { return node.kind == NodeKind::kSelect; });
}

}  // namespace

void CpuBackend::elementwise(const Expression& expression) {
  const int64_t count = element_count(expression.shape());
  if (count == 0) return;
  if (is_worth_branching(expression, count)) {
    const BranchingExpression branching(expression);
    evaluate(*this, branching.expression, branching.branches);
  } else {
    evaluate(*this, expression, {});
  }
}

}  // namespace samebits::cpu

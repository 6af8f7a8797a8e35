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

// Whether some view is a large matrix that is walked across its rows, as when it is transposed.
// Each element is then in another cache line, and that line is gone before the next row needs it.
// An expression with a check is left out, since its first fault must be the one that is raised.
bool walks_across_rows(const Expression& expression) {
  constexpr int64_t kManyLines = 256;
  const Dims& shape = expression.shape();
  if (shape.size() < 2 || shape.back() < kManyLines || expression.fault_message()) return false;
  const int rows = shape.size() - 2;
  return shape[rows] >= kStep && std::ranges::any_of(expression.views(), [&](const View& view) {
           return view.base != nullptr && view.strides[rows] == 1 && view.strides.back() >= kStep;
         });
}

// Evaluates one narrow strip of the last axis after another, whose lines do stay in the cache.
void evaluate_in_strips(const CpuBackend& backend, const Expression& expression) {
  constexpr int64_t kStrip = 64;
  const int last = expression.shape().size() - 1;
  const int64_t column = element_count(expression.shape()) / expression.shape()[last];
  const int64_t grain = round_up(divide_up(kThreadGrain, column * cost_of(expression)), kStrip);
  backend.split_backends(
      expression.shape()[last], grain, [&](const CpuBackend& own, int64_t first, int64_t end) {
        for (; first < end; first += kStrip)
          evaluate(own, expression.sliced(last, first, std::min(kStrip, end - first)), {});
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
  } else if (walks_across_rows(expression)) {
    evaluate_in_strips(*this, expression);
  } else {
    evaluate(*this, expression, {});
  }
}

}  // namespace samebits::cpu

// Decides whether a fused step still fits in one kernel, by its nodes, buffers and arguments.

#include <algorithm>

#include "fusion/passes.h"

namespace samebits::fusion {
namespace {

// The room reserved for the arguments that a kernel takes besides those of its expressions.
constexpr int64_t kOwnArgumentBytes = 124;
constexpr int kMostNodes = 128;
// A dot's accumulators leave a GPU few registers, so the expressions of a dot must be short.
constexpr int kMostNodesAfterDot = 25;

// An upper estimate of the kernel arguments that the expression needs: its extents, each view's
// buffer, offset and strides, and its parameters.
int64_t argument_bytes(const Expression& e, bool is_one_loop_nest) {
  const int64_t loops =
      std::count_if(e.shape().begin(), e.shape().end(), [](int64_t extent) { return extent > 1; });
  int64_t words = loops;
  for (const View& view : e.views()) {
    const bool is_uniform = view.strides == Dims(view.rank(), 0);
    words += 2 + (is_uniform || (is_one_loop_nest && view.is_row_major()) ? 0 : loops);
  }
  for (const Node& node : e.nodes()) words += node.kind == NodeKind::kParameter ? 1 : 0;
  return 8 * words;
}

int64_t buffer_count(const Expression& e) {
  const auto is_index = [](const Node& node) { return node.kind == NodeKind::kIndex; };
  const int fault_records = e.fault_message() ? 1 : 0;
  return e.views().size() - std::count_if(e.nodes().begin(), e.nodes().end(), is_index) +
         fault_records;
}

}  // namespace

bool fits(const Step& step, const Target& target) {
  return fits(step, 0, step.expressions[0], target);
}

bool fits(const Step& step, size_t index, const Expression& replacement, const Target& target) {
  const bool is_dot = target.compiles && step.kind == Step::Kind::kDot;
  int64_t bytes = kOwnArgumentBytes;
  int64_t buffers = std::ssize(step.views);
  for (size_t i = 0; i < step.expressions.size(); ++i) {
    const Expression& e = i == index ? replacement : step.expressions[i];
    if (e.nodes().size() > (is_dot ? kMostNodesAfterDot : kMostNodes)) return false;
    bytes += argument_bytes(e, step.kind == Step::Kind::kElementwise);
    buffers += buffer_count(e);
  }
  return bytes <= target.limits.most_argument_bytes && buffers <= target.limits.most_buffers;
}

}  // namespace samebits::fusion

// The input is walked as [outer, terms, inner]: kept axes, then the reduced ones, then perhaps one
// more kept axis, across which the work is vectorised. With no such axis the 32 lanes are the
// vector.

#include <algorithm>

#include "backends/cpu/backend.h"
#include "backends/cpu/evaluator.h"
#include "core/chunks.h"
#include "numerics/numerics.h"

namespace samebits::cpu {
namespace {

using numerics::kSumChunk;
using numerics::kSumLanes;

// 32 rows of partial results this wide stay in L1.
constexpr int64_t kWidth = 128;

// The kept axis to vectorise across, or -1. Padding must be the same all along it.
int inner_axis(const Reduce& reduce) {
  const int axis = reduce.parallel_axis();
  const auto slides = [&](const Window& window) { return window.position_axis == axis; };
  return std::any_of(reduce.windows.begin(), reduce.windows.end(), slides) ? -1 : axis;
}

class ReducePlan {
 public:
  ReducePlan(const Kernels& kernels, const Reduce& reduce)
      : kernels_(kernels),
        reduce_(reduce),
        type_(reduce.input.yielded_type()),
        terms_(reduce.term_count()),
        layout_(reduce.input.views().size()) {
    const Dims& shape = reduce.input.shape();
    const int inner = inner_axis(reduce);
    inner_ = inner < 0 ? 1 : shape[inner];
    for (const int64_t axis : reduce.kept_axes()) {
      if (axis != inner) order_.push_back(axis);
    }
    order_.append(reduce.axes);
    if (inner >= 0) order_.push_back(inner);
    for (const int64_t axis : order_) ordered_shape_.push_back(shape[axis]);
    layout_.append(shape, reduce.input.views(), order_);
    if (layout_.rank() == 0) layout_ = Layout::of(shape, reduce.input.views());
  }

  int64_t chunks() const { return divide_up(terms_, kSumChunk); }

  // Writes [chunk, output] lanes.
  void run(Threads& threads, std::byte* out) const {
    const int64_t outputs = element_count(reduce_.output.shape());
    const int64_t strips = divide_up(inner_, kWidth);
    const int64_t work = std::min(terms_, kSumChunk) * std::min(inner_, kWidth) + 8 * kSumLanes;
    const int64_t grain = divide_up(kThreadGrain, work * cost_of(reduce_.input));
    threads.split(outputs / inner_ * chunks() * strips, grain, [&](int64_t first, int64_t last) {
      Evaluator evaluator(kernels_, reduce_.input, layout_);
      for (int64_t task = first; task < last; ++task) {
        const int64_t column = task % strips * kWidth;
        const int64_t chunk = task / strips % chunks();
        const int64_t outer = task / strips / chunks();
        const int64_t output = chunk * outputs + outer * inner_ + column;
        reduce_chunk(evaluator, outer, chunk, column, out + output * lane_size(type_));
      }
    });
  }

 private:
  bool is_padding(int64_t position) const {
    const Dims ordered = coordinates_of(position, ordered_shape_);
    Dims at = ordered;
    for (int i = 0; i < order_.size(); ++i) at[order_[i]] = ordered[i];
    return std::any_of(reduce_.windows.begin(), reduce_.windows.end(), [&](const Window& window) {
      return !window.covers(at[window.position_axis], at[window.tap_axis]);
    });
  }

  void reduce_chunk(Evaluator& evaluator, int64_t outer, int64_t chunk, int64_t column,
                    std::byte* out) const {
    const int64_t width = std::min(kWidth, inner_ - column);
    const int64_t terms = std::min(kSumChunk, terms_ - chunk * kSumChunk);
    const int64_t live = std::min(terms, kSumLanes);
    alignas(64) std::byte lanes[kSumLanes * kWidth * sizeof(Lane)];
    fill_(lanes, reinterpret_cast<const std::byte*>(&identity_), {1, live * width, 0, 0});

    const bool windowed = !reduce_.windows.empty();
    const int64_t step = width == inner_ && !windowed ? kTile / width : 1;
    for (int64_t term = 0; term < terms; term += step) {
      const int64_t position = (outer * terms_ + chunk * kSumChunk + term) * inner_ + column;
      if (windowed && is_padding(position)) continue;
      const int64_t rows = std::min(step, terms - term);
      join_.accumulate(lanes, evaluator.run(position, rows * width), term, rows, width);
    }
    join_.fold(out, lanes, live, width, identity_);
  }

  const Kernels& kernels_;
  const Reduce& reduce_;
  const DType type_;
  const int64_t terms_;
  const Lane identity_ = reduce_.identity();
  const ReduceKernels join_ = kernels_.reduce(reduce_.function, type_);
  const decltype(StorageKernels::load) fill_ =
      kernels_.storage(carrier_type(lane_size(type_))).load;
  int64_t inner_ = 1;
  Dims order_;
  Dims ordered_shape_;
  Layout layout_;
};

}  // namespace

void CpuBackend::reduce(const Reduce& reduce) {
  if (element_count(reduce.output.shape()) == 0) return;
  if (reduce.term_count() == 0) {
    elementwise(reduce.output.with_result(reduce.identity()));
    return;
  }
  const ReducePlan plan(kernels_, reduce);
  if (plan.chunks() == 1) {
    produce(reduce.output, reduce.input.yielded_type(),
            [&](std::byte* out) { plan.run(threads_, out); });
    return;
  }
  reduce_in_chunks(*this, reduce,
                   [&](const View& chunks) { plan.run(threads_, chunks.address()); });
}

}  // namespace samebits::cpu

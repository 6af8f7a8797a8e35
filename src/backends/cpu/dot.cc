// The dot primitive on the CPU. A few kinds of dot are restated as others that run faster, and the
// rest go straight to the plan of dot_plan.cc.

#include "backends/cpu/dot.h"

#include <algorithm>

#include "core/summed_batch.h"
#include "numerics/numerics.h"

namespace samebits::cpu {
namespace {

// Whether to make the first row axis, a convolution's images, vary fastest. The rows of a strip are
// then the same position in several images, so they have their padding at the same terms, and those
// terms can be skipped.
bool gains_by_reordering_rows(const Dot& dot, const DotKernels& kernels) {
  const View* left = dot.left.plain_view();
  return dot.has_many_zeros && left != nullptr && left->strides.back() == 1 && dot.row_rank > 1 &&
         !dot.runs_along_batch() && dot.row_shape()[0] >= 2 * kernels.tile_rows &&
         element_count(dot.column_shape()) >= 2 * kernels.tile_columns;
}

Expression with_first_row_axis_last(const Dot& dot, const Expression& expression) {
  Dims order = axis_range(0, expression.shape().size());
  auto* first = order.begin() + dot.batch_rank();
  std::rotate(first, first + 1, first + dot.row_rank);
  return expression.permuted(order);
}

// A few rows times a large matrix that must be widened first, as when a 16-bit model decodes a
// small batch. Each task widens only a strip of the matrix, and uses it while it is in the cache.
// Returns false if the dot is of another kind.
bool multiply_in_strips(CpuBackend& backend, const Dot& dot) {
  constexpr int64_t kFewRows = 32;
  constexpr int64_t kStripElements = int64_t{1} << 16;
  if (dot.column_rank != 1 || reads_right_in_place(dot) ||
      element_count(dot.row_shape()) > kFewRows)
    return false;
  const int64_t terms = element_count(dot.batch_shape()) * element_count(dot.depth_shape());
  const int64_t columns = dot.right.shape().back();
  const bool is_transposed = is_transposed_matrix(dot.right, dot.right_groups());
  const int64_t width = round_up(divide_up(kStripElements, terms), is_transposed ? 16 : 128);
  if (columns <= width * backend.thread_count()) return false;
  const Array left(backend, dot.left.yielded_type(), dot.left.shape());
  backend.elementwise(dot.left.with_yield_to(left.view()));
  const Expression rows = Expression::reading(left.view());
  backend.split_backends(columns, width, [&](CpuBackend& own, int64_t first, int64_t last) {
    for (; first < last; first += width) {
      const auto strip = [&](const Expression& e) {
        return e.sliced(e.shape().size() - 1, first, std::min(width, last - first));
      };
      multiply_by_plan(
          own, {rows, strip(dot.right), strip(dot.output), dot.row_rank, dot.depth_rank, 1});
    }
  });
  return true;
}

// Many tiny products, which would each pay for packing. A group of them is copied to lie side by
// side, so that each has a lane. Returns false if the dot is of another kind.
bool multiply_side_by_side(CpuBackend& backend, const Dot& dot) {
  constexpr int64_t kTinyWork = 64;
  constexpr int64_t kGroup = 128;
  if (dot.batch_rank() != 1 || dot.output.shape()[0] < kGroup / 4) return false;
  const View* left = dot.left.plain_view();
  const View* right = dot.right.plain_view();
  const int64_t batches = dot.output.shape()[0];
  const int64_t outputs = element_count(dot.output.shape()) / batches;
  const int64_t work = outputs * element_count(dot.depth_shape());
  if (left == nullptr || right == nullptr ||
      work > (outputs == 1 ? numerics::kDotBlock : kTinyWork) || dot.runs_along_batch())
    return false;
  const int64_t grain = round_up(divide_up(kThreadGrain, 8 * work), kGroup);
  backend.split_backends(batches, grain, [&](CpuBackend& own, int64_t first, int64_t last) {
    const auto room_for = [&](const View& view) {
      return Array(own, view.dtype, view.sliced(0, 0, kGroup).moved(0, view.rank() - 1).shape);
    };
    const std::array<Array, 2> memory = {room_for(*left), room_for(*right)};
    for (; first < last; first += kGroup) {
      const int64_t count = std::min(kGroup, last - first);
      const auto turned = [&](const View& view, const Array& room) {
        const View copy = room.view().moved(view.rank() - 1, 0).sliced(0, 0, count);
        own.copy(view.sliced(0, first, count), copy);
        return Expression::reading(copy);
      };
      multiply_by_plan(
          own, {turned(*left, memory[0]), turned(*right, memory[1]),
                dot.output.sliced(0, first, count), dot.row_rank, dot.depth_rank, dot.column_rank});
    }
  });
  return true;
}

}  // namespace

void CpuBackend::dot(const Dot& dot) {
  const Dims& shape = dot.output.shape();
  if (element_count(shape) == 0) return;
  if (dot.sums_batch()) {
    const View& start = *dot.sum_start;
    if (element_count(dot.depth_shape()) == 0 || dot.runs_along_batch()) {
      sum_batch_by_scan(*this, dot);
    } else if (start.is_row_major()) {
      sum_products(*this, dot, start);
    } else {
      const Array dense(*this, start.dtype, start.shape);
      copy(start, dense.view());
      sum_products(*this, dot, dense.view());
    }
    return;
  }
  if (element_count(dot.depth_shape()) == 0) {
    elementwise(dot.output.with_result(0));
    return;
  }
  if (gains_by_reordering_rows(dot, kernels_.dot(dot.left.yielded_type()))) {
    multiply_by_plan(*this, {with_first_row_axis_last(dot, dot.left),
                             dot.right,
                             with_first_row_axis_last(dot, dot.output),
                             dot.row_rank,
                             dot.depth_rank,
                             dot.column_rank,
                             true,
                             {},
                             dot.least_right});
    return;
  }
  if (!multiply_in_strips(*this, dot) && !multiply_side_by_side(*this, dot))
    multiply_by_plan(*this, dot);
}

}  // namespace samebits::cpu

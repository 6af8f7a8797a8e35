// Splits a batch of matrix products into rectangles of the output, or a deep one into its spans.
// Each task packs its own operands, so threads share nothing and any split gives the same bits.

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "backends/cpu/backend.h"
#include "numerics/numerics.h"

namespace samebits::cpu {
namespace {

using numerics::kDotSpan;

// Multiply-adds that repay a hand-off to another thread.
constexpr int64_t kTaskWork = int64_t{1} << 21;
// The spans of a product are kept apart only while they take no more elements than this.
constexpr int64_t kMostSpanResults = int64_t{1} << 20;

// An input as plain lanes, computed into an array of its own if it is not that already.
class Operand {
 public:
  Operand(Backend& backend, const Expression& expression, const Dot::Groups& groups)
      : view_(plain(backend, expression)),
        batches(view_, groups[0]),
        rows(view_, groups[1]),
        columns(view_, groups[2]) {}

  const void* matrix(int64_t batch) const { return view_.address(batches.offset(batch)); }

 private:
  const View& plain(Backend& backend, const Expression& expression) {
    if (const View* view = expression.plain_view()) return *view;
    array_.emplace(backend, expression.yielded_type(), expression.shape());
    backend.elementwise(expression.with_yield_to(array_->view()));
    return array_->view();
  }

  std::optional<Array> array_;
  const View& view_;

 public:
  const Axes batches;
  const Axes rows;
  const Axes columns;
};

struct alignas(64) CacheLine {
  std::byte bytes[64];
};

void* scratch(int64_t bytes) {
  thread_local std::vector<CacheLine> lines;
  lines.resize(std::max<size_t>(lines.size(), divide_up(bytes, sizeof(CacheLine))));
  return lines.data();
}

struct Rectangle {
  int64_t rows;
  int64_t columns;
};

// The rectangle that gives at most `parts` tasks the least work each, packing included.
Rectangle choose_rectangle(const DotKernels& kernels, int64_t rows, int64_t columns,
                           int64_t parts) {
  constexpr int64_t kPackingCost = 16;  // Of an element, in multiply-adds.
  const auto cost = [](const Rectangle& r) {
    return r.rows * r.columns + kPackingCost * (r.rows + r.columns);
  };
  Rectangle best{rows, columns};
  for (int64_t across = 1; across <= parts; ++across) {
    const Rectangle candidate{
        std::min(rows, round_up(divide_up(rows, parts / across), kernels.tile_rows)),
        std::min(columns, round_up(divide_up(columns, across), kernels.tile_columns))};
    if (cost(candidate) < cost(best)) best = candidate;
  }
  return best;
}

// Results are row-major [matrix, row, column, lane]. A lane is a batch of a product that runs
// along its batch, and otherwise there is one.
class DotPlan {
 public:
  DotPlan(Backend& backend, const DotKernels& kernels, const Dot& dot)
      : backend_(backend),
        kernels_(kernels),
        type_(dot.left.yielded_type()),
        left_(backend, dot.left, dot.left_groups()),
        right_(backend, dot.right, dot.right_groups()),
        lanes_(dot.runs_along_batch() ? dot.batch_shape().back() : 1),
        matrices_(element_count(dot.batch_shape()) / lanes_),
        rows_(element_count(dot.row_shape())),
        depth_(element_count(dot.depth_shape())),
        columns_(element_count(dot.column_shape())) {}

  int64_t lanes() const { return lanes_; }

  void run(Threads& threads, std::byte* results) const {
    const int64_t width =
        lanes_ > 1 ? 4 * columns_ * lanes_ : round_up(columns_, kernels_.tile_columns);
    const int64_t work = rows_ * width * depth_;
    const int64_t parts =
        std::clamp<int64_t>(work / kTaskWork, 1, divide_up(threads.count(), matrices_));
    const int64_t spans = divide_up(depth_, kDotSpan);
    if (parts > 1 && spans >= 2 * parts && spans * count() <= kMostSpanResults) {
      run_spans(threads, results);
      return;
    }
    const Rectangle size = lanes_ > 1 ? Rectangle{divide_up(rows_, parts), columns_}
                                      : choose_rectangle(kernels_, rows_, columns_, parts);
    const int64_t down = divide_up(rows_, size.rows);
    const int64_t across = divide_up(columns_, size.columns);
    const int64_t grain = parts > 1 ? 1 : divide_up(kTaskWork, work);
    threads.split(matrices_ * down * across, grain, [&](int64_t first, int64_t last) {
      for (int64_t task = first; task < last; ++task) {
        run_rectangle(task / across / down,
                      Range{0, rows_}.part(task / across % down * size.rows, size.rows),
                      Range{0, columns_}.part(task % across * size.columns, size.columns), results);
      }
    });
  }

 private:
  int64_t count() const { return matrices_ * rows_ * columns_ * lanes_; }
  std::byte* element(std::byte* results, int64_t matrix, int64_t row, int64_t column) const {
    return results + ((matrix * rows_ + row) * columns_ + column) * lanes_ * size_of(type_);
  }

  void multiply_span(int64_t matrix, Range rows, int64_t k, Range columns, void* out,
                     int64_t out_columns) const {
    const Product product{left_.matrix(matrix * lanes_),
                          right_.matrix(matrix * lanes_),
                          left_.rows,
                          left_.columns,
                          right_.rows,
                          right_.columns,
                          rows,
                          Range{0, depth_}.part(k, kDotSpan),
                          columns,
                          out,
                          out_columns * lanes_};
    if (lanes_ > 1) {
      kernels_.multiply_lanes(product, lanes_);
    } else {
      kernels_.multiply(product, scratch(kernels_.scratch_bytes));
    }
  }

  void run_rectangle(int64_t matrix, Range rows, Range columns, std::byte* results) const {
    multiply_span(matrix, rows, 0, columns, element(results, matrix, rows.first, columns.first),
                  columns_);
    if (depth_ <= kDotSpan) return;
    const int64_t width = columns.count * lanes_;
    const Array span(backend_, type_, {rows.count, width});
    for (int64_t k = kDotSpan; k < depth_; k += kDotSpan) {
      multiply_span(matrix, rows, k, columns, span.view().base, columns.count);
      for (int64_t i = 0; i < rows.count; ++i) {
        kernels_.add_span(element(results, matrix, rows.first + i, columns.first),
                          span.view().address(i * width), width);
      }
    }
  }

  void run_spans(Threads& threads, std::byte* results) const {
    const int64_t spans = divide_up(depth_, kDotSpan);
    const Array later(backend_, type_, {spans - 1, count()});
    const auto results_of = [&](int64_t span) {
      return span == 0 ? results : later.view().address((span - 1) * count());
    };
    threads.split(spans * matrices_, 1, [&](int64_t first, int64_t last) {
      for (int64_t task = first; task < last; ++task) {
        const int64_t matrix = task / spans;
        const int64_t span = task % spans;
        multiply_span(matrix, {0, rows_}, span * kDotSpan, {0, columns_},
                      element(results_of(span), matrix, 0, 0), columns_);
      }
    });
    for (int64_t span = 1; span < spans; ++span)
      kernels_.add_span(results, results_of(span), count());
  }

  Backend& backend_;
  const DotKernels kernels_;
  const DType type_;
  const Operand left_;
  const Operand right_;
  const int64_t lanes_;
  const int64_t matrices_;
  const int64_t rows_;
  const int64_t depth_;
  const int64_t columns_;
};

}  // namespace

void CpuBackend::dot(const Dot& dot) {
  const Dims& shape = dot.output.shape();
  if (element_count(shape) == 0) return;
  if (element_count(dot.depth_shape()) == 0) {
    elementwise(dot.output.with_result(0));
    return;
  }
  const DType type = dot.left.yielded_type();
  const DotPlan plan(*this, kernels_.dot(type), dot);
  const auto compute = [&](std::byte* results) { plan.run(threads_, results); };
  if (plan.lanes() == 1) {
    produce(dot.output, type, compute);
    return;
  }
  Dims order = remove_axes(axis_range(0, shape.size()), {dot.batch_rank() - 1});
  order.push_back(dot.batch_rank() - 1);
  produce(dot.output.permuted(order), type, compute);
}

}  // namespace samebits::cpu

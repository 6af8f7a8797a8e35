// Splits a batch of matrix products into independent rectangles of the output. Each packs its own
// operands, so threads share nothing and any split gives the same bits.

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

// An input as plain lanes, computed into an array of its own if it is not that already.
class Operand {
 public:
  Operand(Backend& backend, const Expression& expression) {
    if (const View* view = expression.plain_view()) {
      view_ = *view;
      return;
    }
    view_ = array_.emplace(backend, expression.yielded_type(), expression.shape()).view();
    backend.elementwise(expression.with_yield_to(view_));
  }

  Block block(int64_t rows, int64_t columns) const {
    return {rows, columns, view_.strides[view_.rank() - 2], view_.strides.back()};
  }

  const void* address(const Dims& batch, int64_t row, int64_t column) const {
    return view_.address(offset_at(view_.strides, batch) + row * view_.strides[batch.size()] +
                         column * view_.strides.back());
  }

 private:
  std::optional<Array> array_;
  View view_;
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

}  // namespace

void CpuBackend::dot(const Dot& dot) {
  if (element_count(dot.output.shape()) == 0) return;
  const int64_t depth = dot.depth();
  if (depth == 0) {
    elementwise(dot.output.with_result(0));
    return;
  }
  const DType type = dot.left.yielded_type();
  const int64_t bytes = size_of(type);
  const DotKernels kernels = kernels_.dot(type);
  const Operand left(*this, dot.left);
  const Operand right(*this, dot.right);
  const int64_t m = dot.rows();
  const int64_t n = dot.columns();
  const Dims batch_shape = dot.output.shape().part(0, dot.batch_rank());
  const int64_t batches = element_count(batch_shape);

  const int64_t work = m * round_up(n, kernels.tile_columns) * depth;
  const int64_t parts =
      std::clamp<int64_t>(work / kTaskWork, 1, divide_up(threads_.count(), batches));
  const Rectangle size = choose_rectangle(kernels, m, n, parts);
  const int64_t down = divide_up(m, size.rows);
  const int64_t across = divide_up(n, size.columns);

  const auto run_task = [&](int64_t task, std::byte* results) {
    const int64_t column = task % across * size.columns;
    const int64_t row = task / across % down * size.rows;
    const int64_t matrix = task / across / down;
    const int64_t rows = std::min(size.rows, m - row);
    const int64_t columns = std::min(size.columns, n - column);
    const Dims batch = coordinates_of(matrix, batch_shape);
    const auto multiply_span = [&](int64_t k, void* out, int64_t out_stride) {
      const int64_t terms = std::min(kDotSpan, depth - k);
      kernels.multiply(
          {left.address(batch, row, k), left.block(rows, terms), right.address(batch, k, column),
           right.block(terms, columns), out, out_stride},
          scratch(kernels.scratch_bytes));
    };
    std::byte* out = results + ((matrix * m + row) * n + column) * bytes;
    multiply_span(0, out, n);
    if (depth <= kDotSpan) return;
    const Array span(*this, type, {rows, columns});
    for (int64_t k = kDotSpan; k < depth; k += kDotSpan) {
      multiply_span(k, span.view().base, columns);
      for (int64_t i = 0; i < rows; ++i) {
        kernels.add_span(out + i * n * bytes, span.view().address(i * columns), columns);
      }
    }
  };

  produce(dot.output, type, [&](std::byte* results) {
    const int64_t grain = parts > 1 ? 1 : divide_up(kTaskWork, work);
    threads_.split(batches * down * across, grain, [&](int64_t first, int64_t last) {
      for (int64_t task = first; task < last; ++task) run_task(task, results);
    });
  });
}

}  // namespace samebits::cpu

// Splits a batch of matrix products into tasks: rectangles of the output and, for a deep product,
// spans of the depth. Each task packs its own operands, so threads share nothing and any split
// gives the same bits.

#include <algorithm>
#include <cstring>
#include <numeric>
#include <optional>
#include <vector>

#include "backends/cpu/dot.h"
#include "backends/cpu/evaluator.h"
#include "numerics/numerics.h"

namespace samebits::cpu {
namespace {

using numerics::kDotBlock;
using numerics::kDotSpan;

// A task needs about this many multiply-adds to be worth handing to another thread.
constexpr int64_t kTaskWork = int64_t{1} << 19;
// Packing an element costs about as much as this many multiply-adds.
constexpr int64_t kPackingCost = 6;
// The depth is split among threads only if the results of all its spans take at most this many
// elements.
constexpr int64_t kMostSpanResults = int64_t{1} << 21;

// With a right matrix in panels, a task has at most this many columns, so that its results stay in
// the L2 cache.
constexpr int64_t kWidestOfPanels = 512;

// The right input, if it is a 16-bit matrix that one row multiplies, as when a language model
// decodes. The kernels then widen it as they read it, provided that one of its axes is contiguous.
const View* narrow_matrix_of(const Dot& dot) {
  const Expression& right = dot.right;
  if (right.nodes().size() != 1 || right.nodes()[0].kind != NodeKind::kLoad) return nullptr;
  const View& view = right.views()[right.nodes()[0].view()];
  if (size_of(view.dtype) != 2 || element_count(dot.row_shape()) > 1) return nullptr;
  const Dot::Groups groups = dot.right_groups();
  const Axes columns(view, groups[2]);
  const bool suits = element_count(columns.shape) > 1 &&
                     (columns.is_contiguous() || Axes(view, groups[1]).stride() == 1);
  return suits ? &view : nullptr;
}

// One input of a dot as a plain view. An input that is more than a load in the compute type is
// first computed into an array, unless its view is given as `narrow`.
class Operand {
 public:
  Operand(Backend& backend, const Expression& expression, const Dot::Groups& groups,
          bool transposes, const View* narrow = nullptr)
      : view_(narrow != nullptr ? *narrow : plain(backend, expression, groups)),
        batches(view_, groups[0]),
        rows(view_, groups[transposes ? 2 : 1]),
        columns(view_, groups[transposes ? 1 : 2]) {}

  DType dtype() const { return view_.dtype; }
  const void* matrix(int64_t batch) const { return view_.address(batches.offset(batch)); }

 private:
  const View& plain(Backend& backend, const Expression& expression, const Dot::Groups& groups) {
    if (const View* view = expression.plain_view()) return *view;
    // The array takes the layout of the memory that is read, so that a transposed matrix is read in
    // order too.
    Dims order = axis_range(0, expression.shape().size());
    if (is_transposed_matrix(expression, groups)) std::swap(order.back(), order[order.size() - 2]);
    const Expression ordered = expression.permuted(order);
    const View& stored = array_.emplace(backend, expression.yielded_type(), ordered.shape()).view();
    backend.elementwise(ordered.with_yield_to(stored));
    return computed_ = stored.permuted(order);
  }

  std::optional<Array> array_;
  View computed_;
  const View& view_;

 public:
  const Axes batches;
  const Axes rows;
  const Axes columns;
};

struct alignas(64) CacheLine {
  std::byte bytes[64];
};

// Memory for packing, which each thread keeps from one product to the next so that a small product
// allocates nothing. It cannot belong to the back end, since a new CpuBackend is made for each op.
void* scratch(int64_t bytes) {
  thread_local std::vector<CacheLine> lines;
  lines.resize(std::max<size_t>(lines.size(), divide_up(bytes, sizeof(CacheLine))));
  return lines.data();
}

struct Rectangle {
  int64_t matrix;
  Range rows;
  Range columns;
};

// Plans and runs one dot. Its results are row-major [matrix, row, column, interleaved batch]. The
// last axis has the extent 1 unless the dot `runs_along_batch`. A product with one column is
// transposed into a product with one row, which fills the vectors.
class DotPlan {
 public:
  DotPlan(CpuBackend& backend, const Dot& dot)
      : backend_(backend),
        type_(dot.left.yielded_type()),
        interleaved_(dot.runs_along_batch() ? dot.batch_shape().back() : 1),
        transposes_(interleaved_ == 1 && element_count(dot.column_shape()) == 1),
        left_(backend, transposes_ ? dot.right : dot.left,
              transposes_ ? dot.right_groups() : dot.left_groups(), transposes_),
        right_(backend, transposes_ ? dot.left : dot.right,
               transposes_ ? dot.left_groups() : dot.right_groups(), transposes_,
               narrow_matrix_of(dot)),
        matrices_(element_count(dot.batch_shape()) / interleaved_),
        rows_(element_count(left_.rows.shape)),
        depth_(element_count(left_.columns.shape)),
        columns_(element_count(right_.columns.shape)),
        summed_(dot.summed_count()),
        seeks_zeros_(dot.has_many_zeros && columns_ >= 2 * kernels_.tile_columns),
        least_right_(dot.least_right),
        has_panels_(least_right_ > 0 && interleaved_ == 1 && !transposes_ && matrices_ == 1 &&
                    is_in_panels(right_)) {
    choose_rectangles();
  }

  int64_t interleaved() const { return interleaved_; }

  void run(const Expression& output) const {
    if (splits_spans_) {
      run_spans(output);
      return;
    }
    const View* plain = output.plain_view();
    if (plain != nullptr && plain->is_row_major()) {
      backend_.split(rectangles(), grain(depth_), [&](int64_t first, int64_t last) {
        for (int64_t task = first; task < last; ++task) {
          const Rectangle part = rectangle(task);
          multiply(part, plain->address(position_of(part)), columns_);
        }
      });
      return;
    }
    // Each rectangle goes through the output's expression while it is still in the cache.
    const Layout layout = Layout::of(output.shape(), output.views());
    backend_.split(rectangles(), grain(depth_), [&](int64_t first, int64_t last) {
      Evaluator evaluator(backend_.kernels(), output, layout);
      const Array results(backend_, type_, {height_, width_, interleaved_});
      for (int64_t task = first; task < last; ++task) {
        const Rectangle part = rectangle(task);
        multiply(part, results.view().address(), part.columns.count);
        write(evaluator, part, results.view().address());
      }
    });
  }

  // For a dot that sums its first batch axis. A task adds up all the products of its rectangle, so
  // the running total stays in the cache. `start` must be row-major.
  void run_summing(const Expression& output, const View& start) const {
    const Layout layout = Layout::of(output.shape(), output.views());
    const auto add_first_row_to_second = backend_.kernels().reduce(Function::kAdd, type_).scan;
    backend_.split(rectangles(), grain(depth_ * summed_), [&](int64_t first, int64_t last) {
      Evaluator evaluator(backend_.kernels(), output, layout);
      const Array product_and_total(backend_, type_, {2, height_, width_});
      std::byte* product = product_and_total.view().address();
      for (int64_t task = first; task < last; ++task) {
        const Rectangle part = rectangle(task);
        const int64_t row_bytes = part.columns.count * size_of(type_);
        std::byte* total = product + part.rows.count * row_bytes;
        for (int64_t i = 0; i < part.rows.count; ++i) {
          std::memcpy(total + i * row_bytes, start.address(position_of(part) + i * columns_),
                      row_bytes);
        }
        for (int64_t term = 0; term < summed_; ++term) {
          const Rectangle of_term{term * matrices_ + part.matrix, part.rows, part.columns};
          // The microkernel can add a product of one block as it stores it. But it stores a zero
          // as +0, which the last sum must not.
          if (depth_ <= kDotBlock && part.rows.count > 1 && term + 1 < summed_) {
            multiply_span(of_term, 0, total, part.columns.count, true);
            continue;
          }
          multiply(of_term, product, part.columns.count);
          add_first_row_to_second(product, 2, part.rows.count * part.columns.count);
        }
        write(evaluator, part, total);
      }
    });
  }

 private:
  // Whether the matrix lies as the microkernels read it.
  bool is_in_panels(const Operand& right) const {
    const int64_t width = kernels_.tile_columns;
    const int64_t alignment = std::gcd(width, 16);
    return right.dtype() == DType::kFloat32 && right.rows.strides == Dims{width} &&
           right.columns.shape.size() == 2 && right.columns.shape[1] == width &&
           right.columns.stride() == 1 && right.columns.strides[0] % alignment == 0 &&
           reinterpret_cast<uintptr_t>(right.matrix(0)) % (alignment * sizeof(float)) == 0;
  }

  // Passes the row-major results of one rectangle through the output's expression.
  void write(Evaluator& evaluator, const Rectangle& part, std::byte* results) const {
    const int64_t row = part.columns.count * interleaved_;
    const int64_t together = part.columns.count == columns_ ? part.rows.count : 1;
    for (int64_t i = 0; i < part.rows.count; i += together) {
      evaluator.run_all(position_of(part) + i * columns_ * interleaved_, together * row,
                        results + i * row * size_of(type_));
    }
  }

  int64_t count() const { return matrices_ * rows_ * columns_ * interleaved_; }
  int64_t rectangles() const {
    return matrices_ * divide_up(rows_, height_) * divide_up(columns_, width_);
  }
  Rectangle rectangle(int64_t index) const {
    const int64_t across = divide_up(columns_, width_);
    const int64_t down = divide_up(rows_, height_);
    return {index / across / down, Range{0, rows_}.part(index / across % down * height_, height_),
            Range{0, columns_}.part(index % across * width_, width_)};
  }
  int64_t position_of(const Rectangle& part) const {
    return ((part.matrix * rows_ + part.rows.first) * columns_ + part.columns.first) * interleaved_;
  }

  // The cost of one term of a rectangle, in multiply-adds.
  int64_t cost(int64_t height, int64_t width) const {
    if (interleaved_ > 1) return 4 * height * width * interleaved_;
    return height * round_up(width, kernels_.tile_columns) + kPackingCost * (height + width);
  }
  int64_t grain(int64_t depth) const { return divide_up(kTaskWork, cost(height_, width_) * depth); }

  // Chooses rectangles as large as the caches allow, and then cuts them further if that evens out
  // the threads' work.
  void choose_rectangles() {
    const bool is_packed = interleaved_ == 1 && rows_ > 1;
    // A microkernel of four rows is about as fast for each as a taller one, but skips no zeros.
    const bool takes_fours = !seeks_zeros_ && kernels_.tile_rows % 4 == 0;
    const int64_t row_step = is_packed ? (takes_fours ? 4 : kernels_.tile_rows) : 1;
    const int64_t column_step = interleaved_ == 1 ? kernels_.tile_columns : 1;
    const int64_t widest = has_panels_ ? kWidestOfPanels : kernels_.packed_columns;
    const int64_t least_across = divide_up(columns_, is_packed ? widest : kernels_.most_columns);
    const int64_t row = divide_up(columns_, least_across) * interleaved_;
    const int64_t tallest = interleaved_ > 1         ? 16
                            : has_panels_            ? kPanelProductRows
                            : depth_ > 2 * kDotBlock ? 768
                                                     : 256;
    const int64_t least_down = divide_up(rows_, std::max(tallest, (int64_t{1} << 15) / row));
    const int64_t work = matrices_ * cost(rows_, columns_) * depth_ * summed_;
    const int64_t threads = std::clamp<int64_t>(work / kTaskWork, 1, backend_.thread_count());
    splits_spans_ = threads > 1 && summed_ == 1 && depth_ > kDotSpan + kDotSpan / 2 &&
                    matrices_ * least_down * least_across < 4 * threads &&
                    divide_up(depth_, kDotSpan) * count() <= kMostSpanResults;
    const int64_t repeats = matrices_ * (splits_spans_ ? (depth_ + kDotSpan / 2) / kDotSpan : 1);

    int64_t best = INT64_MAX;
    for (int64_t down = least_down; down < least_down + threads; ++down) {
      for (int64_t across = least_across; across < least_across + threads; ++across) {
        const int64_t height = std::min(rows_, round_up(divide_up(rows_, down), row_step));
        const int64_t width =
            std::min(columns_, round_up(divide_up(columns_, across), column_step));
        const int64_t tasks = repeats * divide_up(rows_, height) * divide_up(columns_, width);
        const int64_t time = divide_up(tasks, threads) * cost(height, width);
        if (time >= best) continue;
        best = time;
        height_ = height;
        width_ = width;
      }
    }
  }

  void multiply_span(const Rectangle& part, int64_t k, void* out, int64_t out_columns,
                     bool adds = false) const {
    const Product product{left_.matrix(part.matrix * interleaved_),
                          right_.matrix(part.matrix * interleaved_),
                          right_.dtype(),
                          left_.rows,
                          left_.columns,
                          right_.rows,
                          right_.columns,
                          part.rows,
                          Range{0, depth_}.part(k, kDotSpan),
                          part.columns,
                          out,
                          out_columns * interleaved_,
                          seeks_zeros_,
                          adds,
                          least_right_};
    if (interleaved_ > 1) {
      kernels_.multiply_interleaved(product, interleaved_);
    } else if (has_panels_) {
      backend_.kernels().multiply_panels(product, scratch(kernels_.scratch_bytes));
    } else {
      kernels_.multiply(product, scratch(kernels_.scratch_bytes));
    }
  }

  void multiply(const Rectangle& part, std::byte* out, int64_t out_columns) const {
    multiply_span(part, 0, out, out_columns);
    if (depth_ <= kDotSpan) return;
    const int64_t row = part.columns.count * interleaved_;
    const Array span(backend_, type_, {part.rows.count, row});
    for (int64_t k = kDotSpan; k < depth_; k += kDotSpan) {
      multiply_span(part, k, span.view().base, part.columns.count);
      for (int64_t i = 0; i < part.rows.count; ++i) {
        kernels_.add_span(out + i * out_columns * interleaved_ * size_of(type_),
                          span.view().address(i * row), row);
      }
    }
  }

  void run_spans(const Expression& output) const {
    const int64_t spans = divide_up(depth_, kDotSpan);
    const Array results(backend_, type_, {spans, count()});
    const View& view = results.view();
    backend_.split(spans * rectangles(), grain(kDotSpan), [&](int64_t first, int64_t last) {
      for (int64_t task = first; task < last; ++task) {
        const int64_t span = task / rectangles();
        const Rectangle part = rectangle(task % rectangles());
        multiply_span(part, span * kDotSpan, view.address(span * count() + position_of(part)),
                      columns_);
      }
    });
    const Layout layout = Layout::of(output.shape(), output.views());
    const int64_t size = round_up(divide_up(kThreadGrain, spans + cost_of(output)), kTile);
    backend_.split(count(), size, [&](int64_t first, int64_t last) {
      for (int64_t span = 1; span < spans; ++span)
        kernels_.add_span(view.address(first), view.address(span * count() + first), last - first);
      Evaluator(backend_.kernels(), output, layout)
          .run_all(first, last - first, view.address(first));
    });
  }

  CpuBackend& backend_;
  const DType type_;
  const DotKernels kernels_ = backend_.kernels().dot(type_);
  const int64_t interleaved_;  // How many batches lie side by side in memory, or 1.
  const bool transposes_;
  const Operand left_;
  const Operand right_;
  const int64_t matrices_;
  const int64_t rows_;
  const int64_t depth_;
  const int64_t columns_;
  const int64_t summed_;  // How many products are summed into each output.
  const bool seeks_zeros_;
  const float least_right_;
  const bool has_panels_;      // Whether the right matrix needs no packing.
  int64_t height_ = 0;         // The rows of one task's rectangle.
  int64_t width_ = 0;          // Its columns.
  bool splits_spans_ = false;  // Whether each span of the depth is a task of its own.
};

}  // namespace

bool reads_right_in_place(const Dot& dot) {
  return dot.right.plain_view() != nullptr || narrow_matrix_of(dot) != nullptr;
}

void multiply_by_plan(CpuBackend& backend, const Dot& dot) {
  const DotPlan plan(backend, dot);
  if (plan.interleaved() == 1) {
    plan.run(dot.output);
    return;
  }
  Dims order = remove_axes(axis_range(0, dot.output.shape().size()), {dot.batch_rank() - 1});
  order.push_back(dot.batch_rank() - 1);
  plan.run(dot.output.permuted(order));
}

void sum_products(CpuBackend& backend, const Dot& dot, const View& start) {
  DotPlan(backend, dot).run_summing(dot.output, start);
}

}  // namespace samebits::cpu

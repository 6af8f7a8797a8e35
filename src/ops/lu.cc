// The factorisation is recursive (Toledo, 1997): the left half of the columns is factorised, one
// matrix product eliminates it from the right half, and then the right half is factorised.

#include "ops/lu.h"

#include <limits>

#include "core/value.h"
#include "ops/elementwise.h"
#include "ops/reductions.h"
#include "ops/shapes.h"
#include "ops/triangular.h"
#include "ops/widening.h"

namespace samebits::ops {
namespace {

// Scratch memory for [batch, rows, columns]. `dense_axis` has stride 1, unless that axis is short
// and the batch is longer. Then the batch has stride 1, so that many small matrices fill SIMD
// vectors too. The layout changes no bit of the result.
class Matrices {
 public:
  Matrices(Backend& backend, DType type, const Dims& shape, int dense_axis)
      : array_(backend, type, shape), view_(array_.view()) {
    const int other_axis = 3 - dense_axis;
    const bool runs_along_batch = shape[0] > shape[dense_axis] && shape[dense_axis] < kLongRun;
    int64_t stride = 1;
    for (const int64_t axis :
         runs_along_batch ? Dims{0, dense_axis, other_axis} : Dims{dense_axis, other_axis, 0}) {
      view_.strides[axis] = stride;
      stride *= shape[axis];
    }
  }

  const View& view() const { return view_; }

 private:
  static constexpr int64_t kLongRun = 32;

  const Array array_;
  View view_;
};

// Whether the batch is the axis along which a view of `Matrices` is dense.
bool is_dense_along_batch(const View& view) { return view.shape[0] > 1 && view.strides[0] == 1; }

// At each position of `e`, the element of `matrices` in the same batch and column, but in `row`.
Value element_in_row(Expression& e, const View& matrices, Value row) {
  const Dims& strides = matrices.strides;
  return e.lookup(matrices, e.index(DType::kInt64, {strides[0], 0, strides[2]}) +
                                row * e.parameter(DType::kInt64, strides[1]));
}

// Runs `e` with its axes in the order in which `view` lies in memory.
void run_along(Backend& backend, const Expression& e, const View& view) {
  Dims axes = view.strides[1] < view.strides[2] ? Dims{2, 1} : Dims{1, 2};
  axes.insert(is_dense_along_batch(view) ? 2 : 0, 0);
  backend.elementwise(e.permuted(axes));
}

// output[b, i, j] = input[b, order[b, i], j]
void pick_rows(Backend& backend, const View& input, const View& order, const View& output) {
  Expression e(output.shape);
  e.store(output, element_in_row(e, input, e.load(order)));
  run_along(backend, e, output);
}

void reorder_rows(Backend& backend, const View& order, const View& matrices) {
  Shortcuts* shortcuts = backend.shortcuts();
  if (shortcuts != nullptr && shortcuts->reorder_rows(order, matrices)) return;
  const Matrices picked(backend, matrices.dtype, matrices.shape, matrices.shape[2] == 1 ? 1 : 2);
  pick_rows(backend, matrices, order, picked.view());
  backend.copy(picked.view(), matrices);
}

// The base case of the recursion: a few columns, which Gaussian elimination takes one by one.
class Panel {
 public:
  Panel(Backend& backend, const View& columns)
      : backend_(backend),
        width_(columns.shape[2]),
        rows_(backend, columns.dtype, {columns.shape[0], columns.shape[1], 1 + width_}, 1),
        pivot_rows_(backend, columns.dtype, {columns.shape[0], width_, 1 + width_}, 2),
        pivots_(backend, DType::kInt64, {columns.shape[0], 1, 1}) {
    const View numbers = rows_.view().sliced(2, 0, 1);
    Expression e(numbers.shape);
    e.store(numbers, cast(e.coordinate(DType::kInt32, 1), numbers.dtype));
    run_along(backend, e, numbers);
    backend.copy(columns, rows_.view().from(2, 1));
  }

  void factorise(const View& columns, const View& order) const {
    for (int64_t step = 0; step < width_; ++step) eliminate(step);
    backend_.copy(pivot_rows_.view(), rows_.view().sliced(1, 0, width_));
    backend_.copy(rows_.view().from(2, 1), columns);
    Expression e(order.shape);
    e.store(order, cast(e.load(rows_.view().sliced(2, 0, 1)), DType::kInt64));
    run_along(backend_, e, order);
  }

 private:
  // Eliminates one column. The pivot's row is copied to `pivot_rows_`, and the first of the
  // remaining rows takes its place.
  void eliminate(int64_t step) const {
    const View remaining = rows_.view().from(1, step);
    const int64_t column = 1 + step;
    largest_magnitude_at(backend_, remaining.sliced(2, column, 1), 1, pivots_.view());
    const View pivot_row = pivot_rows_.view().sliced(1, step, 1);
    Expression pick(pivot_row.shape);
    pick.store(pivot_row, element_in_row(pick, remaining, pick.load(pivots_.view())));
    run_along(backend_, pick, pivot_row);

    const View below = remaining.from(1, 1);
    if (below.count() == 0) return;
    const auto after_swap = [&](Expression& e, int64_t first) {
      const View part = remaining.sliced(2, first, e.shape()[2]);
      const Value is_pivot_row =
          equal(e.index(DType::kInt32, {0, 1, 0}, 1), cast(e.load(pivots_.view()), DType::kInt32));
      return select(is_pivot_row, e.load(part.sliced(1, 0, 1)), e.load(part.from(1, 1)));
    };
    const View earlier = below.sliced(2, 0, column + 1);
    Expression divide(earlier.shape);
    const Value element = after_swap(divide, 0);
    const Value is_column = equal(divide.index(DType::kInt32, {0, 0, 1}, -column), 0);
    // A column of zeros is left as it is, so that a singular matrix has the determinant 0.
    const Value pivot = divide.load(pivot_row.sliced(2, column, 1));
    divide.store(earlier, select(is_column & !equal(pivot, 0), element / pivot, element));
    run_along(backend_, divide, earlier);

    const View later = below.from(2, column + 1);
    if (later.count() == 0) return;
    Expression e(later.shape);
    e.store(later, call(Function::kMultiplyAdd,
                        {-e.load(below.sliced(2, column, 1)), e.load(pivot_row.from(2, column + 1)),
                         after_swap(e, column + 1)}));
    run_along(backend_, e, later);
  }

  Backend& backend_;
  const int64_t width_;
  // Each row of these two starts with its original row number, so that a swap moves the number with
  // the elements. A float holds the number exactly, since no square matrix that fits in memory has
  // 2^24 rows.
  const Matrices rows_;
  const Matrices pivot_rows_;
  const Array pivots_;  // The pivot's row in each matrix, counted from the first remaining row.
};

// Factorises `columns`, which has at least as many rows as columns, in place: L goes below the
// diagonal, and U on and above it. Row i of L * U is row order[i] of the original.
void factorise(Backend& backend, const View& columns, const View& order) {
  if (columns.shape[2] <= kLargestUnsplitMatrix) {
    Shortcuts* shortcuts = backend.shortcuts();
    if (shortcuts == nullptr || !shortcuts->factorise_panel(columns, order))
      Panel(backend, columns).factorise(columns, order);
    return;
  }
  const int64_t cut = first_part_of(columns.shape[2]);
  const View left = columns.sliced(2, 0, cut);
  const View right = columns.from(2, cut);
  factorise(backend, left, order);
  reorder_rows(backend, order, right);
  solve_triangular(backend, Triangle::kLowerWithUnitDiagonal, left.sliced(1, 0, cut),
                   right.sliced(1, 0, cut));
  subtract_product(backend, left.from(1, cut), right.sliced(1, 0, cut), right.from(1, cut));
  const Matrices later_order(backend, DType::kInt64, order.from(1, cut).shape, 1);
  factorise(backend, right.from(1, cut), later_order.view());
  reorder_rows(backend, later_order.view(), left.from(1, cut));
  reorder_rows(backend, later_order.view(), order.from(1, cut));
}

// The factors of a stack of square matrices, in their compute type.
struct Factorisation {
  Factorisation(Backend& backend, const View& matrix)
      : factors(backend, compute_type(matrix.dtype), matrix.shape, 2),
        order(backend, DType::kInt64, {matrix.shape[0], matrix.shape[1], 1}, 1) {
    convert_storage(backend, matrix, factors.view());
    if (matrix.count() > 0) factorise(backend, factors.view(), order.view());
  }

  // [batch, rows, 1]
  View diagonal() const {
    View diagonal = factors.view().sliced(2, 0, 1);
    diagonal.strides[1] += factors.view().strides[2];
    return diagonal;
  }

  const Matrices factors;
  const Matrices order;
};

// Stores the sign and the logarithm of the determinant in views of [batch, 1, 1].
void sign_and_logarithm(Backend& backend, const Factorisation& lu, const View& sign,
                        const View& logarithm) {
  const View diagonal = lu.diagonal();
  const View& order = lu.order.view();
  // The order is an odd permutation if an odd number of pairs of rows are out of order.
  const Array inversions(backend, DType::kInt32, sign.shape);
  Expression pairs(lu.factors.view().shape);
  pairs.yield(cast((pairs.index(DType::kInt32, {0, 1, -1}) < 0) &
                       (pairs.load(order) > pairs.load(order.transposed())),
                   DType::kInt32));
  backend.reduce({Function::kAdd, {1, 2}, pairs, Expression::writing(inversions.view())});

  Expression signs(diagonal.shape);
  const Value pivot = signs.load(diagonal);
  signs.yield(select(pivot > 0, like(pivot, 1), select(pivot < 0, like(pivot, -1), pivot)));
  Expression flip(sign.shape);
  const Value product = flip.result(sign.dtype);
  flip.store(sign, select(equal(flip.load(inversions.view()) & 1, 0), product, -product) + 0);
  backend.reduce({Function::kMultiply, {1}, signs, flip});

  Expression sizes(diagonal.shape);
  sizes.yield(unary<Function::kLog>(unary<Function::kAbsolute>(sizes.load(diagonal))));
  backend.reduce({Function::kAdd, {1}, sizes, Expression::writing(logarithm)});
}

void require_invertible(Backend& backend, std::string_view op, const View& matrix,
                        const View& diagonal) {
  Expression e(diagonal.shape);
  const Value first = e.load(matrix.sliced(1, 0, 1).sliced(2, 0, 1));
  e.check(equal(first, first) & !equal(e.load(diagonal), 0), e.constant(DType::kInt32, 0),
          [op](int64_t, int64_t) { return text(op, ": Input matrix is not invertible."); });
  run_along(backend, e, diagonal);
}

}  // namespace

void require_square_system(const Dims& matrix, const Dims& right) {
  const Dims batch = matrix_batch(matrix);
  const bool has_same_batch = matrix_batch(right) == batch;
  const int rows = batch.size();
  require(has_same_batch && matrix[rows] == matrix.back() && right[rows] == matrix[rows],
          "the matrix ", matrix, " must be square, and fit a right-hand side of ", right);
}

void solve(Backend& backend, std::string_view op, const View& matrix,
           const std::optional<View>& right, const View& output) {
  if (output.count() == 0) return;
  const DType type = compute_type(matrix.dtype);
  const Factorisation found(backend, matrix);
  const Matrices& factors = found.factors;
  const Matrices& order = found.order;
  require_invertible(backend, op, matrix, found.diagonal());

  const Matrices values(backend, type, output.shape, output.shape[2] == 1 ? 1 : 2);
  if (right) {
    pick_rows(backend, *right, order.view(), values.view());
  } else {
    Expression e(output.shape);
    e.store(values.view(), cast(equal(e.load(order.view()), e.coordinate(DType::kInt64, 2)), type));
    run_along(backend, e, values.view());
  }
  solve_triangular(backend, Triangle::kLowerWithUnitDiagonal, factors.view(), values.view());
  solve_triangular(backend, Triangle::kUpper, factors.view(), values.view());
  convert_storage(backend, values.view(), output);
}

void lu(Backend& backend, std::string_view op, const View& matrix, const View& factors,
        const View& order) {
  if (matrix.count() == 0) return;
  const Factorisation found(backend, matrix);
  require_invertible(backend, op, matrix, found.diagonal());
  convert_storage(backend, found.factors.view(), factors);
  cast(backend, found.order.view(), order.expanded(2));
}

void log_determinant(Backend& backend, const View& matrix, const View& sign,
                     const View& logarithm) {
  const Dims shape = {matrix.shape[0], 1, 1};
  sign_and_logarithm(backend, Factorisation(backend, matrix), sign.reshaped(shape),
                     logarithm.reshaped(shape));
}

// The product of the pivots is the more accurate, but may leave the type's range on its way to a
// result that is within it. The logarithm serves then.
void determinant(Backend& backend, const View& matrix, const View& output) {
  const Dims shape = {matrix.shape[0], 1, 1};
  const Factorisation found(backend, matrix);
  const Array sign(backend, output.dtype, shape);
  const Array logarithm(backend, output.dtype, shape);
  sign_and_logarithm(backend, found, sign.view(), logarithm.view());
  Expression e(shape);
  const Value product = unary<Function::kAbsolute>(e.result(output.dtype));
  const Value is_in_range = (product > 0) & (product < std::numeric_limits<double>::infinity());
  e.store(output.reshaped(shape),
          e.load(sign.view()) *
              select(is_in_range, product, unary<Function::kExp>(e.load(logarithm.view()))));
  backend.reduce({Function::kMultiply, {1}, Expression::reading(found.diagonal()), e});
}

}  // namespace samebits::ops

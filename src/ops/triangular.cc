#include "ops/triangular.h"

#include "core/value.h"
#include "ops/shapes.h"
#include "ops/widening.h"

namespace samebits::ops {
namespace {

// Forward or back substitution: finds the unknowns one by one, and eliminates each from the
// equations that remain.
void substitute(Backend& backend, Triangle triangle, const View& matrix, const View& values) {
  Shortcuts* shortcuts = backend.shortcuts();
  if (shortcuts != nullptr && shortcuts->substitute(triangle, matrix, values)) return;
  const int64_t size = matrix.shape[1];
  const bool is_upper = triangle == Triangle::kUpper;
  for (int64_t done = 1; done <= size; ++done) {
    const int64_t row = is_upper ? size - done : done - 1;
    const View unknown = values.sliced(1, row, 1);
    const View column = matrix.sliced(2, row, 1);
    if (triangle != Triangle::kLowerWithUnitDiagonal) {
      Expression e(unknown.shape);
      e.store(unknown, e.load(unknown) / e.load(column.sliced(1, row, 1)));
      backend.elementwise(e);
    }
    if (done == size) return;
    const auto remaining = [&](const View& view) {
      return view.sliced(1, is_upper ? 0 : done, size - done);
    };
    const View rest = remaining(values);
    Expression e(rest.shape);
    e.store(rest, call(Function::kMultiplyAdd,
                       {-e.load(remaining(column)), e.load(unknown), e.load(rest)}));
    backend.elementwise(e);
  }
}

}  // namespace

void solve_triangular(Backend& backend, Triangle triangle, const View& matrix, const View& values) {
  const int64_t size = matrix.shape[1];
  if (size <= kLargestUnsplitMatrix) {
    substitute(backend, triangle, matrix, values);
    return;
  }
  const int64_t cut = first_part_of(size);
  const bool is_upper = triangle == Triangle::kUpper;
  const auto earlier = [&](const View& view, int axis) {
    return is_upper ? view.from(axis, cut) : view.sliced(axis, 0, cut);
  };
  const auto later = [&](const View& view, int axis) {
    return is_upper ? view.sliced(axis, 0, cut) : view.from(axis, cut);
  };
  solve_triangular(backend, triangle, earlier(earlier(matrix, 1), 2), earlier(values, 1));
  subtract_product(backend, earlier(later(matrix, 1), 2), earlier(values, 1), later(values, 1));
  solve_triangular(backend, triangle, later(later(matrix, 1), 2), later(values, 1));
}

Dims solution_shape(const Dims& matrix, const Dims& right) {
  Dims shape = broadcast_shapes(matrix_batch(matrix), matrix_batch(right));
  const int64_t rows = right[right.size() - 2];
  require(matrix[matrix.size() - 2] == rows && matrix.back() == rows, "the matrix ", matrix,
          " must be square, and fit a right-hand side of ", right);
  shape.append(Dims{rows, right.back()});
  return shape;
}

void solve_triangular(Backend& backend, Triangle triangle, const View& matrix, const View& right,
                      const View& output) {
  if (output.count() == 0) return;
  const int64_t size = matrix.shape.back();
  const int64_t batches = as_matrices(output).shape[0];
  backend.copy(right.broadcast_to(output.shape), output);
  const int64_t own_batches = matrix.count() / (size * size);
  if (own_batches == 1 || own_batches == batches) {
    const int last = matrix.rank() - 1;
    const View stack = {
        matrix.dtype,
        matrix.base,
        {batches, size, size},
        {own_batches == 1 ? 0 : size * size, matrix.strides[last - 1], matrix.strides[last]},
        matrix.offset};
    solve_triangular(backend, triangle, stack, as_matrices(output));
    return;
  }
  Dims shape = output.shape;
  shape.back() = size;
  const WidenedView repeated(backend, matrix.broadcast_to(shape));
  solve_triangular(backend, triangle, as_matrices(repeated.view()), as_matrices(output));
}

void subtract_product(Backend& backend, const View& left, const View& right, const View& target) {
  Expression e(target.shape);
  e.store(target, e.load(target) - e.result(target.dtype));
  backend.dot({Expression::reading(left), Expression::reading(right), e});
}

}  // namespace samebits::ops

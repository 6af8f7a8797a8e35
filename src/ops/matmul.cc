#include "ops/matmul.h"

#include "core/value.h"

namespace samebits::ops {
namespace {

Dims batch_of(const Dims& shape) { return shape.part(0, shape.size() - 2); }

View with_batch(const View& matrices, Dims batch) {
  batch.append(matrices.shape.part(matrices.rank() - 2, matrices.rank()));
  return matrices.broadcast_to(batch);
}

}  // namespace

void contract(Backend& backend, const View& left, const View& right, const View& output,
              Ranks ranks, bool has_many_zeros) {
  if (is_float(output.dtype)) {
    backend.dot({Expression::reading(left), Expression::reading(right), Expression::writing(output),
                 ranks.rows, ranks.depth, ranks.columns, has_many_zeros});
    return;
  }
  // The dot primitive takes only floats. Integers give the same sum in any order, so a plain
  // reduction over the depth of [batch, row, depth, column] serves them. The CPU knows this form,
  // and has kernels for it in 8 bits.
  const int first = output.rank() - ranks.columns;
  View a = left;
  View b = right;
  View sums = output;
  for (int i = 0; i < ranks.columns; ++i) a = a.expanded(a.rank());
  for (int i = 0; i < ranks.rows; ++i) b = b.expanded(first - ranks.rows);
  for (int i = 0; i < ranks.depth; ++i) sums = sums.expanded(first);
  Expression terms(broadcast_shapes(a.shape, b.shape));
  const Value factor = terms.load(a);
  terms.yield(factor * terms.load(b));
  backend.reduce(
      {Function::kAdd, axis_range(first, first + ranks.depth), terms, Expression::writing(sums)});
}

void require_matrix_factors(const Dims& left, const Dims& right) {
  require(left.size() >= 2 && right.size() >= 2, "both inputs must have rank 2 or more: ", left,
          " and ", right);
}

Dims product_shape(const Dims& left, const Dims& right) {
  require(left.back() == right[right.size() - 2], "Matrix size-incompatible: In[0]: ", left,
          ", In[1]: ", right);
  Dims shape = broadcast_shapes(batch_of(left), batch_of(right));
  shape.append(Dims{left[left.size() - 2], right.back()});
  return shape;
}

void matmul(Backend& backend, const View& left, const View& right, const View& output) {
  require(is_float(left.dtype) == is_float(output.dtype) &&
              is_float(right.dtype) == is_float(output.dtype),
          "cannot multiply ", left.dtype, " by ", right.dtype, " to give ", output.dtype);
  if (output.count() == 0) return;
  const Dims batch = batch_of(output.shape);
  if (!batch.empty() && element_count(batch_of(right.shape)) == 1 && left.is_row_major()) {
    // With only one matrix on the right, the whole batch on the left is one tall matrix.
    const int64_t rows = output.count() / output.shape.back();
    contract(backend, left.reshaped({rows, left.shape.back()}),
             right.permuted({right.rank() - 2, right.rank() - 1}),
             output.reshaped({rows, output.shape.back()}));
  } else {
    contract(backend, with_batch(left, batch), with_batch(right, batch), output);
  }
}

}  // namespace samebits::ops

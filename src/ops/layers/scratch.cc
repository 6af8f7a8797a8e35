#include "ops/layers/scratch.h"

#include "ops/elementwise.h"
#include "ops/matmul.h"

namespace samebits::ops {

View Scratch::zeros(DType dtype, const Dims& shape) {
  View view = array(dtype, shape);
  fill(backend_, view, 0);
  return view;
}

View Scratch::table(const std::vector<int64_t>& values) {
  return arrays_.emplace_back(backend_, DType::kInt64, Dims{std::ssize(values)}, values.data())
      .view();
}

View Scratch::table(const std::vector<double>& values, DType dtype) {
  const std::vector<float> narrow(values.begin(), values.end());
  const void* data =
      dtype == DType::kFloat64 ? static_cast<const void*>(values.data()) : narrow.data();
  return arrays_.emplace_back(backend_, dtype, Dims{std::ssize(values)}, data).view();
}

View Scratch::row_major(const View& view) {
  if (view.is_row_major()) return view.reshaped(view.shape);
  View copy = array(view.dtype, view.shape);
  backend_.copy(view, copy);
  return copy;
}

View Scratch::converted(const View& view, DType dtype) {
  if (view.dtype == dtype) return view;
  View copy = array(dtype, view.shape);
  cast(backend_, view, copy);
  return copy;
}

void Scratch::store(const View& output, const Element& formula) const {
  Expression e(output.shape);
  const Value x = formula(e);
  e.store(output, x.type == compute_type(output.dtype) ? x : cast(x, output.dtype));
  backend_.elementwise(e);
}

View Scratch::map(const Dims& shape, const Element& formula) {
  Expression e(shape);
  const Value x = formula(e);
  View result = array(x.type, shape);
  e.store(result, x);
  backend_.elementwise(e);
  return result;
}

View Scratch::reduce(Function function, const Dims& shape, const Dims& axes,
                     const Element& formula) {
  if (axes.empty()) return map(shape, formula);
  Expression terms(shape);
  terms.yield(formula(terms));
  View result = array(terms.yielded_type(), collapse_axes(shape, axes));
  backend_.reduce({function, axes, terms, Expression::writing(result)});
  return result;
}

View Scratch::product(const View& left, const View& right) {
  require_matrix_factors(left.shape, right.shape);
  View result = array(compute_type(left.dtype), product_shape(left.shape, right.shape));
  matmul(backend_, left, right, result);
  return result;
}

View vector_along(View vector, int axis, int rank) {
  for (int i = axis + 1; i < rank; ++i) vector = vector.expanded(vector.rank());
  return vector;
}

}  // namespace samebits::ops

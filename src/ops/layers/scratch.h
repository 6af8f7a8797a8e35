// Lets an operator of many steps name its intermediate tensors, which last as long as the Scratch.
// A formula here takes an Expression and returns the Value at each of its positions.
#pragma once

#include <functional>
#include <list>
#include <vector>

#include "core/backend.h"
#include "core/value.h"

namespace samebits::ops {

using Element = std::function<Value(Expression&)>;

// Converts `x` to the compute type of `dtype`. Unlike `cast`, it does not round to storage.
inline Value as_computed(Value x, DType dtype) {
  return x.type == compute_type(dtype) ? x : cast(x, compute_type(dtype));
}

// A number of the same type as `x`, which is an argument of GPU programs.
template <class Number>
Value parameter_like(Value x, Number number) {
  return x.expression->parameter(x.type, number);
}

class Scratch {
 public:
  explicit Scratch(Backend& backend) : backend_(backend) {}

  Backend& backend() const { return backend_; }
  View array(DType dtype, const Dims& shape) {
    return arrays_.emplace_back(backend_, dtype, shape).view();
  }
  View zeros(DType dtype, const Dims& shape);
  View table(const std::vector<int64_t>& values);
  // `dtype` is a compute type for floats, to which the values are rounded.
  View table(const std::vector<double>& values, DType dtype);
  // The view itself if it is row-major, and otherwise a copy that is.
  View row_major(const View& view);
  // A row-major copy in another type, or the view itself if it has that type.
  View converted(const View& view, DType dtype);

  // Stores the formula, converted to the output's type.
  void store(const View& output, const Element& formula) const;
  // A new tensor of the formula's values, in their compute type.
  View map(const Dims& shape, const Element& formula);
  // Reduces the formula's values over `axes`, which keep an extent of 1.
  View reduce(Function function, const Dims& shape, const Dims& axes, const Element& formula);
  // The matrix product in the compute type, so that it is not yet rounded to storage.
  View product(const View& left, const View& right);

 private:
  Backend& backend_;
  std::list<Array> arrays_;
};

// Views a vector so that it broadcasts along `axis` of a tensor of that rank.
View vector_along(View vector, int axis, int rank);

}  // namespace samebits::ops

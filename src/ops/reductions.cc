#include "ops/reductions.h"

#include <algorithm>
#include <limits>

#include "core/shortcuts.h"
#include "core/storage.h"
#include "core/value.h"
#include "ops/elementwise.h"
#include "ops/ordering.h"

namespace samebits::ops {
namespace {

Value itself(Value x) { return x; }

// Finds the extreme key along `axis`, and then the first position that has that key. As in a sort,
// NaN ranks above +inf.
void find_extreme(Backend& backend, Function function, Value (*key)(Value), const View& input,
                  int axis, const View& output) {
  require_position_fits(input.shape[axis] - 1, output.dtype);
  const bool nan_wins = is_float(input.dtype) && function == Function::kMaximum;
  const bool nan_loses = is_float(input.dtype) && function == Function::kMinimum;
  Expression keys(input.shape);
  const Value given = key(keys.load(input));
  keys.yield(nan_loses ? select(equal(given, given), given,
                                like(given, std::numeric_limits<float>::infinity()))
                       : given);
  const Array extreme(backend, keys.yielded_type(), output.shape);
  backend.reduce({function, {axis}, keys, Expression::writing(extreme.view())});

  const int64_t extent = input.shape[axis];
  const DType type = extent <= INT32_MAX ? DType::kInt32 : DType::kInt64;
  Expression places(input.shape);
  const Value x = key(places.load(input));
  const Value here = places.coordinate(type, axis);
  const Value place =
      select(equal(x, places.load(extreme.view())), here, places.parameter(type, extent));
  places.yield(nan_wins ? select(equal(x, x), place, here) : place);
  Expression e(output.shape);
  Value first = e.result(type);
  // If every key is NaN, no position has the minimum.
  if (nan_loses) first = select(first < e.parameter(type, extent), first, like(first, 0));
  e.store(output, cast(first, output.dtype));
  backend.reduce({Function::kMinimum, {axis}, places, e});
}

}  // namespace

Dims reduced_axes(const Dims& given, int rank) {
  Dims axes;
  for (const int64_t each : given) {
    const int axis = resolve_axis(each, rank);
    require(!axes.contains(axis), "Axes contains duplicate dimension: ", axis);
    axes.push_back(axis);
  }
  std::sort(axes.begin(), axes.end());
  return axes;
}

int arg_extreme_axis(int64_t given, const Dims& shape) {
  const int axis = resolve_axis(given, shape.size());
  require(shape[axis] > 0, "Reduction axis ", axis, " is empty in shape ", shape);
  return axis;
}

Scalar finite_identity(Function function, DType dtype) {
  if (dtype == DType::kBool || (function != Function::kMaximum && function != Function::kMinimum))
    return identity_of(function, dtype);
  const uint64_t top = uint64_t{1} << (8 * size_of(dtype) - 1);
  const bool lowest = function == Function::kMaximum;
  uint64_t bits = lowest ? 0 : ~uint64_t{0};
  if (is_float(dtype)) {
    bits = (top - (uint64_t{1} << fraction_bits(dtype)) - 1) | (lowest ? top : 0);
  } else if (info(dtype).is_signed) {
    bits = lowest ? top : top - 1;
  }
  return load_element(dtype, reinterpret_cast<const std::byte*>(&bits));
}

void reduce(Backend& backend, Function function, const View& input, const Dims& axes,
            const View& output) {
  // An empty reduction gives the identity. A narrow integer is computed as int32, whose identity
  // for a maximum or minimum would wrap when it is stored, so the narrow type's own identity is
  // written instead.
  if (input.count() == 0 && !is_float(output.dtype)) {
    fill(backend, output, stored_bits(output.dtype, finite_identity(function, output.dtype)));
    return;
  }
  // Gradients of broadcasts are full of sums of one term. As elementwise work they can be fused.
  // Adding zero has the same effect as the whole sum: on subnormals, -0 and NaN.
  if (function == Function::kAdd && input.shape == output.shape) {
    Expression e(output.shape);
    e.store(output, e.load(input) + 0);
    backend.elementwise(e);
    return;
  }
  backend.reduce({function, axes, Expression::reading(input), Expression::writing(output)});
}

void mean(Backend& backend, const View& input, const Dims& axes, const View& output) {
  DType type = compute_type(input.dtype);
  if (type == DType::kInt32) type = DType::kInt64;
  Expression terms(input.shape);
  const Value term = terms.load(input);
  terms.yield(term.type == type ? term : cast(term, type));

  Expression e(output.shape);
  const Reduce sum{Function::kAdd, axes, terms, e};
  const Value average = e.result(type) / e.parameter(type, sum.term_count());
  e.store(output, is_float(type) ? average : cast(average, output.dtype));
  backend.reduce(sum);
}

void euclidean_norm(Backend& backend, const View& input, const Dims& axes, const View& output) {
  Expression squares(input.shape);
  const Value x = squares.load(input);
  squares.yield(x * x);
  Expression e(output.shape);
  e.store(output, unary<Function::kSquareRoot>(e.result(x.type)));
  backend.reduce({Function::kAdd, axes, squares, e});
}

void half_sum_of_squares(Backend& backend, const View& input, const View& output) {
  Expression terms({input.count()});
  const Value x = terms.load(input.reshaped(terms.shape()));
  terms.yield(x * x);
  Expression e({1});
  e.store(output.reshaped({1}), e.result(x.type) * 0.5);
  backend.reduce({Function::kAdd, {0}, terms, e});
}

void arg_extreme(Backend& backend, Function function, const View& input, int axis,
                 const View& output) {
  const int64_t extent = input.shape[axis];
  const bool has_long_rows = input.dtype == DType::kFloat32 && extent >= kShortestSearchedRow &&
                             input.strides[axis] == 1 && input.is_row_major() &&
                             output.is_row_major() && output.count() > 0;
  if (backend.is_gpu() || !has_long_rows) {
    find_extreme(backend, function, itself, input, axis, output);
    return;
  }
  require_position_fits(extent - 1, output.dtype);
  by_shortcut_or(
      backend, {input.reshaped({output.count(), extent}), output.reshaped({output.count()})},
      [function](Shortcuts& shortcuts, auto views) {
        shortcuts.find_extremes(function == Function::kMaximum, views[0], views[1]);
      },
      [function](Backend& own, auto views) {
        find_extreme(own, function, itself, views[0], 1, views[1].expanded(1));
      });
}

void largest_magnitude_at(Backend& backend, const View& input, int axis, const View& output) {
  find_extreme(backend, Function::kMaximum, unary<Function::kAbsolute>, input, axis, output);
}

}  // namespace samebits::ops

// Adapters for the ops that reduce a tensor along axes.

#include "ops/reductions.h"
#include "frontends/tensorflow/kernels/adapters/adapters.h"
#include "ops/doubling.h"

namespace samebits::tf_plugin {
namespace {

// Makes the output, with or without the reduced axes. Either way the view that is returned has an
// extent of 1 at each of them, as ops/reductions.h expects.
View reduced_output(Call& call, const Dims& shape, const Dims& axes, bool keeps_axes) {
  const Dims collapsed = collapse_axes(shape, axes);
  return call.output(0, keeps_axes ? collapsed : remove_axes(shape, axes)).reshaped(collapsed);
}

template <class Reducer>
Kernel reducing(const Attributes& attributes, Reducer reducer) {
  return [reducer, keeps_axes = attributes.flag("keep_dims")](Call& call) {
    const View input = call.input(0);
    const Dims axes = ops::reduced_axes(call.integers(1), input.rank());
    reducer(call.backend(), input, axes, reduced_output(call, input.shape, axes, keeps_axes));
  };
}

}  // namespace

Kernel reduction(const Attributes& attributes, Function function) {
  return reducing(attributes, [function](Backend& backend, const auto&... arguments) {
    ops::reduce(backend, function, arguments...);
  });
}

Kernel mean(const Attributes& attributes) { return reducing(attributes, ops::mean); }

Kernel euclidean_norm(const Attributes& attributes) {
  return reducing(attributes, ops::euclidean_norm);
}

// The two parts are one more axis, which is kept.
Kernel complex_sum(const Attributes& attributes, bool averages) {
  return reducing(attributes, [averages](Backend& backend, const View& input, const Dims& axes,
                                         const View& output) {
    if (averages) {
      ops::mean(backend, input.as_pairs(), axes, output.as_pairs());
    } else {
      ops::reduce(backend, Function::kAdd, input.as_pairs(), axes, output.as_pairs());
    }
  });
}

Kernel complex_product(const Attributes& attributes) {
  return reducing(attributes, ops::complex_product);
}

Kernel half_sum_of_squares(const Attributes& /*attributes*/) {
  return [](Call& call) {
    ops::half_sum_of_squares(call.backend(), call.input(0), call.output(0, {}));
  };
}

Kernel arg_extreme(const Attributes& /*attributes*/, Function function) {
  return [function](Call& call) {
    const View input = call.input(0);
    const int axis = ops::arg_extreme_axis(call.integer_scalar(1, "dimension"), input.shape);
    ops::arg_extreme(call.backend(), function, input, axis,
                     reduced_output(call, input.shape, {axis}, false));
  };
}

}  // namespace samebits::tf_plugin

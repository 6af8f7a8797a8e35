// The adapters that the op table names. Each checks an op's arguments as stock TensorFlow does, and
// hands views to src/ops. Each group is in the file that its heading names.
#pragma once

#include "ops/formulas.h"
#include "ops/random.h"
#include "tensorflow/call.h"

namespace samebits::plugin {

// elementwise.cc
Kernel formula_kernel(const Attributes& attributes, ops::Formula formula);
Kernel gradient_kernel(const Attributes& attributes, ops::Formula formula);
Kernel equality_kernel(const Attributes& attributes, ops::Formula formula, bool if_incompatible);
// The inputs broadcast.
template <ops::Formula kFormula>
Kernel formula(const Attributes& attributes) {
  return formula_kernel(attributes, kFormula);
}
// The inputs have one shape.
template <ops::Formula kFormula>
Kernel gradient(const Attributes& attributes) {
  return gradient_kernel(attributes, kFormula);
}
template <ops::Formula kFormula, bool kIfIncompatible>
Kernel equality(const Attributes& attributes) {
  return equality_kernel(attributes, kFormula, kIfIncompatible);
}
Kernel clip_by_value(const Attributes& attributes);
Kernel select_rows(const Attributes& attributes);
Kernel select_elements(const Attributes& attributes);
Kernel add_n(const Attributes& attributes);
Kernel cast(const Attributes& attributes);

// reductions.cc
Kernel reduction_kernel(const Attributes& attributes, Function function);
Kernel arg_extreme_kernel(Function function);
template <Function kFunction>
Kernel reduction(const Attributes& attributes) {
  return reduction_kernel(attributes, kFunction);
}
template <Function kFunction>
Kernel arg_extreme(const Attributes& /*attributes*/) {
  return arg_extreme_kernel(kFunction);
}
Kernel mean(const Attributes& attributes);

// layers.cc
Kernel matmul(const Attributes& attributes);
Kernel batch_matmul(const Attributes& attributes);
Kernel bias_add(const Attributes& attributes);
Kernel bias_add_gradient(const Attributes& attributes);
Kernel softmax(const Attributes& attributes);
Kernel log_softmax(const Attributes& attributes);
Kernel cross_entropy(const Attributes& attributes);
Kernel sparse_cross_entropy(const Attributes& attributes);

// variables.cc
Kernel assign_kernel(Function function);
template <Function kFunction>
Kernel assign(const Attributes& /*attributes*/) {
  return assign_kernel(kFunction);
}

// random.cc
using Draw = void (*)(Backend&, const ops::Philox&, const View&);
Kernel stateful_kernel(const Attributes& attributes, Draw draw);
Kernel seeded_kernel(Draw draw);
Kernel keyed_kernel(Draw draw);
template <Draw kDraw>
Kernel stateful(const Attributes& attributes) {
  return stateful_kernel(attributes, kDraw);
}
template <Draw kDraw>
Kernel seeded(const Attributes& /*attributes*/) {
  return seeded_kernel(kDraw);
}
template <Draw kDraw>
Kernel keyed(const Attributes& /*attributes*/) {
  return keyed_kernel(kDraw);
}
Kernel key_and_counter(const Attributes& attributes);

// creation.cc
Kernel filled_like_kernel(int value);
template <int kValue>
Kernel filled_like(const Attributes& /*attributes*/) {
  return filled_like_kernel(kValue);
}
Kernel fill(const Attributes& attributes);
Kernel range(const Attributes& attributes);
Kernel one_hot(const Attributes& attributes);

// reshaping.cc
Kernel identity(const Attributes& attributes);
Kernel reshape(const Attributes& attributes);
Kernel expand_dims(const Attributes& attributes);
Kernel shape_of(const Attributes& attributes);
Kernel bitcast(const Attributes& attributes);

// slicing.cc
// Makes output `index` a row-major copy of `view`, a view of input `input`, with `shape`. If the
// view is all of that input in order, they share memory instead.
void output_view(Call& call, int index, int input, const View& view, const Dims& shape);
Kernel broadcast_to(const Attributes& attributes);
Kernel tile(const Attributes& attributes);
Kernel transpose(const Attributes& attributes);
Kernel reverse(const Attributes& attributes);
Kernel slice(const Attributes& attributes);
Kernel strided_slice(const Attributes& attributes);
Kernel strided_slice_gradient(const Attributes& attributes);
Kernel pad(const Attributes& attributes);

// joining.cc
Kernel concatenate(const Attributes& attributes);
Kernel pack(const Attributes& attributes);
Kernel unpack(const Attributes& attributes);
Kernel split(const Attributes& attributes);
Kernel split_by_sizes(const Attributes& attributes);

// indexing.cc
Kernel gather(const Attributes& attributes);
Kernel resource_gather(const Attributes& attributes);

}  // namespace samebits::plugin

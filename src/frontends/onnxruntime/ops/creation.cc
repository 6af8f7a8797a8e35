// Ops that make a tensor from a few numbers.

#include "ops/creation.h"

#include <cstring>

#include "core/storage.h"
#include "frontends/onnxruntime/ops/table.h"
#include "numerics/numerics.h"
#include "ops/elementwise.h"

namespace samebits::onnx {
namespace {

void constant_of_shape(Op& op) {
  uint64_t bits = 0;
  if (op.node.has("value")) {
    const auto* value = std::get_if<graph::Tensor>(&op.node.attributes.at("value"));
    require(value != nullptr && element_count(value->shape) == 1, "value must have one element");
    std::memcpy(&bits, value->data, value->bytes());
  }
  const View output = op.output(op.integers(0));
  const Scalar element = load_element(output.dtype, reinterpret_cast<const std::byte*>(&bits));
  op.store(output, [&](Expression& e) { return e.parameter_scalar(output.dtype, element); });
}

void range(Op& op) {
  const DType dtype = op.output_type();
  const auto read = [&](int index, const char* name) {
    return load_element(dtype, op.scalar(index, name).address());
  };
  const double distance = op.number(1, "limit") - op.number(0, "start");
  const bool leads_away = distance * op.number(2, "delta") < 0;
  const int64_t size =
      leads_away ? 0 : ops::range_size(dtype, read(0, "start"), read(1, "limit"), read(2, "delta"));
  ops::sequence(op.backend(), read(0, "start"), read(2, "delta"), op.output({size}));
}

void eye_like(Op& op) {
  op.store(op.output(op.ranked(0, 2, "the input").shape), [&](Expression& e) {
    return equal(e.index(DType::kInt64, {-1, 1}), e.parameter(DType::kInt64, op.node.get("k", 0)));
  });
}

void one_hot(Op& op) {
  const auto depth = numerics::convert<int64_t>(op.number(1, "depth"));
  require(depth > 0, "depth must be positive, but is ", depth);
  const View values = op.shaped(2, {2}, "values");
  const View indices = op.map(op[0].shape, [&](Expression& e) {
    const Value index = ops::as_computed(e.load(op[0]), DType::kInt64);
    return select(index < 0, index + ops::parameter_like(index, depth), index);
  });
  const int axis = op.axis(-1, indices.rank() + 1);
  Dims shape = indices.shape;
  shape.insert(axis, depth);
  const auto value = [&](int index) { return values.sliced(0, index, 1).permuted({}); };
  ops::one_hot(op.backend(), indices, axis, value(1), value(0), op.output(shape));
}

}  // namespace

Rows creation_rows() {
  return {
      {"ConstantOfShape", constant_of_shape, {0}},
      {"EyeLike", eye_like},
      {"OneHot", one_hot, {1}},
      {"Range", range, {0, 1, 2}},
  };
}

}  // namespace samebits::onnx

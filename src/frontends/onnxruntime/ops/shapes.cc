// Ops that read or change only a tensor's shape.

#include "ops/shapes.h"

#include <algorithm>

#include "frontends/onnxruntime/ops/table.h"
#include "ops/reductions.h"

namespace samebits::onnx {
namespace {

void shape_of_input(Op& op) {
  const Dims shape = op[0].shape;
  const auto bound = [&](const char* name, int otherwise) {
    const int64_t given = op.node.get(name, otherwise);
    return static_cast<int>(
        std::clamp<int64_t>(given < 0 ? given + shape.size() : given, 0, shape.size()));
  };
  const int start = bound("start", 0);
  const Dims part = shape.part(start, std::max(start, bound("end", shape.size())));
  op.give_integers({part.size()}, part);
}

void reshape(Op& op) {
  const Dims from = op[0].shape;
  Dims shape = op.integers(1);
  require(std::ranges::count(shape, -1) <= 1 &&
              std::ranges::all_of(shape, [](int64_t n) { return n >= -1; }),
          "the requested shape ", shape, " has an extent below -1, or -1 twice");
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 0 || op.node.get("allowzero", 0) != 0) continue;
    require(axis < from.size(), "the requested shape ", shape, " copies an axis that ", from,
            " lacks");
    shape[axis] = from[axis];
  }
  // An empty input leaves nothing for the unknown extent, unless another extent is zero.
  if (from.contains(0) && !shape.contains(0)) std::ranges::replace(shape, -1, 0);
  op.alias(ops::reshaped_shape(from, shape));
}

void flatten(Op& op) {
  const Dims from = op[0].shape;
  const int axis = op.node.get("axis", 1) == from.size() ? from.size() : op.axis(1, from.size());
  op.alias({element_count(from.part(0, axis)), element_count(from.part(axis, from.size()))});
}

void unsqueeze(Op& op) {
  Dims shape = op[0].shape;
  const Dims axes = op.integers(1, "axes");
  for (const int64_t axis : ops::reduced_axes(axes, shape.size() + axes.size()))
    shape.insert(static_cast<int>(axis), 1);
  op.alias(shape);
}

void reinterpret(Op& op) {
  require(op.node.inputs[0].type.bits == op.node.outputs[0].type.bits,
          "the two types differ in size");
  op.alias(op[0].shape);
}

Row forwarding_row(std::string_view type, void (*kernel)(Op&)) {
  return {.type = type,
          .kernel = kernel,
          .host_inputs = {1},
          .traits = graph::OpTraits::Kind::kForwards};
}

}  // namespace

Rows shape_rows() {
  constexpr auto kReadsShape = graph::OpTraits::Kind::kReadsShape;
  Row identity = forwarding_row("Identity", [](Op& op) { op.alias(op[0].shape); });
  identity.images = Images::kElementwise;
  identity.control = [](const Control& control) { return control.inputs; };
  Row bitcast = forwarding_row("BitCast", reinterpret);
  bitcast.refusal = [](const Node& node) {
    return node.inputs.at(0).type.is_packed() ? std::optional<std::string>("of packed integers")
                                              : std::nullopt;
  };
  return {
      identity,
      bitcast,
      forwarding_row("Flatten", flatten),
      forwarding_row("Reshape", reshape),
      forwarding_row(
          "Squeeze",
          [](Op& op) { op.alias(ops::squeezed_shape(op[0].shape, op.integers(1, "axes"))); }),
      forwarding_row("Unsqueeze", unsqueeze),
      {.type = "Shape", .kernel = shape_of_input, .traits = kReadsShape},
      {.type = "Size",
       .kernel = [](Op& op) { op.give_integers({}, {op[0].count()}); },
       .traits = kReadsShape},
  };
}

}  // namespace samebits::onnx

#include "frontends/onnxruntime/ops/windows.h"

#include <algorithm>

namespace samebits::onnx {

WindowAttributes::WindowAttributes(const Node& node, int axes)
    : strides(node.get("strides", Dims(axes, 1))),
      dilations(node.get("dilations", Dims(axes, 1))),
      auto_pad(AutoPad(node.choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"}))),
      keeps_partial_window(node.get("ceil_mode", 0) != 0) {
  const Dims none(2 * axes, 0);
  const Dims pads = auto_pad == AutoPad::kNotSet ? node.get("pads", none) : none;
  require(axes > 0 && strides.size() == axes && dilations.size() == axes && pads.size() == 2 * axes,
          "strides ", strides, ", dilations ", dilations, " and pads ", pads, " do not suit ", axes,
          " spatial axes");
  before = pads.part(0, axes);
  after = pads.part(axes, 2 * axes);
}

ops::WindowAxis WindowAttributes::along(int axis, int64_t input, int64_t taps) const {
  if (auto_pad >= AutoPad::kSameUpper) {
    ops::WindowAxis window = ops::WindowAxis::same(input, taps, strides[axis], dilations[axis]);
    if (auto_pad == AutoPad::kSameLower) window.before = window.after();
    return window;
  }
  const int64_t slack = keeps_partial_window && auto_pad == AutoPad::kNotSet
                            ? std::max<int64_t>(strides[axis], 1) - 1
                            : 0;
  require(after[axis] >= 0 && std::max(after[axis], slack) <= INT32_MAX,
          "pads must not be negative or huge");
  ops::WindowAxis window = ops::WindowAxis::padded(input, taps, strides[axis], dilations[axis],
                                                   before[axis], after[axis] + slack);
  // A partial window must start before the padding at the end.
  if (slack > 0 && window.output > 0 &&
      (window.output - 1) * window.stride >= input + window.before)
    --window.output;
  return window;
}

ops::Convolution read_convolution(const Op& op, int filter_index) {
  const View input = op.image(0);
  const int rank = input.rank();
  View filter = op[filter_index];
  if (op.node.panel_columns > 0) {
    Dims shape = filter.shape.part(1, filter.rank());
    shape.back() = op.node.panel_columns;
    filter = View::row_major(filter.dtype, nullptr, shape);
  }
  require(filter.rank() == rank, "the input has rank ", rank, ", and the filter ", filter.rank());
  if (!op.node.has_channels_last) filter = filter.moved(1, rank - 1).moved(0, rank - 1);
  const int64_t groups = op.node.get("group", 1);
  require(groups > 0 && input.shape.back() / groups == filter.shape[rank - 2] &&
              input.shape.back() % groups == 0 && filter.shape.back() % groups == 0,
          "an input with ", input.shape.back(), " channels does not suit ", groups,
          " groups of a filter with ", filter.shape[rank - 2], " input and ", filter.shape.back(),
          " output channels");
  const WindowAttributes window(op.node, rank - 2);
  ops::Convolution result{{}, input, filter.split(rank - 1, groups), {}};
  for (int axis = 0; axis < rank - 2; ++axis)
    result.geometry.push_back(window.along(axis, input.shape[1 + axis], filter.shape[axis]));
  Dims& shape = result.output.shape = ops::output_shape_of(result.geometry);
  shape.insert(0, input.shape[0]);
  shape.push_back(filter.shape.back());
  return result;
}

}  // namespace samebits::onnx

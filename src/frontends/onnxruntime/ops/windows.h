// Reads the attributes of a sliding window, which convolutions and pooling share.
#pragma once

#include "frontends/onnxruntime/ops/op.h"
#include "ops/convolution.h"

namespace samebits::onnx {

enum class AutoPad : uint8_t { kNotSet, kValid, kSameUpper, kSameLower };

// Each list has an entry for each spatial axis.
struct WindowAttributes {
  WindowAttributes(const Node& node, int axes);

  // The window's places along one axis of an input.
  ops::WindowAxis along(int axis, int64_t input, int64_t taps) const;

  Dims strides;
  Dims dilations;
  Dims before;
  Dims after;
  AutoPad auto_pad;
  bool keeps_partial_window;  // The attribute ceil_mode.
};

// The geometry, input 0 and the filter of a convolution. Its output has only a shape.
ops::Convolution read_convolution(const Op& op, int filter_index);

}  // namespace samebits::onnx

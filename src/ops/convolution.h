// Convolution in any number of dimensions, and its two gradients. Each is a dot primitive over
// overlapping views of a padded copy of the input, so no memory grows with the filter's area.
// docs/contract.md gives the order in which the terms are added.
#pragma once

#include "core/backend.h"
#include "ops/layers/panels.h"
#include "ops/windows.h"

namespace samebits::ops {

// The three tensors of a convolution, which may have any strides. The channels are divided into
// groups, and each group of `inputs` channels gives its own `outputs` channels.
struct Convolution {
  WindowGeometry geometry;  // An entry for each spatial axis.
  View input;               // [batch, positions..., groups * inputs]
  View filter;              // [taps..., inputs, groups, outputs]
  View output;              // [batch, positions..., groups * outputs]
};

// Each of these writes one of the three views from the other two. For the gradients, `output` holds
// the gradient that arrives from the next layer.
void convolve(Backend& backend, const Convolution& convolution);
// As `convolve`, for one group whose filter is in `panels`. Of `filter`, only the shape is read.
void convolve(Backend& backend, const Convolution& convolution, const Panels& panels);
void convolution_input_gradient(Backend& backend, const Convolution& convolution);
void convolution_filter_gradient(Backend& backend, const Convolution& convolution);

// The settings of a convolution layer, from which the shapes and a `Convolution` follow. The filter
// is [taps..., input channels of a group, all output channels], so the number of groups is implied.
// A depthwise filter is [taps..., input channels, outputs for each input channel].
struct ConvolutionLayer {
  WindowPadding padding;
  // An entry for each axis of the input. Those of the batch and the channels are not read.
  Dims strides;
  Dims dilations;
  int channel_axis;  // Of the input and the output. The batch is axis 0.
  bool is_depthwise = false;

  // Fails if the shapes do not fit each other or the settings.
  Dims output_shape(const Dims& input, const Dims& filter) const;
  // Fails unless `gradient` is the output's shape.
  void require_gradient_shape(const Dims& input, const Dims& filter, const Dims& gradient) const;
  // The shapes must have passed one of the two functions above.
  Convolution views(const View& input, const View& filter, const View& output) const;
};

}  // namespace samebits::ops

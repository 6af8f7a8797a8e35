// ONNX has an image's channels before its positions, and the engine's convolutions are fast with
// the channels last. So a graph is rewritten to keep its images in that layout, from a convolution
// through the ops that follow it. No bit changes, since no sum's order depends on the layout.
#pragma once

#include "frontends/onnxruntime/graph.h"

namespace samebits::onnx {

// Many of the transposes that this adds are read by nothing, or read only constants. The engine
// drops or folds those.
void move_channels_last(Graph& graph);

}  // namespace samebits::onnx

// Rewrites a graph for the CPU, so that each constant float32 factor of a product or convolution is
// stored as in ops/layers/panels.h.
#pragma once

#include "frontends/onnxruntime/graph.h"

namespace samebits::onnx {

// A node that arranges the panels goes before each such op, and the engine folds it. The op reads
// the panels as input 1, and their least magnitude as input kLeastWeight.
//
// ONNX Runtime keeps the original weights, so the panels' bytes are taken from `budget`, and
// weights that it does not cover stay as they are. Those that had to be transposed anyway cost
// nothing.
void arrange_weights(Graph& graph, int64_t panel_width, int64_t& budget);

inline constexpr int kLeastWeight = 3;

}  // namespace samebits::onnx

// Runs one node by itself, without a plan.
#pragma once

#include <functional>

#include "inference/model.h"

namespace samebits::inference {

// Gives the memory for the node's output with that index.
using OutputAllocator = std::function<Tensor(int index, DType dtype, const Dims& shape)>;

// Runs the node's kernel on that side, to which `allocate` must belong.
Data run_single_op(const Node& node, const Data& inputs, const Devices& devices, Side side,
                   const OutputAllocator& allocate);

}  // namespace samebits::inference

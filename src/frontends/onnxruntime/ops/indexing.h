// Gathering by indices, which may count from the end. Other families use it for their tables.
#pragma once

#include "frontends/onnxruntime/ops/op.h"

namespace samebits::onnx {

// The slices of the row-major `table` along `axis`, in scratch memory.
View gathered(Op& op, const View& table, const View& indices, int axis = 0);

}  // namespace samebits::onnx

// The product of two quantised matrices, which several ops share.
#pragma once

#include "frontends/onnxruntime/ops/op.h"
#include "ops/layers/integer_layers.h"

namespace samebits::onnx {

// float(the exact integer product) * (left_scale * right_scale). A scale or zero is one number, or
// has one for each row of the left factor or each column of the right one.
View scaled_product(Op& op, const ops::ByteFactor& left, const View& left_scale,
                    const ops::ByteFactor& right, const View& right_scale);

}  // namespace samebits::onnx

// The shape rule of ONNX's matrix products, which the quantised ones share.
#pragma once

#include "frontends/onnxruntime/ops/op.h"

namespace samebits::onnx {

// Two factors under NumPy's rule: a vector on the left is one row, and on the right one column.
struct Factors {
  Factors(const View& given_left, const View& given_right);

  // Makes output 0, and views it as the product of the two matrices.
  View output(Op& op) const { return op.output(given_shape).reshaped(shape); }

  View left;
  View right;
  Dims shape;        // Of their product.
  Dims given_shape;  // That, without the axes that a vector did not have.
};

}  // namespace samebits::onnx

// What ONNX's matrix products share with the quantised ones and with convolutions.
#pragma once

#include "frontends/onnxruntime/ops/op.h"
#include "frontends/onnxruntime/weight_panels.h"
#include "ops/layers/panels.h"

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

// The weights of a node whose `panel_columns` is set.
ops::Panels panels_of(const Op& op);

}  // namespace samebits::onnx

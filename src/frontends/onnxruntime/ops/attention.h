// The steps that ONNX's attention ops share with those of com.microsoft. Tensors are viewed as
// [batch, head, position, channel].
#pragma once

#include "frontends/onnxruntime/ops/op.h"

namespace samebits::onnx {

// The past in input `past`, if there is one, followed by `fresh`. It is also output `present`.
View with_past(Op& op, int past, const View& fresh, int present);

// Makes output 0 as [batch, position, heads * channels], and views it by heads.
View output_by_heads(Op& op, const View& query, const View& value);

struct Rotation {
  View cosines;  // [batch or 1, 1, position, pair]
  View sines;
};

// The rows at `positions`, which are [batch or 1, position], of the tables in two inputs.
Rotation rotation_at(Op& op, int cosines, int sines, const View& positions);

// Gives output 0 the rotated input 0, which has rank 4, or rank 3 and that many heads.
void give_rotated(Op& op, const Rotation& rotation, int64_t heads);

}  // namespace samebits::onnx

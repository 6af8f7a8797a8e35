// A float32 matrix of weights, stored once in the order in which the CPU's products read it. They
// then neither copy it nor search it for tiny values. No bit of a product changes.
#pragma once

#include "ops/matmul.h"

namespace samebits::ops {

struct Panels {
  // The shape of `values` for a matrix, whose last axis has the columns.
  static Dims shape_for(const Dims& matrix, int64_t width);
  // Fills `values` with the matrix, and writes its `least` to a scalar.
  static void arrange(Backend& backend, const View& matrix, const View& values, const View& least);

  // As `contract`, for `left` as [rows..., depth...] and `output` as [rows..., column].
  void multiply(Backend& backend, const View& left, const View& output,
                bool has_many_zeros = false) const;

  View values;  // Row-major [panel, depth..., column of the panel]. The last is padded with zeros.
  int64_t columns;
  float least;  // For `Dot::least_right`.
};

}  // namespace samebits::ops

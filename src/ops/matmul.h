// Matrix products.
#pragma once

#include "core/backend.h"

namespace samebits::ops {

// How many axes each group of a `Dot` has.
struct Ranks {
  int rows = 1;
  int depth = 1;
  int columns = 1;
};

// A dot of views, which may hold integers too.
void contract(Backend& backend, const View& left, const View& right, const View& output,
              Ranks ranks = {}, bool has_many_zeros = false);

// The shape of [..., m, k] times [..., k, n], whose batch axes broadcast. Fails if they do not fit.
Dims product_shape(const Dims& left, const Dims& right);
// `output` is row-major.
void matmul(Backend& backend, const View& left, const View& right, const View& output);

}  // namespace samebits::ops

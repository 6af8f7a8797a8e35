// Matrix products.
#pragma once

#include "core/backend.h"

namespace samebits::ops {

// The shape of [..., m, k] times [..., k, n], whose batch axes broadcast. Fails if they do not fit.
Dims product_shape(const Dims& left, const Dims& right);
// `output` is row-major.
void matmul(Backend& backend, const View& left, const View& right, const View& output);

}  // namespace samebits::ops

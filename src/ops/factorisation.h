// The factorisations that Keras's initialisers and image layers run. Views are [batch, rows,
// columns].
#pragma once

#include <optional>
#include <string_view>

#include "core/backend.h"

namespace samebits::ops {

// By Householder reflections, with LAPACK's signs. The shapes of `q` and `r` choose between the
// full and the reduced form.
void qr(Backend& backend, const View& input, const View& q, const View& r);

// By Gauss-Jordan elimination with partial pivoting. With no `right` it inverts. A pivot of 0 or
// NaN is an error in the name of `op`.
void solve(Backend& backend, std::string_view op, const View& matrix,
           const std::optional<View>& right, const View& output);

}  // namespace samebits::ops

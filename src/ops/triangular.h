// Solving triangular systems. The views have a compute type, and unless a comment says otherwise
// they are [batch, rows, columns].
#pragma once

#include "core/backend.h"
#include "core/shortcuts.h"

namespace samebits::ops {

// The size of the first of the two parts into which a matrix is cut if it has more than
// kLargestUnsplitMatrix rows: half, rounded up to a multiple of that number.
inline int64_t first_part_of(int64_t size) { return round_up(size / 2, kLargestUnsplitMatrix); }

// Replaces `values` with the solution of matrix * x = values. Only the triangle is read.
void solve_triangular(Backend& backend, Triangle triangle, const View& matrix, const View& values);

// The shape of the solution for two stacks of matrices whose batch axes broadcast. Fails unless
// `matrix` is square, and `right` has as many rows.
Dims solution_shape(const Dims& matrix, const Dims& right);
// Solves matrix * output = right, for views with any batch axes. `output` is row-major, and so
// is `matrix` or its transpose.
void solve_triangular(Backend& backend, Triangle triangle, const View& matrix, const View& right,
                      const View& output);

// target -= left * right
void subtract_product(Backend& backend, const View& left, const View& right, const View& target);

}  // namespace samebits::ops

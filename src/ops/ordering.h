// Sorting and searching along the last axis. The views are row-major matrices.
#pragma once

#include "core/backend.h"
#include "core/value.h"

namespace samebits::ops {

// An integer that orders as the value sorts: zeros and subnormals tie, and all NaNs tie above
// infinity.
Value sort_key(Value x);

// Fails if positions up to `last` would wrap in int32.
void require_position_fits(int64_t last, DType type);

// The largest of each row, falling. Ties go to the lower index.
void top_k(Backend& backend, const View& input, const View& values, const View& indices);
// Whether fewer than `k` predictions of a row beat its target's. A row with a bad target, or with
// a prediction that is not finite, is false. `targets` and `output` are vectors.
void in_top_k(Backend& backend, const View& predictions, const View& targets, int64_t k,
              const View& output);

enum class Side : uint8_t { kLeft, kRight };

// Where each value would go in the rising row of `sorted`, on that side of any equal to it.
void search_sorted(Backend& backend, const View& sorted, const View& values, Side side,
                   const View& output);

}  // namespace samebits::ops

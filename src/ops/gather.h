// Picking slices by index.
#pragma once

#include <string_view>

#include "core/backend.h"

namespace samebits::ops {

// Along `axis`; the first `batch_rank` axes of the table and of the indices go together.
struct GatherAxes {
  int axis;
  int batch_rank;
};

// Fails if the shapes do not fit.
Dims gather_shape(const Dims& table, const Dims& indices, GatherAxes axes);
// The views are row-major. `op` names the caller in the error for a bad index.
void gather(Backend& backend, std::string_view op, const View& table, const View& indices,
            GatherAxes axes, const View& output);

}  // namespace samebits::ops

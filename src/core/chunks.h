// The upper levels of a long reduction, for back ends that reduce one chunk at a time.
#pragma once

#include <functional>

#include "core/backend.h"

namespace samebits {

// Lets `reduce_chunks` write each chunk's result as row-major lanes [chunk, kept axes...], and
// then has `backend` reduce those by the same rule into the output of `reduce`.
void reduce_in_chunks(Backend& backend, const Reduce& reduce,
                      const std::function<void(const View&)>& reduce_chunks);

}  // namespace samebits

// Running sums, products and extremes.
#pragma once

#include "core/backend.h"

namespace samebits::ops {

// Along the middle axis of [outer, count, inner]. An `exclusive` result leaves out its own element.
// Each is the scan of the earlier chunks' totals, by this same rule, joined with the scan within
// its own chunk; so it does not depend on what follows it. A product is one chunk.
void scan(Backend& backend, Function function, const View& input, bool exclusive,
          const View& output);

}  // namespace samebits::ops

// Where a program's temporaries lie, and which outputs may overwrite an input.
#pragma once

#include <cstdint>
#include <vector>

#include "fusion/program.h"

namespace samebits::fusion {

struct MemoryLayout {
  // The steps must be in their final order.
  explicit MemoryLayout(const Program& program);

  struct Place {
    int arena = -1;
    int64_t offset = 0;
  };

  std::vector<int64_t> arena_bytes;
  std::vector<Place> places;  // Of each temporary that is used.
  std::vector<int> donors;    // The input whose memory each output may have, or -1.
};

}  // namespace samebits::fusion

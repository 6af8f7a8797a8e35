// The positions and weights with which one axis of a tensor is stretched or shrunk. They are worked
// out on the host in float64, with basic IEEE operations only.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/resampling.h"

namespace samebits::ops {

struct AxisScaling {
  // How the output's pixels lie over the input's.
  enum class Placement : uint8_t {
    kHalfPixel,           // Pixel i lies at i + 0.5 in both.
    kHalfPixelSymmetric,  // Likewise, and what the output lacks by rounding is split between its
                          // ends.
    kHalfPixelOrStart,    // As kHalfPixel, but a single pixel lies at 0.
    kAlignCorners,
    kAsymmetric,     // Pixel i lies at i in both.
    kCrop,           // The first and last pixels lie at `crop_start` and `crop_end`, from 0 to 1.
    kHalfPixelAhead  // Only the output's pixel i lies at i + 0.5.
  };
  enum class Rounding : uint8_t { kHalfDown, kHalfUp, kDown, kUp };

  int64_t input;
  int64_t output;
  double scale;
  Placement placement;
  double crop_start = 0;
  double crop_end = 1;

  bool is_identity() const;
  // Where output pixel x lies among the input's.
  double source_of(int64_t x) const;
  std::vector<int64_t> nearest(Rounding rounding) const;

  struct Kernel {
    bool is_cubic;
    double slope;  // Of Keys's cubic, at a distance of 1.
    bool antialiases;
    bool drops_outside;  // Otherwise the edge pixels are repeated.
  };
  Resampling weights(const Kernel& kernel) const;
};

}  // namespace samebits::ops

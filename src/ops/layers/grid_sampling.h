// Reads images at positions that are data, with interpolation between the pixels.
#pragma once

#include "ops/layers/scratch.h"

namespace samebits::ops {

struct GridSampler {
  enum class Method : uint8_t { kNearest, kLinear, kCubic };
  enum class Outside : uint8_t { kZeros, kBorder, kReflection };

  Method method;
  Outside outside;
  bool aligns_corners;  // Whether -1 and 1 are the centres of the edge pixels, or their far sides.

  // `images` is [batch, channel, positions...], `grid` is [batch, samples, axis], and `output` is
  // [batch, channel, samples], all row-major. The grid lists the last axis first, from -1 to 1. The
  // neighbours of a sample are weighted and added in row-major order.
  void run(Scratch& scratch, const View& images, const View& grid, const View& output) const;
};

}  // namespace samebits::ops

// Projective transforms of images: rotation, zoom, shear and perspective.
#pragma once

#include "core/backend.h"

namespace samebits::ops {

// What lies outside the image.
enum class Border : uint8_t { kConstant, kNearest, kReflect, kWrap };

struct Warp {
  View transforms;   // float32 [batch or 1, 8], from an output position to an input position.
  bool is_bilinear;  // Otherwise the nearest pixel is taken.
  Border border;
  float fill;
};

// The images are row-major [batch, rows, columns, channels].
void warp(Backend& backend, const Warp& warp, const View& images, const View& output);

}  // namespace samebits::ops

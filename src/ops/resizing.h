// Image resizing, with stock TensorFlow's sampling positions and weights.
#pragma once

#include <string>

#include "ops/resampling.h"

namespace samebits::ops {

// How the output's pixels lie over the input's, along one axis.
struct Resize {
  int64_t input;
  int64_t output;
  bool aligns_corners;
  bool centres_pixels;
};

std::vector<int64_t> nearest_positions(const Resize& resize);
Resampling linear_weights(const Resize& resize);
Resampling cubic_weights(const Resize& resize);
Resampling area_weights(const Resize& resize);

struct Filter {
  float radius;
  float (*weight)(float distance);

  // Fails on an unknown name.
  static Filter named(std::string name);
};

// Output position x lies at input position (x - translation) / scale.
Resampling filtered_weights(int64_t input, int64_t output, float scale, float translation,
                            const Filter& filter, bool antialiases);

// Of row-major [batch, rows, columns, channels]. It interpolates as a + (b - a) * t, across and
// then down, which leaves a flat region exactly as it was.
void resize_bilinear(Backend& backend, const View& images, const Resize& down, const Resize& across,
                     const View& output);

}  // namespace samebits::ops

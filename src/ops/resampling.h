// Linear maps along one axis with few terms to each output: image resizing, and its gradients.
#pragma once

#include <vector>

#include "core/backend.h"

namespace samebits::ops {

struct Resampling {
  struct Term {
    int64_t source;
    float weight;
  };

  int64_t sources;
  std::vector<std::vector<Term>> outputs;  // Each is a chain of fma from zero, in this order.

  // Output i is source positions[i].
  static Resampling picking(int64_t sources, const std::vector<int64_t>& positions);
  // The gradient, whose terms are in the order of the outputs.
  Resampling transposed() const;
};

// Applies maps[i] along axis `first_axis` + i, in that order, and rounds to storage once. The views
// are row-major.
void resample(Backend& backend, const View& input, int first_axis,
              const std::vector<Resampling>& maps, const View& output);

}  // namespace samebits::ops

// Batch normalisation as one op, which Keras 2 uses. Images are [outer, channels, inner], and the
// other views [channels, 1] of the compute type.
#pragma once

#include "core/backend.h"

namespace samebits::ops {

struct Moments {
  View mean;
  View variance;
};

// The variance is the mean square of the distance from the mean.
void find_moments(Backend& backend, const View& images, const Moments& moments);
// Moves `running` by `factor` towards `batch`, whose variance gets Bessel's correction for `count`
// values. A factor of 1 does not read `running`.
void update_moments(Backend& backend, const Moments& running, const Moments& batch, int64_t count,
                    float factor, const Moments& output);

struct BatchNormalisation {
  View images;
  Moments moments;
  View scale;
  float epsilon;
};

// (x - mean) * (scale / sqrt(variance + epsilon)) + offset.
void normalise(Backend& backend, const BatchNormalisation& layer, const View& offset,
               const View& output);

struct NormalisationGradients {
  View images;
  View scale;
  View offset;
};

// `is_training` says that the moments are those of the images.
void normalisation_gradients(Backend& backend, const BatchNormalisation& layer,
                             const View& gradient, bool is_training,
                             const NormalisationGradients& output);

}  // namespace samebits::ops

// Normalisation by the moments of each sample: layer, group, instance and RMS normalisation.
#pragma once

#include <optional>

#include "ops/layers/scratch.h"

namespace samebits::ops {

// Finds the moments over `axes`. The variance is the mean square of the distance from the mean.
class Standardiser {
 public:
  // Without `centres`, the mean is taken to be zero, as in RMS normalisation.
  Standardiser(Scratch& scratch, const View& input, const Dims& axes, float epsilon, bool centres);

  Value centred(Expression& e) const;
  // (input - mean) * (1 / sqrt(variance + epsilon))
  Value standard(Expression& e) const { return centred(e) * e.load(inverse_deviation_); }
  // Stores standard * scale + offset. Both are broadcast to the input.
  void store(const std::optional<View>& scale, const std::optional<View>& offset,
             const View& output) const;

  // These have the compute type, and an extent of 1 at each of the axes.
  const std::optional<View>& mean() const { return mean_; }
  const View& inverse_deviation() const { return inverse_deviation_; }

 private:
  Scratch& scratch_;
  const View input_;
  std::optional<View> mean_;
  View inverse_deviation_;
};

}  // namespace samebits::ops

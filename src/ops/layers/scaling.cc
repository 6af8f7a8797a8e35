#include "ops/layers/scaling.h"

#include <algorithm>
#include <cmath>

namespace samebits::ops {
namespace {

double kernel_weight(const AxisScaling::Kernel& kernel, double x) {
  if (!kernel.is_cubic) return std::max(0.0, 1 - x);
  const double a = kernel.slope;
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

}  // namespace

bool AxisScaling::is_identity() const {
  if (input != output) return false;
  return output == 0 ||
         (source_of(0) == 0 && source_of(output - 1) == static_cast<double>(input - 1));
}

double AxisScaling::source_of(int64_t x) const {
  const auto at = static_cast<double>(x);
  const auto extent = static_cast<double>(input);
  const double exact_output = scale * extent;
  const double half_pixel = (at + 0.5) / scale - 0.5;
  switch (placement) {
    case Placement::kHalfPixelSymmetric:
      return extent / 2 * (1 - static_cast<double>(output) / exact_output) + half_pixel;
    case Placement::kHalfPixelOrStart:
      return output > 1 ? half_pixel : 0;
    case Placement::kAlignCorners:
      return output > 1 ? at * (extent - 1) / static_cast<double>(output - 1) : 0;
    case Placement::kAsymmetric:
      return at / scale;
    case Placement::kCrop:
      if (output <= 1) return (crop_start + crop_end) / 2 * (extent - 1);
      return crop_start * (extent - 1) +
             at * (crop_end - crop_start) * (extent - 1) / static_cast<double>(output - 1);
    case Placement::kHalfPixelAhead:
      return (at + 0.5) / scale;
    default:
      return half_pixel;
  }
}

std::vector<int64_t> AxisScaling::nearest(Rounding rounding) const {
  std::vector<int64_t> positions(output);
  for (int64_t x = 0; x < output; ++x) {
    // In float32, a position that is whole or a half but for the scale's rounding becomes exactly
    // so.
    const double source = static_cast<float>(source_of(x));
    const double pixel = rounding == Rounding::kHalfDown ? std::ceil(source - 0.5)
                         : rounding == Rounding::kHalfUp ? std::floor(source + 0.5)
                         : rounding == Rounding::kDown   ? std::floor(source)
                                                         : std::ceil(source);
    positions[x] = static_cast<int64_t>(std::clamp(pixel, 0.0, static_cast<double>(input - 1)));
  }
  return positions;
}

Resampling AxisScaling::weights(const Kernel& kernel) const {
  const auto extent = static_cast<double>(input);
  const double narrowing = kernel.antialiases ? std::clamp(scale, 1 / extent, 1.0) : 1;
  const double radius = (kernel.is_cubic ? 2 : 1) / narrowing;
  Resampling map{input, std::vector<std::vector<Resampling::Term>>(output)};
  for (int64_t x = 0; x < output; ++x) {
    const double source = std::clamp(source_of(x), -radius, extent + radius);
    std::vector<std::pair<int64_t, double>> terms;
    double total = 0;
    const auto last = static_cast<int64_t>(std::floor(source + radius));
    for (auto pixel = static_cast<int64_t>(std::ceil(source - radius)); pixel <= last; ++pixel) {
      if (kernel.drops_outside && (pixel < 0 || pixel >= input)) continue;
      const double weight =
          kernel_weight(kernel, std::abs(static_cast<double>(pixel) - source) * narrowing);
      terms.emplace_back(std::clamp<int64_t>(pixel, 0, input - 1), weight);
      total += weight;
    }
    for (const auto& [pixel, weight] : terms) {
      if (weight != 0 && total != 0)
        map.outputs[x].push_back({pixel, static_cast<float>(weight / total)});
    }
  }
  return map;
}

}  // namespace samebits::ops

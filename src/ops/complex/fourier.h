// Fourier transforms over the last few axes of a tensor, real and complex.
#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "ops/complex/transform.h"

namespace samebits::ops::complex {

enum class FourierKind : uint8_t {
  kForward,
  kInverse,
  kFromReal,  // It keeps the first length / 2 + 1 results along the last axis.
  kToReal,    // The inverse of that.
};

// One kind of transform. It keeps the tables of its latest lengths, and any thread may run it.
class Fourier {
 public:
  explicit Fourier(FourierKind kind) : kind_(kind) {}

  // `lengths` has one for each axis that is transformed. An input may be longer, and is then cut.
  // Fails if it is too short, unless it is empty.
  Dims output_shape(const Dims& input, const Dims& lengths) const;
  // Both views are row-major.
  void run(Backend& backend, const View& input, const Dims& lengths, const View& output);

 private:
  Dims spectrum_extents(Dims lengths) const;
  std::shared_ptr<const Transform> transform_of(Backend& backend, DType input, int64_t length);
  void transform_axis(Backend& backend, const View& input, int axis, int64_t length,
                      const View& output);
  void transform_axes(Backend& backend, const View& input, const Dims& lengths, const View& output);
  void transform_to_real(Backend& backend, const View& half, const View& output);

  const FourierKind kind_;
  std::mutex mutex_;  // Guards the member below.
  std::map<std::pair<DType, int64_t>, std::shared_ptr<const Transform>> transforms_;
};

}  // namespace samebits::ops::complex

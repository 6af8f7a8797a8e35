// Reproducible inputs that dwell on the contract's edge cases, as the bits of each element.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "core/dtype.h"

namespace samebits {

using Bits = std::vector<uint64_t>;

// Zeros, subnormals, the neighbours of every flush and rounding boundary, infinities and NaNs; or
// for an integer type its limits and the values that round twice.
Bits edge_values(DType dtype);

// The same on every machine: it uses none of the standard library's distributions.
class Sampler {
 public:
  explicit Sampler(uint64_t seed) : engine_(seed) {}

  // In [low, high].
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(engine_() % static_cast<uint64_t>(high - low + 1));
  }
  bool one_in(int64_t count) { return between(1, count) == 1; }
  template <class Range>
  auto pick(const Range& choices) {
    return *(choices.begin() + between(0, choices.end() - choices.begin() - 1));
  }

  // Floats of either sign with exponents in [lowest, highest], as far as the type has them.
  // Integers are any.
  Bits moderate(DType dtype, int64_t count, int lowest = -4, int highest = 3);
  // A mixture of edge values, moderate values and arbitrary bits.
  Bits anything(DType dtype, int64_t count);

 private:
  uint64_t arbitrary(DType dtype);

  std::mt19937_64 engine_;
};

}  // namespace samebits

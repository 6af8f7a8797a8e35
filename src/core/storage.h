// Moves one element between host memory and its compute type.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/expression.h"

namespace samebits {

Lane load_element(DType dtype, const std::byte* address);
void store_element(DType dtype, std::byte* address, Lane lane);

// The lane as it is stored, in the low bytes.
inline uint64_t stored_bits(DType dtype, Lane lane) {
  uint64_t bits = 0;
  store_element(dtype, reinterpret_cast<std::byte*>(&bits), lane);
  return bits;
}

// An integer lane, sign-extended.
inline int64_t integer_of(DType type, Lane lane) {
  return lane_size(type) == 4 ? from_lane<int32_t>(lane) : from_lane<int64_t>(lane);
}

}  // namespace samebits

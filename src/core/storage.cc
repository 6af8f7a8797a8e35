#include "core/storage.h"

#include <bit>
#include <cstring>

#include "numerics/numerics.h"

namespace samebits {

static_assert(std::endian::native == std::endian::little,
              "a lane keeps its value in the low bytes");

Lane load_element(DType dtype, const std::byte* address) {
  Lane stored = 0;
  std::memcpy(&stored, address, size_of(dtype));
  switch (dtype) {
    case DType::kBool:
      return stored != 0 ? 1 : 0;
    case DType::kInt8:
      return to_lane<int32_t>(from_lane<int8_t>(stored));
    case DType::kInt16:
      return to_lane<int32_t>(from_lane<int16_t>(stored));
    case DType::kFloat16:
      return to_lane(numerics::widen_float16(from_lane<uint32_t>(stored)));
    case DType::kBfloat16:
      return to_lane(numerics::widen_bfloat16(from_lane<uint32_t>(stored)));
    default:
      return stored;
  }
}

void store_element(DType dtype, std::byte* address, Lane lane) {
  if (dtype == DType::kFloat16) lane = numerics::narrow_float16(from_lane<float>(lane));
  if (dtype == DType::kBfloat16) lane = numerics::narrow_bfloat16(from_lane<float>(lane));
  std::memcpy(address, &lane, size_of(dtype));
}

}  // namespace samebits

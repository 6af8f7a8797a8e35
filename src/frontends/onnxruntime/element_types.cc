#include "frontends/onnxruntime/element_types.h"

#include <cstring>
#include <map>

#include "inference/devices.h"

namespace samebits::onnx {

std::optional<ElementType> ElementType::of(int64_t code) {
  using enum DType;
  static const std::map<int64_t, ElementType> kTypes = {
      {1, {kFloat32, 32}},   {2, {kUint8, 8}},     {3, {kInt8, 8}},     {4, {kUint16, 16}},
      {5, {kInt16, 16}},     {6, {kInt32, 32}},    {7, {kInt64, 64}},   {9, {kBool, 8}},
      {10, {kFloat16, 16}},  {11, {kFloat64, 64}}, {12, {kUint32, 32}}, {13, {kUint64, 64}},
      {16, {kBfloat16, 16}}, {21, {kUint8, 4}},    {22, {kInt8, 4}},    {24, {kUint8, 2}},
      {25, {kInt8, 2}}};
  const auto found = kTypes.find(code);
  return found == kTypes.end() ? std::nullopt : std::optional(found->second);
}

graph::Tensor tensor_at(const void* data, ElementType type, const Dims& shape) {
  const int64_t count = element_count(shape);
  if (!type.is_packed())
    return {type.dtype, shape, count == 0 ? nullptr : const_cast<void*>(data), nullptr};
  graph::Tensor tensor = inference::host_tensor(type.dtype, shape);
  const int sign = info(type.dtype).is_signed ? 1 << (type.bits - 1) : 0;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t bit = i * type.bits;
    const int field = (static_cast<const uint8_t*>(data)[bit / 8] >> (bit % 8)) % (1 << type.bits);
    static_cast<int8_t*>(tensor.data)[i] = static_cast<int8_t>((field ^ sign) - sign);
  }
  return tensor;
}

void write_elements(const graph::Tensor& tensor, ElementType type, void* data) {
  if (tensor.data == nullptr) return;
  if (!type.is_packed()) {
    std::memcpy(data, tensor.data, tensor.bytes());
    return;
  }
  std::memset(data, 0, divide_up(tensor.bytes() * type.bits, 8));
  for (int64_t i = 0; i < tensor.bytes(); ++i) {
    const int64_t bit = i * type.bits;
    const int field = static_cast<const uint8_t*>(tensor.data)[i] % (1 << type.bits);
    static_cast<uint8_t*>(data)[bit / 8] |= field << (bit % 8);
  }
}

}  // namespace samebits::onnx

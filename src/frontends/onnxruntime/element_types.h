// ONNX's element types. Integers of 2 or 4 bits are packed into bytes in ONNX Runtime's tensors,
// and have a byte each in ours.
#pragma once

#include <optional>

#include "graph/run_context.h"

namespace samebits::onnx {

struct ElementType {
  // Takes an ONNXTensorElementDataType. Returns nothing for a type outside the contract.
  static std::optional<ElementType> of(int64_t code);

  bool is_packed() const { return bits < 8; }
  bool operator==(const ElementType&) const = default;

  DType dtype = DType::kFloat32;
  int bits = 32;
};

// A tensor of the elements at `data`. It only borrows that memory, unless the type is packed.
graph::Tensor tensor_at(const void* data, ElementType type, const Dims& shape);
// Writes the elements of a tensor in host memory as ONNX Runtime stores them.
void write_elements(const graph::Tensor& tensor, ElementType type, void* data);

}  // namespace samebits::onnx

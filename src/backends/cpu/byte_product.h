// The product of matrices of 8-bit integers, as a quantised model has. The left one may have 16
// bits, which a byte minus its zero point needs. It reaches the back end as a sum of products of
// two loads. Integers give the same sum in any order, so the CPU may use the processor's
// instructions that multiply and add neighbouring pairs.
#pragma once

#include <optional>

#include "backends/cpu/backend.h"

namespace samebits::cpu {

class ByteProduct {
 public:
  // Returns nothing for another reduction, or if the right matrix has no contiguous axis.
  static std::optional<ByteProduct> of(const Reduce& reduce);

  // Writes the sums as int32, in row-major order.
  void run(CpuBackend& backend, std::byte* out) const;

 private:
  ByteProduct(const Reduce& reduce, const View& left, const View& right);

  const View& left_;
  const View& right_;
  // The axes of the reduction's input that make up each group.
  Dims batch_;
  Dims rows_;
  Dims depth_;
  Dims columns_;
};

}  // namespace samebits::cpu

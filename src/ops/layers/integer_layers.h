// Linear quantisation, in which an integer q stands for (q - zero) * scale, and the products of
// such integers.
#pragma once

#include <optional>

#include "ops/convolution.h"
#include "ops/layers/scratch.h"
#include "ops/quantisation.h"

namespace samebits::ops {

// Both views are broadcast to the tensor that they describe.
struct Quantisation {
  View scale;
  std::optional<View> zero;

  // x / scale, rounded to even, plus the zero, and clamped to the levels. NaN gives the zero.
  Value quantise(Expression& e, Value x, Levels levels) const;
  Value dequantise(Expression& e, Value level) const;
};

// The levels of an integer type, of which only `bits` bits are used.
Levels levels_of(DType dtype, int bits);

// Quantises to uint8, with a range that just holds the whole input and 0. The scale and zero that
// are written are scalars.
void quantise_dynamically(Scratch& scratch, const View& input, const View& scale, const View& zero,
                          const View& output);

// A factor of 8-bit integers. Its zero is broadcast to it, and is the same along the summed axis.
struct ByteFactor {
  View levels;
  std::optional<View> zero;
};

// The int32 matrix product of the factors minus their zeros. It is exact, and wraps on overflow.
View multiply_levels(Scratch& scratch, const ByteFactor& left, const ByteFactor& right);

// The same for a convolution, whose `output` must be int32. The input's zero is a scalar, which
// padding stands for. The filter's is broadcast to [groups, outputs].
void convolve_levels(Scratch& scratch, const Convolution& convolution,
                     const std::optional<View>& input_zero, const std::optional<View>& filter_zero);

// A matrix of weights with 2, 4 or 8 bits each. Each column is cut into blocks, which have their
// own scales and zeros. Within a byte, the earlier weight has the lower bits.
struct PackedWeights {
  View bytes;                 // uint8 [column, block, byte]
  View scales;                // [column, block]
  std::optional<View> zeros;  // [column, block]. Without them, the zero is the middle level.
  int bits;

  // The dot product of row-major [rows, depth] with the weights (level - zero) * scale, which are
  // never stored. The last block may reach past the depth. The output has the compute type.
  void multiply(Scratch& scratch, const View& left, const View& output) const;
};

// Gives each `bits`-bit field of the bytes an int32 of its own, along the last axis.
View unpack_fields(Scratch& scratch, const View& bytes, int bits);

}  // namespace samebits::ops

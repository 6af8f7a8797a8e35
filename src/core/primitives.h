// The primitives: the only operations that are written per back end. docs/contract.md gives the
// order of every sum. An input is an expression that yields a value; an output is an expression
// that takes the `result` and stores. Outputs do not overlap inputs, except elementwise in place.
#pragma once

#include <cstdint>

#include "core/expression.h"

namespace samebits {

// Pairs a kept and a reduced axis into a sliding window over an axis of the real input. The
// input's views stride accordingly, and may point outside their memory where there is padding.
struct Window {
  int position_axis;
  int tap_axis;
  int64_t stride;
  int64_t dilation;
  int64_t padding;  // Before the first element.
  int64_t extent;   // Of the real axis.

  // Padding is never read, and counts as the reduction's identity.
  bool covers(int64_t position, int64_t tap) const {
    const int64_t element = position * stride + tap * dilation - padding;
    return 0 <= element && element < extent;
  }
};

struct Reduce {
  Function function;  // kAdd, kMultiply, kMaximum or kMinimum.
  Dims axes;          // Rising.
  const Expression& input;
  const Expression& output;  // Of the input's shape with a 1 at each of `axes`.
  SmallVector<Window, 3> windows = {};

  int64_t term_count() const;
  Dims kept_axes() const;
  Lane identity() const;
  // The last kept axis of an extent above 1, if neighbouring outputs rather than neighbouring
  // terms are the better thing to compute side by side; else -1.
  int parallel_axis() const;
};

// Matrix products of floats. All three shapes have the same leading batch axes.
struct Dot {
  const Expression& left;    // [..., m, k]
  const Expression& right;   // [..., k, n]
  const Expression& output;  // [..., m, n]

  int batch_rank() const { return output.shape().size() - 2; }
  int64_t rows() const { return output.shape()[batch_rank()]; }
  int64_t columns() const { return output.shape().back(); }
  int64_t depth() const { return left.shape().back(); }
};

// output[b, o, j, i] = table[b, o, indices[b, j], i]. All three are row-major.
struct Gather {
  View table;
  View indices;  // int32 or int64.
  View output;
  FaultMessage fault_message;  // Gets the position in `indices`. A bad index gives zeros.
};

enum class Distribution : uint8_t {
  kBits,    // The result is the stream's next word, as int32.
  kNormal,  // The result is a float32 normal draw.
};

// Element i comes from word i mod 4 of Philox at counter + i / 4.
struct Random {
  Distribution distribution;
  // In the back end's memory, so that a seed computed on a GPU need not visit the host.
  View key;                  // One uint64.
  View counter;              // Two uint64, the low one first.
  const Expression& output;  // Of rank 1.

  DType result_type() const {
    return distribution == Distribution::kBits ? DType::kInt32 : DType::kFloat32;
  }
};

}  // namespace samebits

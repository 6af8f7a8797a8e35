// The arguments of the primitives, which are the only operations that each back end implements for
// itself. docs/contract.md gives the order of every sum.
//
// An input of a primitive is an expression that yields a value. An output is an expression that
// takes the primitive's `result` and stores something. Outputs must not overlap inputs, except
// where one expression updates a view in place.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/expression.h"

namespace samebits {

// Describes a sliding window, as in pooling. One axis of the real tensor appears in the reduction's
// input as two: a kept axis for the window's position, and a reduced axis for the element (the tap)
// within the window. Where the window covers padding, the input's views may point outside their
// memory.
struct Window {
  int position_axis;
  int tap_axis;
  int64_t stride;
  int64_t dilation;
  int64_t padding;  // The number of padding elements before the first real one.
  int64_t extent;   // The number of real elements along the axis.

  // Whether that tap of the window at `position` is a real element. Padding is never read, and
  // counts as the reduction's identity.
  bool covers(int64_t position, int64_t tap) const {
    const int64_t element = position * stride + tap * dilation - padding;
    return 0 <= element && element < extent;
  }
};

// The value that leaves another unchanged under kAdd, kMultiply, kMaximum or kMinimum.
Scalar identity_of(Function function, DType type);

// A sum, product, maximum or minimum over some axes. The values that go into one output are called
// its terms.
struct Reduce {
  Function function;         // kAdd, kMultiply, kMaximum or kMinimum.
  Dims axes;                 // The axes to reduce, in rising order.
  const Expression& input;   // It may also store, unless there are windows.
  const Expression& output;  // Its shape is the input's, with a 1 at each of `axes`.
  SmallVector<Window, 3> windows = {};

  int64_t term_count() const;
  Dims kept_axes() const;
  Scalar identity() const { return identity_of(function, input.yielded_type()); }
  // Says whether a back end should give neighbouring lanes to neighbouring outputs or to
  // neighbouring terms, going by the input's layout. For outputs, returns the last kept axis whose
  // extent is above 1. For terms, returns -1.
  int parallel_axis() const;
  // The view of the input that has the most distinct elements, whose order in memory a back end
  // should follow. Null if no view has more than one element.
  const View* largest_input() const;
};

// Batched matrix products of floats, summed over `depth`. Each of batch, row, depth and column is a
// group of axes that is read as one row-major index. With views whose axes overlap in memory, this
// computes a convolution as an implicit matrix product.
struct Dot {
  const Expression& left;    // [batch, row, depth]
  const Expression& right;   // [batch, depth, column]
  const Expression& output;  // [batch, row, column]
  // How many axes make up the row, the depth and the column. The remaining axes are the batch.
  int row_rank = 1;
  int depth_rank = 1;
  int column_rank = 1;
  // A hint that changes no bit: much of `left` is zero padding, and the padding lies at the same
  // places for every index along the first row axis.
  bool has_many_zeros = false;
  // If this is set, the products d[0], d[1], ... along the first batch axis are summed in turn, as
  // ((sum_start + d[0]) + d[1]) + ..., and that sum is the result. A loop adds up the gradient of a
  // weight in this way. Each d[t] is a whole dot product, so a zero is +0. The additions follow the
  // scalar rules, so the sum may be -0. The output has the extent 1 along that axis, and this view
  // has the output's shape and the compute type. The inputs have at least one index along the axis.
  std::optional<View> sum_start = {};
  // If this is positive, it promises that every element of `right` is finite, and is zero or has at
  // least this magnitude. A back end then need not look for tiny factors there.
  float least_right = 0;

  bool sums_batch() const { return sum_start.has_value(); }
  // How many products are summed into each output: 1 unless `sums_batch`.
  int64_t summed_count() const { return sums_batch() ? left.shape()[0] : 1; }

  // The axes in each of the three groups of one expression.
  using Groups = std::array<Dims, 3>;
  Groups left_groups() const { return groups(row_rank, depth_rank); }
  Groups right_groups() const { return groups(depth_rank, column_rank); }
  Groups output_groups() const { return groups(row_rank, column_rank); }

  int batch_rank() const { return output.shape().size() - row_rank - column_rank; }
  Dims batch_shape() const { return output.shape().part(0, batch_rank()); }
  Dims row_shape() const { return output.shape().part(batch_rank(), batch_rank() + row_rank); }
  Dims depth_shape() const { return right.shape().part(batch_rank(), batch_rank() + depth_rank); }
  Dims column_shape() const {
    return output.shape().part(batch_rank() + row_rank, output.shape().size());
  }
  // Whether both inputs are contiguous in memory along the last batch axis, as the channels of a
  // depthwise convolution are. A back end should then compute neighbouring batches side by side.
  bool runs_along_batch() const;

 private:
  Groups groups(int first_rank, int second_rank) const;
};

// Computes output[b, o, j, i] = table[b, o, indices[b, j], i]. All three views are row-major.
struct Gather {
  View table;
  View indices;  // int32 or int64.
  View output;
  // Describes a bad index, given its position in `indices`. A back end that raises the fault late
  // writes zeros for that index.
  FaultMessage fault_message;
};

// Combines update [p, i] into target [indices[p], i] with `function`, for p in rising order. Each
// element of the target is rounded to its storage type once, after its last update. An index
// outside the target is skipped.
struct Scatter {
  std::optional<Function> function;  // If there is none, an update replaces the target's element.
  View target;                       // Row-major [slots, width].
  View indices;                      // Row-major int64 [count].
  View updates;                      // [count, width]
};

// Finds the positions that put each row of keys in rising order. Equal keys keep their order.
struct Sort {
  View keys;  // Row-major int32 or int64 [rows, count].
  // Row-major int64 [rows, k], for the first k positions of each row. k is at most `count`.
  View order;
};

// A running sum, product, maximum or minimum along the middle axis, in place. The axis is cut into
// chunks of `chunk` elements, and each chunk is scanned by itself, in order.
struct Scan {
  Function function;  // kAdd, kMultiply, kMaximum or kMinimum.
  View values;        // Row-major [outer, count, inner], of a compute type.
  int64_t chunk;
};

enum class Distribution : uint8_t {
  kBits,    // The result is the stream's next word, as int32.
  kNormal,  // The result is a float32 normal draw.
  kTruncatedNormal,
};

// Random draws from the Philox generator. Element i comes from word i mod 4 of the Philox block at
// counter + i / 4. Truncated normals differ: each group of four has a range of counters to itself,
// and takes the first four normals from that range that are within two of zero.
struct Random {
  Distribution distribution;
  // The key and the counter are in the back end's memory, so that a seed that a GPU computed need
  // not be copied to the host.
  View key;                  // One uint64.
  View counter;              // Two uint64, the low one first.
  const Expression& output;  // It must have rank 1.

  DType result_type() const {
    return distribution == Distribution::kBits ? DType::kInt32 : DType::kFloat32;
  }
};

}  // namespace samebits

// Arithmetic on sparse tensors. Their entries are matched up on the host, and their values are then
// combined by the primitives.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "ops/formulas.h"

namespace samebits::ops::host {

// A list of entries, each with its coordinates and its value.
class Sparse {
 public:
  // `indices` is int64 [entries, rank]. Fails if the shapes disagree or an index is out of range.
  Sparse(const View& indices, const View& values, const Dims& shape);

  int64_t count() const { return values_.shape[0]; }
  const Dims& shape() const { return shape_; }
  const View& values() const { return values_; }
  std::span<const int64_t> at(int64_t entry) const {
    return {indices_ + entry * shape_.size(), static_cast<size_t>(shape_.size())};
  }

 private:
  const int64_t* indices_;
  View values_;
  Dims shape_;
};

// Makes the memory for a result with that many entries.
struct SparseOutput {
  View indices;
  View values;
};
using MakeSparse = std::function<SparseOutput(int64_t entries)>;

// Applies `function` at each position where either tensor has an entry, with zero for a missing
// one. The entries must be in row-major order. If both have an entry, and the result's magnitude is
// below the scalar `threshold`, the result has none. Fails unless the shapes are equal.
void combine_sparse(Backend& backend, Function function, const Sparse& a, const Sparse& b,
                    const std::optional<View>& threshold, const MakeSparse& make);

// Applies a formula to each entry and the element of `dense` that is broadcast to its position.
void combine_with_dense(Backend& backend, std::string_view op, Formula formula,
                        const Sparse& sparse, const View& dense, const View& output);

// These combine the entries that differ only along `axes`, in the order of the list. The dense
// result is zero where there is no entry. The sparse one keeps `axes` if its indices have room.
void reduce_to_dense(Backend& backend, Function function, const Sparse& input, const Dims& axes,
                     const View& output);
void reduce_to_sparse(Backend& backend, Function function, const Sparse& input, const Dims& axes,
                      const MakeSparse& make);

// The softmax of the entries that differ only along the last axis.
void sparse_softmax(Backend& backend, const Sparse& input, const View& output);

// After empty rows were filled with a default value, old entry i is entry places[i]. Splits the
// gradient into that of the old entries, and the sum that belongs to the default.
void unfill_gradient(Backend& backend, std::span<const int64_t> places, const View& gradient,
                     const View& of_entries, const View& of_default);

}  // namespace samebits::ops::host

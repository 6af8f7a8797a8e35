// The step that gathers and scatters share: turning indices into row numbers. A tensor whose first
// few axes are indexed is seen as a matrix, with one row for each position along those axes.
#pragma once

#include <optional>
#include <string_view>

#include "core/backend.h"

namespace samebits::ops {

// What happens to an index that is out of range. A bad index that raises no error is skipped.
enum class BadIndex : uint8_t { kRaises, kRaisesUnlessNegative, kIsSkipped };

// The shape of the slices that `indices` pick from `whole`, where the last axis of the indices
// holds a position along the first few axes of `whole`. Fails if `whole` has too few axes.
Dims picked_shape(const Dims& whole, const Dims& indices);

// A list of row numbers in the back end's memory, which have been checked against their bounds.
class RowIndices {
 public:
  // `indices` is row-major, and its last axis holds a position within `extents`. `op` names the
  // caller in the error for a bad index, and must outlive the work.
  RowIndices(Backend& backend, std::string_view op, const View& indices, const Dims& extents,
             BadIndex bad_index);
  // Takes the extents from the first few axes of `whole`, as `picked_shape` does.
  static RowIndices into(Backend& backend, std::string_view op, const View& indices,
                         const Dims& whole, BadIndex bad_index);

  // Copies a row of `table` to `output` for each index, or zeros for an index that is skipped. Both
  // views are row-major.
  void gather(const View& table, const View& output) const;
  // Combines a row of `updates` into `target` for each index, or without a function replaces the
  // target's row. Both views are row-major. `updates` may also be one scalar for all elements.
  void scatter(std::optional<Function> function, const View& updates, const View& target) const;
  // Makes every index a skipped one if the back end has a fault that is not yet raised, including
  // one from these indices. Call this before scattering into a variable; see ops/updates.h.
  void skip_all_if_faulted() const;

  // For each index, the number of its row, or -1 if it is skipped.
  const View& rows() const { return rows_.view(); }

 private:
  Backend& backend_;
  const int64_t row_count_;  // Of the tensor that is indexed.
  const Array rows_;
};

// Adds row sources[i] of `table`, times weights[i] if there are weights, to row targets[i] of
// `sums`, for each i in turn. The row numbers are as `RowIndices::rows` gives them, and only a GPU
// may have skipped ones. The matrices are row-major and have a compute type. Only a few rows are
// held at a time.
void add_picked_rows(Backend& backend, const View& table, const View& sources,
                     const std::optional<View>& weights, const View& targets, const View& sums);

}  // namespace samebits::ops

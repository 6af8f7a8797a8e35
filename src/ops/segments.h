// Segment reductions, in which an id assigns each row of the data to a row of the output, and the
// operators that work the same way. The rows of a segment are combined in rising position. The
// views are row-major. `op` names the caller in errors, and must outlive the work.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ops/row_indices.h"

namespace samebits::ops {

// What a segment's sum is divided by: nothing, its number of rows, or the square root of that.
enum class Scaling : uint8_t { kNone, kCount, kRootOfCount };

// `shape` with its first extent replaced by `rows`. Fails if `shape` has no axes.
Dims with_rows(Dims shape, int64_t rows);

// The shape of one row of `data`, whose leading axes must be those of the ids.
Dims segment_row_shape(const Dims& data, const Dims& ids);
// The ids are in the back end's memory and in any order. A row with a negative id is skipped, and
// an id past the last segment is an error. A segment without rows gets `finite_identity`.
void reduce_unsorted_segments(Backend& backend, std::string_view op, Function function,
                              const View& data, const View& ids, const View& output);

// The number of segments that the ids imply. Fails if the ids are not sorted or are negative.
int64_t sorted_segment_count(std::span<const int64_t> ids);
// The ids are in host memory, one for each row of `data`. Fails if one is not a row of `output`. A
// segment without rows gets 1 in a product, and otherwise 0.
void reduce_segments(Backend& backend, Function function, Scaling scaling, const View& data,
                     std::span<const int64_t> ids, const View& output);

// A sparse segment sum: as `reduce_segments`, for the rows of `data` that `picks` names.
void sum_picked_segments(Backend& backend, Scaling scaling, const View& data,
                         const RowIndices& picks, std::span<const int64_t> ids, const View& output);

// The gradient of a sparse segment sum, which adds row indices[i] of its data to segment ids[i].
// `gradient` has a row for each segment, and `output` a row for each row of the data.
void sparse_segments_gradient(Backend& backend, Scaling scaling, const View& gradient,
                              std::span<const int64_t> indices, std::span<const int64_t> ids,
                              const View& output);
// Returns the distinct indices in rising order, and replaces each index with its place among them.
Dims renumber_densely(std::vector<int64_t>& indices);

// `values` and `bins` are matrices with equally many rows. Adds each value's weight, or 1, to the
// bin of that number in the value's row. A value past the last bin is skipped, and a negative one
// is an error. If `is_binary`, a bin is 1 if any value falls in it.
void count_bins(Backend& backend, std::string_view op, const View& values,
                const std::optional<View>& weights, bool is_binary, const View& bins);

// The same for a vector of values, where value i belongs to row rows[i] of `bins`.
void count_bins_of_rows(Backend& backend, std::string_view op, const View& values, const View& rows,
                        const std::optional<View>& weights, bool is_binary, const View& bins);

// Multiplies a sparse matrix, whose entry i is values[i] at rows[i] and columns[i], by `dense`.
void sparse_matmul(Backend& backend, std::string_view op, const View& rows, const View& columns,
                   const View& values, const View& dense, const View& output);

}  // namespace samebits::ops

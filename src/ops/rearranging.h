// Moves that are not one strided copy. Views are row-major, and no bit changes.
#pragma once

#include <optional>
#include <vector>

#include "core/backend.h"

namespace samebits::ops {

// Zeros around the input, which starts at `before`.
void pad_with_zeros(Backend& backend, const View& input, const Dims& before, const View& output);

// Along each axis that has a list, output position i takes input position sources[axis][i].
using Sources = std::vector<std::optional<std::vector<int64_t>>>;
void take(Backend& backend, const View& input, const Sources& sources, const View& output);

// Reverses the first lengths[b] elements along `axis`, where b is the position along `batch_axis`.
void reverse_prefixes(Backend& backend, std::string_view op, const View& input, int axis,
                      int batch_axis, const View& lengths, const View& output);

// Diagonals of [batch, rows, columns], counted upwards from the main one. Packed, they are
// [batch, count(), length()], the highest first.
struct Band {
  int64_t rows;
  int64_t columns;
  int64_t lowest;
  int64_t highest;
  // Whether a short diagonal above or below the main one is packed against the end of its row.
  bool upper_ends_last = false;
  bool lower_ends_last = false;

  int64_t count() const { return highest - lowest + 1; }
  int64_t length() const;
};

// Zeros outside the band.
void keep_band(Backend& backend, const Band& band, const View& input, const View& output);
// `others` is broadcast, and fills what the diagonals do not.
void pack_band(Backend& backend, const Band& band, const View& matrices, const View& others,
               const View& packed);
void unpack_band(Backend& backend, const Band& band, const View& packed, const View& others,
                 const View& matrices);

}  // namespace samebits::ops

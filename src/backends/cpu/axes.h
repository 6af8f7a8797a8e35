// Addressing for the matrices of a dot, whose rows, columns and depth may each be several axes.
// `Axes` treats such a group as one index, and `Runs` lists where a range of that index lies in
// memory.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/view.h"

namespace samebits::cpu {

struct Range {
  int64_t first;
  int64_t count;

  // The part of this range that starts `skipped` indices in, and has at most `most` indices.
  Range part(int64_t skipped, int64_t most) const {
    return {first + skipped, std::min(most, count - skipped)};
  }
};

// A group of a view's axes, read as one row-major index.
struct Axes {
  // Merges neighbouring axes where their strides allow, and keeps at least one axis.
  Axes(const View& view, const Dims& axes);

  int64_t stride() const { return strides.back(); }
  bool is_contiguous() const { return shape.size() == 1 && stride() == 1; }
  int64_t offset(int64_t index) const {
    return shape.size() == 1 ? index * stride() : offset_at(strides, coordinates_of(index, shape));
  }

  Dims shape;
  Dims strides;
};

// Consecutive indices whose elements are evenly spaced in memory.
struct Run {
  int64_t first;  // The first index, counted from the start of the range.
  int64_t count;
  int64_t offset;  // Of the first element in memory, in elements.
};

class Runs {
 public:
  Runs(const Axes& axes, Range range) { assign(axes, range); }

  void assign(const Axes& axes, Range range);
  int size() const { return runs_.size(); }
  const Run* begin() const { return runs_.begin(); }
  const Run* end() const { return runs_.end(); }
  int64_t stride() const { return stride_; }
  int64_t total() const { return runs_.back().first + runs_.back().count; }
  // Writes the offset in memory of each element of the range, `total` of them in all.
  void list_offsets(int64_t* offsets) const;

 private:
  SmallVector<Run, 64> runs_;
  int64_t stride_ = 0;
};

}  // namespace samebits::cpu

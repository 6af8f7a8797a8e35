// A group of axes as one index, and a stretch of it as runs of evenly spaced elements.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/view.h"

namespace samebits::cpu {

struct Range {
  int64_t first;
  int64_t count;

  // At most `most` indices, from the `skipped`th on.
  Range part(int64_t skipped, int64_t most) const {
    return {first + skipped, std::min(most, count - skipped)};
  }
};

struct Axes {
  // Merges neighbouring axes where it can, and keeps at least one.
  Axes(const View& view, const Dims& axes);

  int64_t stride() const { return strides.back(); }
  int64_t offset(int64_t index) const {
    return shape.size() == 1 ? index * stride() : offset_at(strides, coordinates_of(index, shape));
  }

  Dims shape;
  Dims strides;
};

struct Run {
  int64_t first;  // Counted from the start of the range.
  int64_t count;
  int64_t offset;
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
  // Writes the offset of each element.
  void list_offsets(int64_t* offsets) const;

 private:
  SmallVector<Run, 64> runs_;
  int64_t stride_ = 0;
};

}  // namespace samebits::cpu

#include "backends/cpu/axes.h"

namespace samebits::cpu {

Axes::Axes(const View& view, const Dims& axes) {
  for (const int64_t axis : axes) {
    const int64_t extent = view.shape[axis];
    if (extent == 1) continue;
    if (!shape.empty() && strides.back() == view.strides[axis] * extent) {
      shape.back() *= extent;
      strides.back() = view.strides[axis];
    } else {
      shape.push_back(extent);
      strides.push_back(view.strides[axis]);
    }
  }
  if (shape.empty()) {
    shape.push_back(1);
    strides.push_back(0);
  }
}

void Runs::assign(const Axes& axes, Range range) {
  runs_.clear();
  stride_ = axes.stride();
  const int last = axes.shape.size() - 1;
  if (last == 0) {
    runs_.push_back({0, range.count, range.first * stride_});
    return;
  }
  Dims at = coordinates_of(range.first, axes.shape);
  for (int64_t done = 0; done < range.count; done += runs_.back().count) {
    runs_.push_back({done, std::min(axes.shape[last] - at[last], range.count - done),
                     offset_at(axes.strides, at)});
    at[last] = 0;
    for (int axis = last - 1; ++at[axis] == axes.shape[axis] && axis > 0; --axis) at[axis] = 0;
  }
}

void Runs::list_offsets(int64_t* offsets) const {
  for (const Run& run : runs_) {
    for (int64_t i = 0; i < run.count; ++i) *offsets++ = run.offset + i * stride_;
  }
}

}  // namespace samebits::cpu

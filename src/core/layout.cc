#include "core/layout.h"

namespace samebits {

int Layout::append(const Dims& full_shape, const SmallVector<View, 4>& views, const Dims& axes) {
  const int before = rank();
  for (const int64_t axis : axes) {
    const int64_t extent = full_shape[axis];
    if (extent == 1) continue;
    bool merges = rank() > before;
    for (int i = 0; merges && i < views.size(); ++i) {
      merges = strides[i].back() == views[i].strides[axis] * extent;
    }
    if (merges) {
      shape.back() *= extent;
    } else {
      shape.push_back(extent);
    }
    for (int i = 0; i < views.size(); ++i) {
      if (merges) strides[i].pop_back();
      strides[i].push_back(views[i].strides[axis]);
    }
  }
  return rank() - before;
}

Layout Layout::of(const Dims& full_shape, const SmallVector<View, 4>& views) {
  Layout layout(views.size());
  if (layout.append(full_shape, views, axis_range(0, full_shape.size())) == 0) {
    layout.shape.push_back(1);
    for (Dims& view_strides : layout.strides) view_strides.push_back(0);
  }
  return layout;
}

bool Layout::is_contiguous(int view, int first_loop, int last_loop) const {
  int64_t expected = 1;
  for (int axis = last_loop - 1; axis >= first_loop; --axis) {
    if (shape[axis] != 1 && strides[view][axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

bool Layout::is_uniform(int view, int first_loop, int last_loop) const {
  return std::all_of(strides[view].begin() + first_loop, strides[view].begin() + last_loop,
                     [](int64_t stride) { return stride == 0; });
}

}  // namespace samebits

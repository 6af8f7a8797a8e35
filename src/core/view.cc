#include "core/view.h"

#include <utility>

namespace samebits {

bool View::is_row_major() const {
  if (shape.contains(0)) return true;
  int64_t expected = 1;
  for (int axis = rank() - 1; axis >= 0; --axis) {
    if (shape[axis] != 1 && strides[axis] != expected) return false;
    expected *= shape[axis];
  }
  return true;
}

View View::broadcast_to(const Dims& target) const {
  const int added = target.size() - rank();
  require(added >= 0, "cannot broadcast shape ", shape, " to ", target);
  View result{dtype, base, target, Dims(target.size(), 0), offset};
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] == 1) continue;
    require(shape[axis] == target[added + axis], "cannot broadcast shape ", shape, " to ", target);
    result.strides[added + axis] = strides[axis];
  }
  return result;
}

View View::reshaped(const Dims& target) const {
  ensure(is_row_major() && element_count(target) == count(), "cannot view ", shape, " as ", target);
  return {dtype, base, target, row_major_strides(target), offset};
}

View View::permuted(const Dims& axes) const {
  View result{dtype, base, {}, {}, offset};
  for (const int64_t axis : axes) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

View View::transposed() const {
  View result = *this;
  std::swap(result.shape[rank() - 2], result.shape[rank() - 1]);
  std::swap(result.strides[rank() - 2], result.strides[rank() - 1]);
  return result;
}

View View::sliced(int axis, int64_t first, int64_t extent, int64_t step) const {
  View result = *this;
  result.shape[axis] = extent;
  if (extent > 0) result.offset += first * strides[axis];
  if (extent > 1) result.strides[axis] *= step;
  return result;
}

View View::inside(const Dims& first, const Dims& extents) const {
  View result = *this;
  result.shape = extents;
  if (!extents.contains(0)) result.offset += offset_at(strides, first);
  return result;
}

View View::moved(int from, int to) const {
  Dims order = axis_range(0, rank());
  order.erase(from);
  order.insert(to, from);
  return permuted(order);
}

View View::split(int axis, int64_t parts) const {
  View result = expanded(axis);
  result.shape[axis] = parts;
  result.shape[axis + 1] = parts == 0 ? 0 : shape[axis] / parts;
  result.strides[axis] = result.shape[axis + 1] * strides[axis];
  return result;
}

View View::expanded(int axis) const {
  View result = *this;
  result.shape.insert(axis, 1);
  result.strides.insert(axis, 0);
  return result;
}

View View::as(DType other) const {
  ensure(size_of(other) == size_of(dtype), "cannot view ", dtype, " as ", other);
  View result = *this;
  result.dtype = other;
  return result;
}

View View::as_pairs() const {
  const int64_t parts = is_complex(dtype) ? 2 : 1;
  View pairs{part_type(dtype), base, shape, strides, offset * parts};
  for (int64_t& stride : pairs.strides) stride *= parts;
  pairs.shape.push_back(parts);
  pairs.strides.push_back(1);
  return pairs;
}

View View::part(int index) const {
  if (!is_complex(dtype)) return *this;
  return as_pairs().sliced(rank(), index, 1).permuted(axis_range(0, rank()));
}

}  // namespace samebits

// The copy primitive on the CPU: memcpy for long runs, a blocked transpose where the two views are
// dense along different axes, and an elementwise expression for everything else.

#include <bit>
#include <cstring>

#include "backends/cpu/backend.h"
#include "backends/cpu/evaluator.h"

namespace samebits::cpu {
namespace {

// A transpose works in blocks of about this side, so that it uses whole cache lines both where it
// reads and where it writes.
constexpr int64_t kSquare = 32;

// If the innermost loop is dense in both views and has at most 8 bytes, as a complex number's parts
// do, it is dropped and taken as one element. Returns the size of an element.
int64_t widen_elements(Layout& layout, int64_t bytes) {
  const int64_t run = layout.shape.back();
  const int64_t wider = run * bytes;
  if (layout.rank() == 1 || wider > 8 || !std::has_single_bit(static_cast<uint64_t>(wider)))
    return bytes;
  for (const Dims& strides : layout.strides) {
    const auto is_whole = [&](int64_t stride) { return stride % run == 0; };
    if (strides.back() != 1 || !std::all_of(strides.begin(), strides.end() - 1, is_whole))
      return bytes;
  }
  layout.shape.pop_back();
  for (Dims& strides : layout.strides) {
    strides.pop_back();
    for (int64_t& stride : strides) stride /= run;
  }
  return wider;
}

int dense_axis_of(const Dims& strides) {
  int axis = strides.size() - 1;
  while (axis >= 0 && strides[axis] != 1) --axis;
  return axis;
}

}  // namespace

void CpuBackend::copy(const View& from, const View& to) {
  if (to.count() == 0) return;
  Layout layout = Layout::of(to.shape, {from, to});
  const auto addresses =
      reinterpret_cast<uintptr_t>(from.address()) | reinterpret_cast<uintptr_t>(to.address());
  const int64_t bytes =
      addresses % 8 == 0 ? widen_elements(layout, size_of(to.dtype)) : size_of(to.dtype);
  const int last = layout.rank() - 1;
  const Dims& from_strides = layout.strides[0];
  const Dims& to_strides = layout.strides[1];
  const int read_axis = dense_axis_of(from_strides);
  const int write_axis = dense_axis_of(to_strides);
  const auto source = [&](const Dims& at) {
    return from.address() + offset_at(from_strides, at) * bytes;
  };
  const auto target = [&](const Dims& at) {
    return to.address() + offset_at(to_strides, at) * bytes;
  };

  if (write_axis == last && read_axis == last && (last == 0 || layout.shape[last] * bytes >= 256)) {
    const int64_t run = layout.shape[last];
    split(element_count(layout.shape), kThreadGrain, [&](int64_t first, int64_t end) {
      for (int64_t count = 0; first < end; first += count) {
        const Dims at = coordinates_of(first, layout.shape);
        count = std::min(run - at[last], end - first);
        std::memcpy(target(at), source(at), count * bytes);
      }
    });
  } else if (write_axis >= 0 && read_axis >= 0 && read_axis != write_axis && bytes <= 8 &&
             from_strides[write_axis] != 0) {
    // Where one side of the matrix is short, the other side of a block is longer.
    const int64_t area = kSquare * kSquare;
    const int64_t height = std::max(kSquare, area / layout.shape[write_axis]);
    const int64_t width = std::max(kSquare, area / layout.shape[read_axis]);
    Dims blocks = layout.shape;
    blocks[read_axis] = divide_up(blocks[read_axis], height);
    blocks[write_axis] = divide_up(blocks[write_axis], width);
    split(element_count(blocks), kThreadGrain / area, [&](int64_t first, int64_t end) {
      for (int64_t block = first; block < end; ++block) {
        Dims at = coordinates_of(block, blocks);
        at[read_axis] *= height;
        at[write_axis] *= width;
        kernels_.copy_matrix(bytes, target(at), to_strides[read_axis], source(at),
                             {std::min(height, layout.shape[read_axis] - at[read_axis]),
                              std::min(width, layout.shape[write_axis] - at[write_axis]), 1,
                              from_strides[write_axis]});
      }
    });
  } else {
    elementwise(Expression::copying(from, to));
  }
}

}  // namespace samebits::cpu

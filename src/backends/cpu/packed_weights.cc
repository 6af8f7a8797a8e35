// The shortcut for a product with weights of a few bits. Each task turns a few of their columns
// into panels of floats, and multiplies by those while they are in the cache.

#include <algorithm>
#include <bit>

#include "backends/cpu/dot.h"

namespace samebits::cpu {
namespace {

// The least magnitude among the scales that are not zero. Returns 0 if a scale times a level might
// be flushed or not be finite, which the kernel does not handle.
float least_scale(const View& scales) {
  constexpr int32_t kLowest = std::bit_cast<int32_t>(0x1p-100F);
  constexpr int32_t kHighest = std::bit_cast<int32_t>(0x1p100F);
  const auto* bits = reinterpret_cast<const int32_t*>(scales.address());
  int32_t least = kHighest;
  int32_t most = 0;
  for (const int32_t each : std::span(bits, scales.count())) {
    const int32_t size = each & INT32_MAX;
    least = std::min(least, size == 0 ? kHighest : size);
    most = std::max(most, size);
  }
  return least >= kLowest && most <= kHighest ? std::bit_cast<float>(least) : 0;
}

}  // namespace

bool CpuBackend::multiply_by_packed(const View& left, const View& bytes, int bits,
                                    const View& scales, const View& zeros, const View& output) {
  const float least = least_scale(scales);
  if (bytes.shape[2] % 16 != 0 || least == 0) return false;
  const int64_t columns = bytes.shape[0];
  const int64_t blocks = bytes.shape[1];
  const int64_t rows = left.shape[0];
  const int64_t width = panel_width();
  // With many rows, wider groups save packing the rows again.
  const int64_t count = rows < 8 ? 2 : 8;
  const int64_t group = count * width;
  const int64_t grain = round_up(divide_up(kThreadGrain, left.count()), group);
  split_backends(columns, grain, [&](CpuBackend& own, int64_t first, int64_t last) {
    const Array panels(own, DType::kFloat32, {count, left.shape[1], width});
    const Array results(own, DType::kFloat32, {rows, group});
    for (; first < last; first += group) {
      for (int64_t panel = 0; panel < count; ++panel) {
        const int64_t column = std::min(first + panel * width, columns - 1);
        const auto row_of = [&](const View& view) {
          return reinterpret_cast<const float*>(view.address(column * blocks));
        };
        kernels_.unpack_panel(
            {bytes.address(column * bytes.strides[0]), row_of(scales), row_of(zeros),
             columns - column, blocks, bytes.shape[2], bits,
             reinterpret_cast<float*>(panels.view().address(panel * panels.view().strides[0]))});
      }
      multiply_by_plan(own, {Expression::reading(left),
                             Expression::reading(panels.view().moved(0, 1)),
                             Expression::writing(results.view().split(1, count)),
                             1,
                             1,
                             2,
                             false,
                             {},
                             least});
      const int64_t done = std::min(group, last - first);
      own.copy(results.view().sliced(1, 0, done), output.sliced(1, first, done));
    }
  });
  return true;
}

}  // namespace samebits::cpu

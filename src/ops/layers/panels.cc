#include "ops/layers/panels.h"

#include "core/value.h"
#include "ops/elementwise.h"

namespace samebits::ops {

Dims Panels::shape_for(const Dims& matrix, int64_t width) {
  Dims shape = matrix;
  shape.insert(0, divide_up(std::exchange(shape.back(), width), width));
  return shape;
}

void Panels::arrange(Backend& backend, const View& matrix, const View& values, const View& least) {
  const int last = matrix.rank() - 1;
  const int64_t width = values.shape.back();
  const int64_t whole = matrix.shape[last] / width;
  if (whole > 0)
    backend.copy(matrix.sliced(last, 0, whole * width).split(last, whole).moved(last, 0),
                 values.sliced(0, 0, whole));
  if (whole < values.shape[0]) {
    const View rest = matrix.from(last, whole * width).expanded(0);
    fill(backend, values.from(0, whole), 0);
    backend.copy(rest, values.from(0, whole).inside({}, rest.shape));
  }
  // Magnitudes are compared by their bits. A zero counts as huge, and what is not finite as 0.
  constexpr int32_t kInfinity = 0x7F800000;
  const View bits = values.reshaped({values.count()}).as(DType::kInt32);
  Expression sizes(bits.shape);
  const Value size = sizes.load(bits) & INT32_MAX;
  sizes.yield(select(size < kInfinity, select(equal(size, 0), like(size, kInfinity - 1), size),
                     like(size, 0)));
  backend.reduce(
      {Function::kMinimum, {0}, sizes, Expression::writing(least.reshaped({1}).as(DType::kInt32))});
}

void Panels::multiply(Backend& backend, const View& left, const View& output,
                      bool has_many_zeros) const {
  if (output.count() == 0) return;
  const int row_rank = output.rank() - 1;
  const int64_t width = values.shape.back();
  const auto multiply_part = [&](int64_t first, int64_t panels, int64_t each) {
    if (panels * each == 0) return;
    const View right = values.sliced(0, first, panels)
                           .moved(0, values.rank() - 2)
                           .sliced(values.rank() - 1, 0, each);
    const View result =
        output.sliced(row_rank, first * width, panels * each).split(row_rank, panels);
    backend.dot({Expression::reading(left),
                 Expression::reading(right),
                 Expression::writing(result),
                 row_rank,
                 values.rank() - 2,
                 2,
                 has_many_zeros,
                 {},
                 least});
  };
  multiply_part(0, columns / width, width);
  multiply_part(columns / width, 1, columns % width);
}

}  // namespace samebits::ops

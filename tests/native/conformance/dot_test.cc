// The dot primitive against the reference back end, on random shapes, layouts and factors.

#include <gtest/gtest.h>

#include "conformance/harness.h"

namespace samebits::conformance {
namespace {

// An input expression whose factors depend on `kind`: with 0, their products underflow. With 1,
// they are at the bound below which an fma's result must be flushed to zero. With 2, they are any
// values. Otherwise they are ordinary values with a few tiny ones.
Expression factors(Case& c, DType dtype, const Dims& shape, int64_t kind) {
  const int low = dtype == DType::kFloat64 ? -448 : 0;
  Expression e(shape);
  const Value x = e.load(c.input(dtype, shape, [&](int64_t count) {
    if (kind == 0) return c.moderate(dtype, count, low - 68, low - 60);
    if (kind == 1) return c.moderate(dtype, count, low - 41, low - 39);
    if (kind == 2) return c.anything(dtype, count);
    Bits values = c.moderate(dtype, count);
    const Bits rare = c.moderate(dtype, count / 200, 2 * low - 128, 2 * low - 100);
    for (const uint64_t value : rare) values[c.between(0, count - 1)] = value;
    return values;
  }));
  e.yield(random_formula(c, {x}, c.one_in(8) ? 1 : 0, dtype));
  return e;
}

void multiply(Case& c, const Dims& batch, int64_t m, int64_t k, int64_t n) {
  const auto shape = [&](int64_t rows, int64_t columns) {
    Dims whole = batch;
    whole.append(Dims{rows, columns});
    return whole;
  };
  const DType dtype = c.float_dtype();
  const int64_t kind = c.between(0, 5);
  const Expression left = factors(c, dtype, shape(m, k), kind);
  const Expression right = factors(c, dtype, shape(k, n), kind);
  Expression output(shape(m, n));
  Value result = output.result(dtype);
  if (c.one_in(4)) result = maximum(result + output.load(c.input(dtype, {n})), 0);
  output.store(c.output(dtype, output.shape()), result);
  c.backend().dot({left, right, output});
}

TEST(Dot, RandomShapesAndLayouts) {
  expect_reference_bits(config().cases, [](Case& c) {
    const int64_t most = config().small ? 40 : 140;
    const Dims batch = c.any_shape(2, config().small ? 2 : 4);
    const Dims sizes = {c.between(0, most), c.between(0, most), c.between(0, most)};
    multiply(c, batch, sizes[0], sizes[1], sizes[2]);
  });
}

TEST(Dot, ProductsSummedAlongTheFirstBatchAxis) {
  expect_reference_bits(config().cases, [](Case& c) {
    const DType dtype = c.float_dtype();
    const int64_t most = config().small ? 20 : 140;
    const Dims batch = {c.between(1, 5), c.pick(Dims{1, 1, 2})};
    const int64_t rows = c.between(1, most);
    const int64_t depth = c.one_in(6) ? c.between(250, 300) : c.between(0, most);
    const int64_t columns = c.between(1, most);
    const int64_t kind = c.between(0, 5);
    const Expression left = factors(c, dtype, {batch[0], batch[1], rows, depth}, kind);
    const Expression right = factors(c, dtype, {batch[0], batch[1], depth, columns}, kind);
    const Dims shape = {1, batch[1], rows, columns};
    const int64_t count = element_count(shape);
    // Beside the tiny products of kind 0, a tiny start makes sums that are flushed to -0.
    const int lowest = dtype == DType::kFloat64 ? -1022 : -126;
    const DType type = compute_type(dtype);
    const View start = c.one_in(4) ? c.input(type, shape)
                                   : c.dense(type, shape,
                                             kind == 0 ? c.moderate(type, count, lowest, lowest + 3)
                                                       : c.moderate(type, count));
    c.backend().dot({.left = left,
                     .right = right,
                     .output = Expression::writing(c.output(dtype, shape)),
                     .sum_start = start});
  });
}

// The batches lie side by side in memory, for which the CPU has no kernel that sums. It then holds
// the products in memory, and these are too large to be held all at once.
TEST(Dot, ManyLargeProductsSummedInGroups) {
  if (config().small) GTEST_SKIP() << "too large for an emulator";
  expect_reference_bits(1, [](Case& c) {
    const auto factor = [&](int64_t rows, int64_t columns) {
      const Dims stored = {5, rows, columns, 8};
      const View view =
          c.dense(DType::kFloat32, stored, c.moderate(DType::kFloat32, element_count(stored)));
      return Expression::reading(view.permuted({0, 3, 1, 2}));
    };
    const Dims shape = {1, 8, 320, 320};
    const Expression left = factor(320, 1);
    const Expression right = factor(1, 320);
    const View start =
        c.dense(DType::kFloat32, shape, c.moderate(DType::kFloat32, element_count(shape)));
    c.backend().dot({.left = left,
                     .right = right,
                     .output = Expression::writing(c.dense_output(DType::kFloat32, shape)),
                     .sum_start = start});
  });
}

// Rows, depth and columns are each a group of up to three axes, or of none, with strides that
// overlap as a convolution's do.
TEST(Dot, GroupsOfOverlappingAxes) {
  expect_reference_bits(config().cases, [](Case& c) {
    const DType dtype = c.float_dtype();
    const bool along_batch = c.one_in(3);
    const bool is_deep = c.one_in(5);
    const int64_t most = config().small ? 6 : 40;
    Dims batch = c.any_shape(1, 3);
    if (along_batch) batch.push_back(c.between(2, config().small ? 9 : 80));
    const Dims rows = c.any_shape(3, is_deep ? 4 : most);
    const Dims depth = is_deep ? Dims{c.between(4, 9), 65, 16} : c.any_shape(3, 10 * most);
    const Dims columns = c.any_shape(2, is_deep || along_batch ? 5 : most);
    const auto shape = [&](const Dims& first, const Dims& second) {
      Dims whole = batch;
      whole.append(first);
      whole.append(second);
      return whole;
    };
    const int lowest = c.one_in(3) ? -130 : -4;
    const auto input = [&](const Dims& extents) {
      Dims strides;
      int64_t size = 1;
      for (int axis = 0; axis < extents.size(); ++axis) {
        strides.push_back(along_batch && axis + 1 == batch.size() ? 1 : c.pick(Dims{1, 1, 3, 16}));
        size += extents[axis] * strides.back();
      }
      c.note(extents, " with strides ", strides);
      return Expression::reading(
          {dtype, c.dense(dtype, {size}, c.moderate(dtype, size, lowest)).base, extents, strides});
    };
    const Expression left = input(shape(rows, depth));
    const Expression right = input(shape(depth, columns));
    c.backend().dot({left, right, Expression::writing(c.output(dtype, shape(rows, columns))),
                     rows.size(), depth.size(), columns.size()});
  });
}

// As in a depthwise convolution, each batch is a channel, and the rows are windows of pixels.
TEST(Dot, BatchesThatAreTheChannelsOfAnImage) {
  expect_reference_bits(config().cases / 2 + 1, [](Case& c) {
    const DType dtype = c.float_dtype();
    const int64_t channels = c.one_in(5) && !config().small ? c.between(60, 270) : c.between(2, 9);
    const int64_t lines = c.between(1, channels < 10 ? 9 : 2);
    const int64_t pixels = c.between(1, channels < 10 && !config().small ? 50 : 6);
    const int64_t taps = c.one_in(6) && !config().small ? 260 : c.between(1, 5);
    const int64_t columns = c.between(1, 2);
    const int64_t stride = c.one_in(4) ? 2 : 1;
    const int64_t line = ((pixels - 1) * stride + taps) * channels;
    const int lowest = c.one_in(3) ? -70 : -4;
    const View image = c.dense(dtype, {lines * line}, c.moderate(dtype, lines * line, lowest));
    const View filter = c.dense(dtype, {taps, columns, channels},
                                c.moderate(dtype, taps * columns * channels, lowest));
    const View windows{
        dtype, image.base, {channels, lines, pixels, taps}, {1, line, stride * channels, channels}};
    const View output = c.dense_output(dtype, {lines, pixels, columns, channels});
    c.backend().dot({Expression::reading(windows), Expression::reading(filter.moved(2, 0)),
                     Expression::writing(output.moved(3, 0)), 2, 1, 1});
  });
}

// A back end may skip terms that are zero, but not where the other factor is an infinity or a NaN.
TEST(Dot, TermsThatAreZeroInManyRows) {
  expect_reference_bits(config().cases / 8 + 1, [](Case& c) {
    const DType dtype = c.float_dtype();
    const int64_t images = c.between(20, 40);
    const int64_t positions = config().small ? 1 : c.between(1, 3);
    const int64_t depth = c.between(1, config().small ? 40 : 600);
    const int64_t columns = c.between(60, 100);
    const int64_t run = c.pick(Dims{1, 5, 16, 40});
    const bool by_term = c.one_in(2);
    const int64_t rows = images * positions;
    Bits left = c.moderate(dtype, rows * depth, c.one_in(6) ? -100 : -4);
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t k = 0; k < depth; ++k) {
        const bool is_padding = (k / run + (by_term ? row / 30 : row % positions)) % 3 == 0;
        if (is_padding && !c.one_in(2000)) left[by_term ? k * rows + row : row * depth + k] = 0;
      }
    }
    Bits right = c.moderate(dtype, depth * columns);
    for (const uint64_t value : c.anything(dtype, c.one_in(2) ? 30 : 0))
      right[c.between(0, depth * columns - 1)] = value;
    const View matrix = by_term ? c.dense(dtype, {depth, images, positions}, left).moved(0, 2)
                                : c.dense(dtype, {images, positions, depth}, left);
    c.backend().dot(
        {Expression::reading(matrix), Expression::reading(c.dense(dtype, {depth, columns}, right)),
         Expression::writing(c.output(dtype, {images, positions, columns})), 2, 1, 1, true});
  });
}

TEST(Dot, DepthsAroundTheBlockAndTheSpan) {
  expect_reference_bits(config().cases / 2 + 1, [](Case& c) {
    const Dims depths =
        config().small ? Dims{256, 256, 512, 4096} : Dims{256, 512, 4096, 4352, 8192};
    const int64_t depth = c.pick(depths);
    const Dims sizes = {c.between(1, 14), depth + c.between(-1, 1),
                        c.between(1, config().small ? 5 : 35)};
    multiply(c, {}, sizes[0], sizes[1], sizes[2]);
  });
}

TEST(Dot, LargeEnoughForThreadsPanelsAndLargeTiles) {
  expect_reference_bits(config().small ? 1 : 3, [](Case& c) {
    if (config().small) {
      multiply(c, {64}, 33, 2, 33);
    } else {
      multiply(c, {}, c.between(500, 520), 20, 1100);
      multiply(c, {}, 70, 4200, 70);
    }
  });
}

// The factors' exponents add up to -80, one below the bound for skipping the flush. The second fma
// then cancels to exactly 2^-126, which rule 4 of the contract flushes.
TEST(Dot, TheFastPathStopsAtItsBound) {
  for (const Subject& subject : config().subjects) {
    Workspace space(*subject.backend);
    const uint64_t base = uint64_t{127 - 40} << 23U;
    const View left = space.put(DType::kFloat32, {1, 2}, Bits{base | 0x80000002, base | 1});
    const View right = space.put(DType::kFloat32, {2, 1}, Bits{base, base | 1});
    const View output = space.make(DType::kFloat32, {1, 1});
    subject.backend->dot(
        {Expression::reading(left), Expression::reading(right), Expression::writing(output)});
    EXPECT_EQ(space.get(output), Bits{0}) << subject.name;
  }
}

// The same two terms, as the only tiny ones of a tall matrix. They must be noticed wherever they
// are.
TEST(Dot, TinyFactorsInOneRow) {
  expect_reference_bits(config().cases, [](Case& c) {
    const int64_t rows = c.between(13, config().small ? 30 : 220);
    const int64_t depth = 2 * c.between(1, config().small ? 20 : 150);
    const int64_t columns = c.between(1, 40);
    const int64_t row = c.between(0, rows - 1);
    const int64_t term = c.one_in(3) ? depth - 2 : 2 * c.between(0, depth / 2 - 1);
    const uint64_t base = uint64_t{127 - 40} << 23U;
    Bits left = c.moderate(DType::kFloat32, rows * depth);
    std::fill_n(&left[row * depth], depth, 0);
    left[row * depth + term] = base | 0x80000002;
    left[row * depth + term + 1] = base | 1;
    Bits right = c.moderate(DType::kFloat32, depth * columns);
    std::fill_n(&right[term * columns], columns, base);
    std::fill_n(&right[(term + 1) * columns], columns, base | 1);
    c.backend().dot({Expression::reading(c.dense(DType::kFloat32, {rows, depth}, left)),
                     Expression::reading(c.dense(DType::kFloat32, {depth, columns}, right)),
                     Expression::writing(c.dense_output(DType::kFloat32, {rows, columns}))});
  });
}

}  // namespace
}  // namespace samebits::conformance

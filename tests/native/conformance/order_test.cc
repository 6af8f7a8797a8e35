// Scatter, sort and scan against the reference back end. The contract fixes the order in which each
// takes its elements.

#include <gtest/gtest.h>

#include "conformance/harness.h"

namespace samebits::conformance {
namespace {

using enum Function;

Bits integers(Case& c, int64_t count, int64_t low, int64_t high) {
  Bits values(count);
  for (uint64_t& value : values) value = c.between(low, high);
  return values;
}

// An output that starts out holding random values, for a primitive that works in place.
View in_place(Case& c, DType dtype, const Dims& shape) {
  const int64_t count = element_count(shape);
  View view = c.dense_output(dtype, shape);
  c.backend().copy(
      c.dense(dtype, shape,
              c.one_in(3) ? c.anything(dtype, count) : c.moderate(dtype, count, -1, 0)),
      view);
  return view;
}

TEST(Scatter, RepeatedAndStrayIndices) {
  expect_reference_bits(config().cases, [](Case& c) {
    const DType dtype = c.any_dtype();
    std::optional<Function> function =
        c.pick(std::array{kAdd, kAdd, kSubtract, kMultiply, kDivide, kMaximum, kMinimum});
    if (dtype == DType::kBool || c.one_in(4)) function.reset();
    const Dims shape = {c.between(0, 12), c.pick(Dims{0, 1, 1, 5, config().small ? 9 : 1300})};
    const int64_t count = c.between(0, config().small ? 70 : 400);
    const View target = in_place(c, dtype, shape);
    const View indices = c.dense(DType::kInt64, {count}, integers(c, count, -1, shape[0]));
    const View updates = c.input(dtype, {count, shape[1]},
                                 [&](int64_t size) { return c.moderate(dtype, size, -1, 0); });
    c.backend().scatter({function, target, indices, updates});
  });
}

// A GPU takes the sorted updates in stretches of 32 to 256, which one slot's updates here outlast.
TEST(Scatter, ManyUpdatesOfFewSlots) {
  expect_reference_bits(1, [](Case& c) {
    for (const int64_t width : {1, 5, 33}) {
      const int64_t count = width == 33 ? 150 : 900;
      const View target = in_place(c, DType::kFloat32, {3, width});
      Bits slots = integers(c, count, -1, 6);
      for (uint64_t& slot : slots) slot = slot == 4 || slot == 5 || slot == 6 ? 1 : slot;
      c.backend().scatter(
          {kAdd, target, c.dense(DType::kInt64, {count}, slots),
           c.dense(DType::kFloat32, {count, width}, c.moderate(DType::kFloat32, count * width))});
    }
  });
}

// The CPU gives each thread a share of these updates.
TEST(Scatter, HistogramsOfIntegers) {
  expect_reference_bits(config().cases / 10 + 1, [](Case& c) {
    const DType dtype = c.pick(std::array{DType::kInt32, DType::kInt64, DType::kUint64});
    const Function function = c.pick(std::array{kAdd, kAdd, kMaximum, kMinimum});
    const int64_t width = c.between(1, 2);
    const int64_t count = config().small ? 300 : c.between(70000, 110000);
    const View target = in_place(c, dtype, {40, width});
    const View indices = c.dense(DType::kInt64, {count}, integers(c, count, -1, 37));
    c.backend().scatter({function, target, indices, c.input(dtype, {count, width})});
  });
}

// A GPU sorts 2048 keys at a time. It then merges those, or selects among them if few are wanted.
TEST(Sort, LongRowsAndManyShortOnes) {
  expect_reference_bits(1, [](Case& c) {
    const int64_t count = config().small ? 2100 : 11000;
    for (const Dims& sizes : {Dims{config().small ? 1 : 2, count, count},
                              {1, count, 60},
                              {config().small ? 0 : 2, count, 512},
                              {config().small ? 0 : 2, count, 513},
                              {70, 10, 3}}) {
      Bits keys = integers(c, sizes[0] * sizes[1], -200, 200);
      for (uint64_t& key : keys) key = key % 16 == 0 ? INT32_MAX : key;
      c.backend().sort({c.dense(DType::kInt32, {sizes[0], sizes[1]}, keys),
                        c.dense_output(DType::kInt64, {sizes[0], sizes[2]})});
    }
  });
}

TEST(Sort, TiesKeepTheirOrder) {
  expect_reference_bits(config().cases, [](Case& c) {
    const DType dtype = c.one_in(2) ? DType::kInt32 : DType::kInt64;
    const int64_t count = c.one_in(2) ? c.pick(Dims{1, 32, 64, 128}) + c.between(-1, 1)
                                      : c.between(0, config().small ? 150 : 5000);
    const int64_t rows = c.between(0, 4);
    const View keys =
        c.dense(dtype, {rows, count},
                c.one_in(2) ? c.anything(dtype, rows * count) : integers(c, rows * count, -3, 3));
    const int64_t kept = c.one_in(2) ? count : c.between(0, count / c.pick(Dims{1, 20}));
    c.backend().sort({keys, c.dense_output(DType::kInt64, {rows, kept})});
  });
}

TEST(Scan, ManyLinesOfFewColumnsOrFewOfMany) {
  expect_reference_bits(1, [](Case& c) {
    for (const Dims& shape : {Dims{70, 10, 1}, {30, 70, 3}, {3, 300, 7}, {1, 50, 72}})
      c.backend().scan({kAdd, in_place(c, DType::kFloat32, shape), 256});
  });
}

TEST(Scan, ManyChunksOfOneColumn) {
  expect_reference_bits(1, [](Case& c) {
    for (const Dims& shape : {Dims{2, 250, 1}, {5, 70, 1}})
      c.backend().scan({kAdd, in_place(c, DType::kFloat32, shape), 7});
  });
}

TEST(Scan, CountsAroundTheChunk) {
  expect_reference_bits(config().cases, [](Case& c) {
    const DType dtype = compute_type(
        c.one_in(2) ? c.float_dtype()
                    : c.pick(std::array{DType::kInt32, DType::kInt64, DType::kUint64}));
    const Function function = c.pick(std::array{kAdd, kAdd, kMultiply, kMaximum, kMinimum});
    const Dims shape = {c.between(0, 3), c.pick(Dims{1, 9, 256, 512}) + c.between(-1, 1),
                        c.pick(Dims{1, 1, 3, config().small ? 2 : 300})};
    const int64_t chunk = c.pick(Dims{256, 256, 7, 1000});
    c.backend().scan({function, in_place(c, dtype, shape), chunk});
  });
}

}  // namespace
}  // namespace samebits::conformance

// The reduce primitive against the reference back end, over random axes, chunks and windows.

#include <gtest/gtest.h>

#include "conformance/harness.h"

namespace samebits::conformance {
namespace {

// An input of any values, or of values small enough to be flushed, or of ordinary values whose
// result depends on the order of the terms.
View terms(Case& c, DType dtype, const Dims& shape, Function function) {
  const int64_t kind = c.between(0, 3);
  return c.input(dtype, shape, [&](int64_t count) {
    if (kind == 0) return c.anything(dtype, count);
    if (kind == 1) return c.moderate(dtype, count, -127, -122);
    return function == Function::kMultiply ? c.moderate(dtype, count, -1, 0)
                                           : c.moderate(dtype, count);
  });
}

Function any_reduction(Case& c, DType dtype) {
  const std::array all = {Function::kMaximum, Function::kMinimum, Function::kMultiply,
                          Function::kAdd,     Function::kAdd,     Function::kAdd};
  return all[c.between(0, dtype == DType::kBool ? 1 : 5)];
}

void reduce_over(Case& c, const Dims& shape, const Dims& axes) {
  const DType dtype = c.any_dtype();
  const Function function = any_reduction(c, dtype);
  c.note(info(function).name, " over ", axes);
  Expression input(shape);
  const Value term =
      random_formula(c, {input.load(terms(c, dtype, shape, function))}, c.one_in(4) ? 2 : 0, dtype);
  input.yield(term);
  if (c.one_in(4)) input.store(c.output(dtype, shape), random_formula(c, {term}, 1, dtype));
  Expression output(collapse_axes(shape, axes));
  const Value result = random_formula(c, {output.result(dtype)}, c.one_in(4) ? 2 : 0, dtype);
  output.store(c.output(dtype, output.shape()), result);
  c.backend().reduce({function, axes, input, output});
}

TEST(Reduce, RandomAxesOfRandomLayouts) {
  expect_reference_bits(config().cases, [](Case& c) {
    const Dims shape = c.any_shape(4, c.one_in(10) ? 400000 : 12000);
    Dims axes;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (c.one_in(2)) axes.push_back(axis);
    }
    reduce_over(c, shape, axes);
  });
}

TEST(Reduce, CountsAroundTheLanesAndTheChunk) {
  expect_reference_bits(config().cases / 2 + 1, [](Case& c) {
    const int64_t count = c.pick(Dims{32, 64, 512, 4096, 8192}) + c.between(-1, 1);
    const int64_t others = c.pick(config().small || count > 1000 ? Dims{1, 3} : Dims{1, 33, 129});
    const int axis = static_cast<int>(c.between(0, 1));
    reduce_over(c, axis == 0 ? Dims{count, others} : Dims{others, count}, {axis});
  });
}

// A GPU shares the lanes among work-items in another way for each of these.
TEST(Reduce, RowsAndColumnsOfEachLength) {
  struct Sum {
    Dims shape;
    int axis;
  };
  expect_reference_bits(1, [](Case& c) {
    for (const auto& [shape, axis] : {Sum{{3, 4100}, 0},
                                      {{13, 70}, 0},
                                      {{150, 10}, 0},
                                      {{150, 16}, 0},
                                      {{70, 3}, 1},
                                      {{19, 10}, 1},
                                      {{35, 40}, 1},
                                      {{9, 70}, 1},
                                      {{2, 9000}, 1}}) {
      const Bits bits = c.moderate(DType::kFloat32, element_count(shape));
      const View sums = c.dense_output(DType::kFloat32, collapse_axes(shape, {axis}));
      c.backend().reduce({Function::kAdd,
                          {axis},
                          Expression::reading(c.dense(DType::kFloat32, shape, bits)),
                          Expression::writing(sums)});
    }
  });
}

// One work-group of a GPU finishes a row of up to 32 chunks.
TEST(Reduce, RowsOfSeveralChunks) {
  expect_reference_bits(config().cases / 8 + 1, [](Case& c) {
    const int64_t chunks = c.pick(config().small ? Dims{2, 3} : Dims{3, 8, 9, 16, 17, 32, 33});
    reduce_over(c, {c.between(1, 3), 4096 * chunks - c.pick(Dims{0, 8, 4095})}, {1});
  });
}

TEST(Reduce, ChunksOfChunks) {
  // The sum has three levels of chunks, or only two with --small.
  const int64_t rows = config().small ? 3 : 4099;
  expect_reference_bits(1, [&](Case& c) {
    const View row = c.dense(DType::kFloat32, {4097}, c.moderate(DType::kFloat32, 4097));
    c.backend().reduce({Function::kAdd,
                        {0, 1},
                        Expression::reading(row.broadcast_to({rows, 4097})),
                        Expression::writing(c.dense_output(DType::kFloat32, {1, 1}))});
  });
}

TEST(Reduce, AnyAndAllOfLongRowsThatOneTermDecides) {
  expect_reference_bits(config().cases / 8 + 1, [](Case& c) {
    const bool is_any = c.one_in(2);
    const Dims shape = {6, c.pick(Dims{600, 4200})};
    Bits flags(element_count(shape), is_any ? 0 : 1);
    const Dims places = {0, 31, 32, 544, shape[1] - 1};
    for (int row = 0; row < places.size(); ++row) flags[row * shape[1] + places[row]] ^= 1U;
    c.backend().reduce({is_any ? Function::kMaximum : Function::kMinimum,
                        {1},
                        Expression::reading(c.dense(DType::kBool, shape, flags)),
                        Expression::writing(c.dense_output(DType::kBool, {shape[0], 1}))});
  });
}

// Bytes minus a zero point, as int16. Now and then they span one value more than a byte has.
View centred_bytes(Case& c, const Dims& shape) {
  const int64_t lowest = c.between(-255, 0);
  const int64_t highest = lowest + (c.one_in(4) ? 256 : 255);
  Bits values(element_count(shape));
  for (uint64_t& value : values) {
    const int64_t level = c.one_in(4) ? c.pick(Dims{lowest, highest}) : c.between(lowest, highest);
    value = static_cast<uint16_t>(level);
  }
  return c.dense(DType::kInt16, shape, values);
}

TEST(Reduce, ProductsOfMatricesOfBytes) {
  expect_reference_bits(config().cases, [](Case& c) {
    const bool is_wide = !config().small && c.one_in(4);
    const int64_t batches = c.between(1, 2);
    const int64_t rows = c.pick(Dims{1, 2, 3, 4, 9, 19, is_wide ? 17 : 201});
    const int64_t depth =
        is_wide ? c.between(1, 12) : c.pick(Dims{1, 7, 32, 75, rows > 19 ? 3 : 601});
    const int64_t columns = is_wide ? c.pick(Dims{600, 9000}) : c.between(1, 70);
    const auto type = [&] { return c.one_in(2) ? DType::kInt8 : DType::kUint8; };
    const DType right_type = type();
    const Bits bits = c.anything(right_type, batches * depth * columns);
    const View right = c.one_in(2)
                           ? c.dense(right_type, {batches, columns, depth}, bits).transposed()
                           : c.dense(right_type, {batches, depth, columns}, bits);
    Expression terms({batches, rows, depth, columns});
    const Dims shape = {batches, rows, depth};
    const View left = c.one_in(3) ? centred_bytes(c, shape)
                                  : c.input(c.one_in(3) ? DType::kInt16 : type(), shape);
    const Value factor = terms.load(left.expanded(3));
    terms.yield(factor * terms.load(right.expanded(1)));
    const View sums = c.output(DType::kInt32, {batches, rows, 1, columns});
    c.backend().reduce({Function::kAdd, {2}, terms, Expression::writing(sums)});
  });
}

TEST(Reduce, PaddedWindows) {
  expect_reference_bits(config().cases / 2 + 1, [](Case& c) {
    const DType dtype = c.float_dtype();
    const Function function = any_reduction(c, dtype);
    const Dims image = {c.between(1, 2), c.between(1, 9), c.between(1, 9), c.pick(Dims{1, 3, 20})};
    View view = terms(c, dtype, image, function);
    SmallVector<Window, 3> windows;
    for (const int axis : {1, 2}) {
      const Window window{axis,       3 + axis, c.between(1, 3), c.between(1, 2), c.between(0, 3),
                          image[axis]};
      const int64_t step = view.strides[axis];
      view.offset -= window.padding * step;
      view.shape[axis] = c.between(1, 6);
      view.strides[axis] = step * window.stride;
      view.shape.push_back(c.between(1, 7));
      view.strides.push_back(step * window.dilation);
      windows.push_back(window);
    }
    const View output = c.output(dtype, collapse_axes(view.shape, {4, 5}));
    c.backend().reduce(
        {function, {4, 5}, Expression::reading(view), Expression::writing(output), windows});
  });
}

}  // namespace
}  // namespace samebits::conformance

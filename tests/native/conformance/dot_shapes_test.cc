// Dots of the shapes for which some back end has a special path. How a GPU splits the summed axis
// depends on its compute units, so each test has shapes both above and below what fills a small
// device.

#include <gtest/gtest.h>

#include <cmath>
#include <utility>

#include "conformance/harness.h"

namespace samebits::conformance {
namespace {

struct Product {
  int64_t batches;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  bool transpose_left = false;
  bool transpose_right = false;
};

// An input with factors of either sign and many sizes, so that summing in another order would give
// other bits. `tiny` factors make sums that cancel to around the smallest normal number.
Expression matrices(Case& c, Dims shape, bool transposed, bool tiny) {
  if (transposed) std::swap(shape[1], shape[2]);
  const int64_t count = element_count(shape);
  const View view = c.dense(
      DType::kFloat32, shape,
      tiny ? c.moderate(DType::kFloat32, count, -66, -62) : c.moderate(DType::kFloat32, count));
  return Expression::reading(transposed ? view.transposed() : view);
}

void store_result(Case& c, Expression& output) {
  output.store(c.dense_output(DType::kFloat32, output.shape()), output.result(DType::kFloat32));
}

// Makes `output` add a bias and apply an activation. It also increments a counter in place, which
// exposes an element that is visited twice or never.
void store_fused_layer(Case& c, Expression& output) {
  const Dims& shape = output.shape();
  const View bias =
      c.dense(DType::kFloat32, {shape.back()}, c.moderate(DType::kFloat32, shape.back()));
  const Value x = output.result(DType::kFloat32) + output.load(bias);
  const Value activation = x * unary<Function::kSigmoid>(x) + unary<Function::kTanh>(x * 0.125F);
  const View visits = c.dense_output(DType::kInt32, shape);
  output.store(c.dense_output(DType::kFloat32, shape), x);
  output.store(c.dense_output(DType::kFloat16, shape), activation);
  output.store(visits, output.load(visits) + 1);
}

// With --small only the first of `products` is run, since each one makes a GPU compile a program.
void check_products(std::initializer_list<Product> products,
                    void (*finish)(Case&, Expression&) = store_result) {
  for (const Product& p : products) {
    for (const bool tiny : {false, true}) {
      expect_reference_bits(1, [&](Case& c) {
        c.note(Dims{p.batches, p.rows, p.depth, p.columns}, tiny ? ", tiny" : "");
        const Expression left = matrices(c, {p.batches, p.rows, p.depth}, p.transpose_left, tiny);
        const Expression right =
            matrices(c, {p.batches, p.depth, p.columns}, p.transpose_right, tiny);
        Expression output({p.batches, p.rows, p.columns});
        finish(c, output);
        c.backend().dot({left, right, output});
      });
    }
    if (config().small) return;
  }
}

TEST(DotShapes, ManyTinyProducts) {
  check_products({{130, 1, 16, 1}, {300, 4, 4, 1}, {40, 3, 3, 3, true, true}}, store_fused_layer);
}

TEST(DotShapes, AFewRowsTimesAWideMatrixOfSixteenBits) {
  for (const bool is_transposed : {false, true}) {
    expect_reference_bits(1, [&](Case& c) {
      const int64_t depth = config().small ? 9 : 520;
      const DType type = is_transposed ? DType::kBfloat16 : DType::kFloat16;
      const auto matrix = [&](const Dims& shape) {
        return c.dense(type, shape, c.moderate(type, element_count(shape)));
      };
      const View rows = matrix({is_transposed ? 1 : 2, depth});
      const View wide = is_transposed ? matrix({500, depth}).transposed() : matrix({depth, 500});
      Expression output({rows.shape[0], 500});
      store_fused_layer(c, output);
      c.backend().dot({Expression::reading(rows), Expression::reading(wide), output});
    });
  }
}

// The bfloat16 factors are tiny in some cases, and so is the row beside a float16 matrix.
TEST(DotShapes, OneRowTimesAMatrixOfSixteenBits) {
  expect_reference_bits(config().cases / 2 + 1, [](Case& c) {
    const DType type = c.one_in(2) ? DType::kBfloat16 : DType::kFloat16;
    const int64_t depth = config().small ? 9 : c.pick(Dims{3, 64, 277, 4100});
    const int64_t columns = depth < 100 ? c.pick(Dims{5, 64, 2100}) : c.between(2, 70);
    const int64_t batches = c.between(1, 2);
    const bool is_tiny = c.one_in(3);
    const int row_exponent = is_tiny ? (type == DType::kFloat16 ? -108 : -64) : 0;
    const int exponent = is_tiny ? (type == DType::kFloat16 ? -14 : -64) : 0;
    const View row =
        c.dense(DType::kFloat32, {batches, 1, depth},
                c.moderate(DType::kFloat32, batches * depth, row_exponent - 4, row_exponent + 2));
    const int64_t count = batches * depth * columns;
    const Bits bits =
        depth < 4 ? c.anything(type, count) : c.moderate(type, count, exponent, exponent + 2);
    const View matrix = c.one_in(2) ? c.dense(type, {batches, columns, depth}, bits).transposed()
                                    : c.dense(type, {batches, depth, columns}, bits);
    Expression output({batches, 1, columns});
    store_result(c, output);
    c.backend().dot({Expression::reading(row), Expression::reading(matrix), output});
  });
}

// The widths are those of the panels of NEON, AVX2 and AVX-512.
TEST(DotShapes, AMatrixInPanelsWithAPromisedLeastMagnitude) {
  expect_reference_bits(config().cases, [](Case& c) {
    const int64_t rows = c.pick(Dims{1, 5, 11, config().small ? 13 : 110});
    const int64_t depth = c.pick(Dims{3, 256, 300});
    const int64_t panels = c.between(2, 3);
    const int lowest = c.one_in(2) ? -66 : -8;
    const bool has_zeros = c.one_in(2);
    Bits factors = c.moderate(DType::kFloat32, rows * depth, lowest, lowest + 4);
    for (int64_t i = 0; has_zeros && i < rows * depth; ++i) factors[i] *= i % depth % 3 / 2;
    const Expression left = Expression::reading(c.dense(DType::kFloat32, {rows, depth}, factors));
    for (const int64_t width : {12, 16, 32}) {
      const View right =
          c.dense(DType::kFloat32, {panels, depth, width},
                  c.moderate(DType::kFloat32, panels * depth * width, lowest, lowest + 4));
      Expression output({rows, panels, width});
      store_result(c, output);
      c.backend().dot({left,
                       Expression::reading(right.moved(0, 1)),
                       output,
                       1,
                       1,
                       2,
                       has_zeros,
                       {},
                       std::ldexp(1.0F, lowest)});
    }
  });
}

TEST(DotShapes, FewRows) {
  check_products({{1, 1, 70, 131},
                  {1, 1, 600, 70},
                  {1, 1, 300, 2100},
                  {1, 1, 270, 131, false, true},
                  {2, 7, 37, 67, true, false}});
}

TEST(DotShapes, FewColumns) {
  check_products({{1, 131, 70, 1},
                  {1, 70, 600, 1},
                  {1, 2100, 300, 1},
                  {1, 131, 270, 1, true, false},
                  {2, 67, 37, 7, false, true}});
}

TEST(DotShapes, ManyRowsAndOneOrTwoPanelsOfColumns) {
  check_products({{1, 31, 67, 5}, {1, 70, 301, 16}, {1, 29, 513, 30}, {1, 40, 256, 60}});
}

TEST(DotShapes, TransposedAcrossSeveralTiles) { check_products({{1, 150, 35, 140, true, true}}); }

TEST(DotShapes, DeepWithFewOutputs) {
  check_products({{2, 2, 4400, 3},
                  {1, 1, 8500, 1},
                  {10, 3, 4200, 5},
                  {1, 5, 257, 4},
                  {1, 5, 4096, 4},
                  {1, 5, 4097, 4},
                  {2, 5, 4400, 4},
                  {1, 5, 33000, 4}});
}

TEST(DotShapes, DeepWithManyOutputs) {
  if (config().small) GTEST_SKIP() << "too large for an emulator";
  check_products({{8, 5, 4200, 4}, {20, 3, 4200, 5}});
}

TEST(DotShapes, AFusedOutputRunsOnceForEachElement) {
  check_products({{1, 37, 5, 35}, {1, 133, 5, 131}, {1, 1, 20, 131}, {1, 5, 600, 4}, {3, 2, 20, 3}},
                 store_fused_layer);
}

}  // namespace
}  // namespace samebits::conformance

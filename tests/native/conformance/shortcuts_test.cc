// The ops that take a shortcut on the CPU, against their compositions on the reference back end.

#include <gtest/gtest.h>

#include "conformance/harness.h"
#include "ops/cholesky.h"
#include "ops/complex/formulas.h"
#include "ops/complex/transform.h"
#include "ops/crops.h"
#include "ops/layers/integer_layers.h"
#include "ops/lu.h"
#include "ops/ordering.h"
#include "ops/pooling.h"
#include "ops/qr.h"
#include "ops/quantisation.h"
#include "ops/reductions.h"
#include "ops/resizing.h"
#include "ops/softmax.h"
#include "ops/triangular.h"

namespace samebits::conformance {
namespace {

// The compositions have pins of their own on a GPU, where these cases would only cost compiling.
void expect_shortcut_bits(const Work& work) {
  const auto& subjects = config().subjects;
  const auto has_some = [](const Subject& each) { return each.backend->shortcuts() != nullptr; };
  if (std::any_of(subjects.begin(), subjects.end(), has_some))
    expect_reference_bits(config().cases, work);
}

DType wide_float(Case& c) { return c.one_in(3) ? DType::kFloat64 : DType::kFloat32; }

// Values of any kind, or ones whose products are at the edge of being flushed, or ordinary ones.
Bits hard_values(Case& c, DType type, int64_t count) {
  const int lowest = type == DType::kFloat32 ? -126 : -1022;
  const int64_t kind = c.between(0, 5);
  if (kind == 0) return c.anything(type, count);
  if (kind > 2) return c.moderate(type, count);
  Bits values = c.moderate(type, count, lowest, lowest + 2);
  // Powers of two make results of exactly the smallest normal number likely.
  const auto fraction = static_cast<unsigned>(fraction_bits(type));
  for (uint64_t& value : values) value = kind == 1 ? value >> fraction << fraction : value;
  return values;
}

View hard_tensor(Case& c, DType type, const Dims& shape) {
  c.note(type, shape);
  return c.dense(type, shape, hard_values(c, type, element_count(shape)));
}

TEST(Shortcuts, FourierTransforms) {
  expect_shortcut_bits([](Case& c) {
    using Transform = ops::complex::Transform;
    const DType type = wide_float(c);
    const bool is_long = !config().small && c.one_in(25);
    const int64_t length =
        is_long ? c.pick(Dims{8320, 16384})
                : (c.one_in(3) ? c.between(1, 140) : c.pick(Dims{2, 64, 135, 224, 256, 400, 512}));
    const auto kind = static_cast<Transform::Kind>(c.between(0, 2));
    const bool is_from_real = kind == Transform::Kind::kFromReal;
    const int64_t outer = is_long ? 1 : c.between(1, 2);
    const int64_t inner = !is_long && length < 100 && c.one_in(3) ? c.between(2, 20) : 1;
    const View input = c.input(type, {outer, inner, length, is_from_real ? 1 : 2},
                               [&](int64_t count) { return hard_values(c, type, count); });
    const View output = c.output(type, {outer, inner, is_from_real ? length / 2 + 1 : length,
                                        !is_from_real && c.one_in(4) ? 1 : 2});
    Transform(c.backend(), type, length, kind).run(c.backend(), input, output);
  });
}

TEST(Shortcuts, FourierTransformsOfColumns) {
  expect_shortcut_bits([](Case& c) {
    using Transform = ops::complex::Transform;
    const DType type = wide_float(c);
    const Dims shape = {c.between(1, 2), c.between(1, 40), c.between(1, 36), 2};
    const View input = hard_tensor(c, type, shape).moved(1, 2);
    const View output = c.dense_output(type, shape).moved(1, 2);
    Transform(c.backend(), type, shape[1], static_cast<Transform::Kind>(c.between(0, 1)))
        .run(c.backend(), input, output);
  });
}

TEST(Shortcuts, ComplexProducts) {
  expect_shortcut_bits([](Case& c) {
    const DType type = wide_float(c);
    const Dims shape = {c.between(0, 90), 2};
    const auto as_complex = [&](const View& pairs) {
      return View::row_major(type == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128,
                             pairs.address(), {shape[0]});
    };
    const std::array inputs = {as_complex(hard_tensor(c, type, shape)),
                               as_complex(hard_tensor(c, type, shape))};
    ops::complex::apply_formula(c.backend(), ops::complex::multiply, inputs,
                                as_complex(c.dense_output(type, shape)));
  });
}

TEST(Shortcuts, ProductsWithPackedWeights) {
  expect_shortcut_bits([](Case& c) {
    constexpr DType kFloat = DType::kFloat32;
    const int bits = 2 << c.between(0, 2);
    const Dims blocks = {c.between(1, 70), c.between(1, 3)};
    const int64_t block_bytes = c.pick(Dims{8, 16, 64});
    const int64_t depth = blocks[1] * block_bytes * 8 / bits - c.between(0, 3);
    const int64_t rows = c.pick(Dims{1, 3, 9});
    const auto bytes = [&](const Dims& shape) {
      return c.dense(DType::kUint8, shape, c.anything(DType::kUint8, element_count(shape)));
    };
    const View scales = c.one_in(4)
                            ? hard_tensor(c, kFloat, blocks)
                            : c.dense(kFloat, blocks, c.moderate(kFloat, element_count(blocks)));
    const ops::PackedWeights weights{bytes({blocks[0], blocks[1], block_bytes}), scales,
                                     bytes(blocks), bits};
    const View left = hard_tensor(c, kFloat, {rows, depth});
    ops::Scratch scratch(c.backend());
    weights.multiply(scratch, left, c.dense_output(kFloat, {rows, blocks[0]}));
  });
}

Dims square_stack(Case& c) {
  const int64_t size = c.between(1, config().small ? 20 : 50);
  return {c.between(1, 3), size, size};
}

TEST(Shortcuts, Determinants) {
  expect_shortcut_bits([](Case& c) {
    const DType type = wide_float(c);
    const Dims shape = square_stack(c);
    const View sign = c.dense_output(type, {shape[0]});
    ops::log_determinant(c.backend(), hard_tensor(c, type, shape), sign,
                         c.dense_output(type, {shape[0]}));
  });
}

TEST(Shortcuts, LuFactors) {
  expect_shortcut_bits([](Case& c) {
    const DType type = wide_float(c);
    const Dims shape = square_stack(c);
    const View matrix = c.dense(type, shape, c.moderate(type, element_count(shape)));
    const View factors = c.dense_output(type, shape);
    ops::lu(c.backend(), "Lu", matrix, factors, c.dense_output(DType::kInt32, shape.part(0, 2)));
  });
}

TEST(Shortcuts, TriangularSolves) {
  expect_shortcut_bits([](Case& c) {
    const DType type = wide_float(c);
    const Dims shape = square_stack(c);
    const View matrix = hard_tensor(c, type, shape);
    const View right = hard_tensor(c, type, {shape[0], shape[1], c.between(1, 45)});
    const auto triangle = static_cast<Triangle>(c.between(0, 2));
    const bool transposes = c.one_in(2);
    ops::solve_triangular(c.backend(), triangle, transposes ? matrix.transposed() : matrix, right,
                          c.dense_output(type, right.shape));
  });
}

TEST(Shortcuts, CholeskyFactors) {
  expect_shortcut_bits([](Case& c) {
    const DType type = wide_float(c);
    const Dims shape = square_stack(c);
    Bits values = hard_values(c, type, element_count(shape));
    // A large diagonal makes the matrices positive definite.
    for (int64_t row = 0; row < shape[0] * shape[1]; ++row)
      values[row * shape[1] + row % shape[1]] = scalar_of(type, c.between(900, 999));
    const View matrix = c.dense(type, shape, values);
    ops::cholesky(c.backend(), matrix, c.dense_output(type, shape));
  });
}

TEST(Shortcuts, CropsAndTheirGradient) {
  expect_shortcut_bits([](Case& c) {
    constexpr DType kType = DType::kFloat32;
    const Dims images = {2, c.between(1, 6), c.between(1, 6), c.between(1, 70)};
    std::vector<int64_t> owners(c.between(1, 4));
    for (int64_t& owner : owners) owner = c.between(0, 1);
    Bits sides(4 * owners.size());
    for (uint64_t& side : sides) side = scalar_of(kType, static_cast<double>(c.between(-1, 9)) / 8);
    const View boxes = c.dense(kType, {std::ssize(owners), 4}, sides);
    const ops::Crops crops(c.backend(), boxes, owners, images, {c.between(1, 4), c.between(1, 4)},
                           true);
    const View pixels = hard_tensor(c, kType, images);
    crops.cut(pixels, 2.5F, c.dense_output(kType, crops.shape()));
    const View gradient = hard_tensor(c, kType, crops.shape());
    crops.image_gradient(gradient, c.dense_output(kType, images));
  });
}

TEST(Shortcuts, Resizing) {
  expect_shortcut_bits([](Case& c) {
    const DType type = c.any_dtype();
    const int64_t channels = c.one_in(3) ? c.between(1, 45) : c.between(1, 4);
    // A tall image with long rows is widened in several blocks and strips.
    const int64_t scale = channels > 40 ? 8 : 1;
    const Dims from = {c.between(1, 2), scale * c.between(1, 9), scale * c.between(1, 12),
                       channels};
    const Dims to = {from[0], scale * c.between(1, 9), c.between(1, 12), channels};
    const View images = type == DType::kFloat32
                            ? hard_tensor(c, type, from)
                            : c.dense(type, from, c.anything(type, element_count(from)));
    const ops::Resize down{from[1], to[1], c.one_in(2), false};
    const ops::Resize across{from[2], to[2], false, c.one_in(2)};
    c.note(type, from, to);
    ops::resize_bilinear(c.backend(), images, down, across, c.dense_output(DType::kFloat32, to));
    ops::resample(c.backend(), images, 1, {ops::cubic_weights(down), ops::area_weights(across)},
                  c.dense_output(DType::kFloat32, to));
  });
}

TEST(Shortcuts, PositionsOfExtremes) {
  expect_shortcut_bits([](Case& c) {
    const Dims shape = {c.between(1, 3), c.between(kShortestSearchedRow, c.one_in(2) ? 70 : 1100)};
    // A few values, repeated at random, give ties of every kind.
    const Bits few = c.anything(DType::kFloat32, c.between(1, c.one_in(2) ? 4 : 500));
    Bits values(element_count(shape));
    for (uint64_t& value : values) value = c.pick(few);
    const View rows = c.dense(DType::kFloat32, shape, values);
    ops::arg_extreme(c.backend(), Function::kMaximum, rows, 1,
                     c.dense_output(DType::kInt64, {shape[0], 1}));
    ops::arg_extreme(c.backend(), Function::kMinimum, rows, 1,
                     c.dense_output(DType::kInt32, {shape[0], 1}));
  });
}

TEST(Shortcuts, TargetsAmongTheLargest) {
  expect_shortcut_bits([](Case& c) {
    const Dims shape = {c.between(1, 9), c.between(kShortestSearchedRow, 70)};
    Bits targets(shape[0]);
    for (uint64_t& target : targets) target = c.between(-1, shape[1]);
    const View predictions = hard_tensor(c, DType::kFloat32, shape);
    const View places = c.dense(DType::kInt64, {shape[0]}, targets);
    const int64_t k = c.between(0, shape[1]);
    ops::in_top_k(c.backend(), predictions, places, k, c.dense_output(DType::kBool, {shape[0]}));
  });
}

TEST(Shortcuts, MaxPooling) {
  expect_shortcut_bits([](Case& c) {
    const int64_t rank = c.between(1, 3);
    const int64_t images = c.between(1, 2);
    ops::WindowGeometry geometry = {ops::WindowAxis{images}};
    for (int axis = 0; axis < rank; ++axis) {
      ops::WindowAxis along{c.between(1, rank == 3 ? 5 : 9), c.between(1, 4), c.between(1, 3)};
      along.before = c.between(0, along.taps - 1);
      const int64_t padded = along.before + along.input + c.between(0, along.taps - 1);
      along.output = std::max<int64_t>(0, padded - along.taps) / along.stride + 1;
      geometry.push_back(along);
    }
    const int64_t channels = c.pick(Dims{8, 13, 16, 35});
    geometry.push_back({channels});
    Dims shape;
    for (const ops::WindowAxis& along : geometry) shape.push_back(along.input);
    const Dims pooled = ops::output_shape_of(geometry);

    // With few values, there are ties, and the peaks that are given are often in their windows.
    const Bits few = c.anything(DType::kFloat32, c.between(1, 12));
    const auto of_few = [&](const Dims& extents) {
      Bits values(element_count(extents));
      for (uint64_t& value : values) value = c.pick(few);
      return c.dense(DType::kFloat32, extents, values);
    };
    const bool has_ties = c.one_in(2);
    const View input = has_ties ? of_few(shape) : hard_tensor(c, DType::kFloat32, shape);
    const View peaks = c.dense_output(DType::kFloat32, pooled);
    ops::max_pool(c.backend(), geometry, input, peaks);
    const View given = has_ties && c.one_in(2) ? of_few(pooled) : peaks;
    const View gradient = hard_tensor(c, DType::kFloat32, pooled);
    ops::max_pool_gradient(c.backend(), geometry, input, given, gradient,
                           c.dense_output(DType::kFloat32, shape));
  });
}

TEST(Shortcuts, Softmax) {
  expect_shortcut_bits([](Case& c) {
    const int64_t classes = c.one_in(8) ? c.pick(Dims{1025, 4096, 4097}) : c.between(1, 130);
    const Dims shape = {c.between(1, classes > 130 ? 3 : 40), classes};
    // Logits that are up to 128 apart give weights and quotients around the smallest normal number.
    const View logits = c.one_in(2)
                            ? hard_tensor(c, DType::kFloat32, shape)
                            : c.dense(DType::kFloat32, shape,
                                      c.moderate(DType::kFloat32, element_count(shape), -2, 5));
    ops::softmax(c.backend(), logits, c.dense_output(DType::kFloat32, shape));
  });
}

TEST(Shortcuts, Reflections) {
  expect_shortcut_bits([](Case& c) {
    const DType type = wide_float(c);
    const Dims shape = {c.between(1, 2), c.between(64, 80), c.one_in(10) ? 40 : c.between(1, 4)};
    const View matrices = hard_tensor(c, type, shape);
    const ops::QrShapes shapes = ops::qr_shapes(shape, false);
    const View q = c.dense_output(type, shapes.q);
    ops::qr(c.backend(), matrices, q, c.dense_output(type, shapes.r));
  });
}

TEST(Shortcuts, FakeQuantisation) {
  expect_shortcut_bits([](Case& c) {
    constexpr DType kType = DType::kFloat32;
    const Dims shape = {c.between(1, 5), c.between(1, 70)};
    const Dims channels = c.one_in(2) ? Dims{} : Dims{shape[1]};
    const View low = hard_tensor(c, kType, channels);
    const ops::ShiftedGrid grid(c.backend(), {low, hard_tensor(c, kType, channels)}, {0, 255});
    const View input = hard_tensor(c, kType, shape);
    const bool divides = c.one_in(2);
    grid.round(input, divides, c.dense_output(kType, shape));
  });
}

}  // namespace
}  // namespace samebits::conformance

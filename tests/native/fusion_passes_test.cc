// Which steps the inlining and merging passes join, and that the joined steps give the right
// values. The expected values are worked out by hand or by plain loops.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "fusion_harness.h"

namespace samebits::fusion::test {
namespace {

// Too many elements for a step to be merged merely because it is small.
constexpr int64_t kLarge = 5000;

// How many times a run of the plan applies `function` to an element.
int64_t applications_of(Function function, const PackedPlan& plan) {
  int64_t count = 0;
  for (const Step& step : plan.unpack_steps()) {
    for (const Expression& e : step.expressions) {
      for (const Node& node : e.nodes()) {
        if (node.kind == NodeKind::kCall && node.function == function)
          count += element_count(e.shape());
      }
    }
  }
  return count;
}

TEST(FusionInlining, AChainOfElementwiseOpsIsOneStepWithNoTemporary) {
  Fused ops;
  const View doubled = ops.map(ops.floats({3}, {1, 2, 3}), [](Value x) { return x * 2; });
  const View sum = ops.add(doubled, ops.floats({3}, {10, 20, 30}));
  const View result = ops.output(ops.map(sum, [](Value x) { return x / 4; }));
  const PackedPlan& plan = ops.fuse();
  EXPECT_EQ(plan.unpack_steps().size(), 1U);
  EXPECT_TRUE(plan.arena_bytes().empty());
  ops.run();
  EXPECT_EQ(ops.read(result), bits_of({3, 6, 9}));
}

TEST(FusionInlining, ADotReadsATransposeInPlace) {
  Fused ops;
  const View x = ops.floats({2, 3}, {1, 2, 3, 4, 5, 6});
  const View product = ops.output(ops.matmul(x, ops.copy(x.transposed())));
  EXPECT_EQ(ops.fuse().unpack_steps().size(), 1U);
  ops.run();
  EXPECT_EQ(ops.read(product), bits_of({14, 32, 32, 77}));
}

TEST(FusionInlining, OnlyATargetThatCompilesComputesInsideTheInputOfADot) {
  for (const bool compiles : {false, true}) {
    Fused ops;
    const View negated = ops.map(ops.floats({2, 2}, {1, 2, 3, 4}), [](Value x) { return -x; });
    const View product = ops.output(ops.matmul(negated, ops.floats({2, 2}, {1, 0, 1, 1})));
    EXPECT_EQ(ops.fuse({.compiles = compiles}).unpack_steps().size(), compiles ? 1U : 2U);
    ops.run();
    EXPECT_EQ(ops.read(product), bits_of({-3, -2, -7, -4}));
  }
}

TEST(FusionInlining, ACostlyValueWithTwoReadersIsComputedOnce) {
  Fused ops;
  const View powers = ops.map(ops.floats({2, 3}, counting(6)), unary<Function::kExp>);
  ops.output(ops.reduce(Function::kAdd, powers, 0));
  ops.output(ops.reduce(Function::kAdd, powers, 1));
  EXPECT_EQ(applications_of(Function::kExp, ops.fuse()), 6);
}

TEST(FusionInlining, AFunctionOfABroadcastIsComputedBeforeTheBroadcast) {
  Fused ops;
  const View rows = ops.copy(ops.floats({3}, {1, 4, 9}).broadcast_to({2, 3}));
  const View roots = ops.output(ops.map(rows, unary<Function::kSquareRoot>));
  EXPECT_EQ(applications_of(Function::kSquareRoot, ops.fuse()), 3);
  ops.run();
  EXPECT_EQ(ops.read(roots), bits_of({1, 2, 3, 1, 2, 3}));
}

TEST(FusionInlining, ACopyIsNotReadThroughOnceItsSourceHasChanged) {
  Fused ops;
  const View source = ops.output(ops.copy(ops.floats({3}, {1, 2, 3})));
  const View saved = ops.copy(source);
  ops.backend().scan({Function::kAdd, source.reshaped({1, 3, 1}), 3});
  const View difference = ops.output(ops.map(source, saved, std::minus<>()));
  ops.fuse();
  ops.run();
  EXPECT_EQ(ops.read(difference), bits_of({0, 1, 3}));
}

TEST(FusionMerging, ABiasAndAnActivationJoinTheirDot) {
  constexpr int64_t kRows = 4, kDepth = 5, kColumns = 3;
  const Floats x = counting(kRows * kDepth, -9);
  const Floats weights = counting(kDepth * kColumns, -4);
  const Floats bias = {0.5F, -100, 7};
  Floats expected;
  for (int64_t row = 0; row < kRows; ++row) {
    for (int64_t column = 0; column < kColumns; ++column) {
      double sum = bias[column];
      for (int64_t k = 0; k < kDepth; ++k)
        sum += double{x[row * kDepth + k]} * weights[k * kColumns + column];
      expected.push_back(static_cast<float>(std::max(0.0, sum)));
    }
  }

  Fused ops;
  const View product =
      ops.matmul(ops.floats({kRows, kDepth}, x), ops.floats({kDepth, kColumns}, weights));
  const View biased = ops.add(product, ops.floats({kColumns}, bias));
  const View layer = ops.output(ops.map(biased, [](Value value) { return maximum(value, 0); }));
  const PackedPlan& plan = ops.fuse();
  ASSERT_EQ(plan.unpack_steps().size(), 1U);
  EXPECT_EQ(plan.unpack_steps()[0].kind, Step::Kind::kDot);
  ops.run();
  EXPECT_EQ(ops.read(layer), bits_of(expected));
}

TEST(FusionMerging, AReductionTakesInTheWorkOnBothSidesOfIt) {
  Fused ops;
  const View x = ops.floats({2, 2}, {3, 4, 5, 12});
  const View squares = ops.output(ops.map(x, x, std::multiplies<>()));
  const View norms =
      ops.output(ops.map(ops.reduce(Function::kAdd, squares, 1), unary<Function::kSquareRoot>));
  EXPECT_EQ(ops.fuse().unpack_steps().size(), 1U);
  ops.run();
  EXPECT_EQ(ops.read(squares), bits_of({9, 16, 25, 144}));
  EXPECT_EQ(ops.read(norms), bits_of({5, 13}));
}

TEST(FusionMerging, ASoftmaxIsThreeStepsAndAgreesWithFloat64) {
  const Floats logits = {1, -2, 0.5F, 3, 30, 31, 29, 28};
  Fused ops;
  const View x = ops.floats({2, 4}, logits);
  const View shifted = ops.map(x, ops.reduce(Function::kMaximum, x, 1), std::minus<>());
  const View powers = ops.map(shifted, unary<Function::kExp>);
  const View softmax =
      ops.output(ops.map(powers, ops.reduce(Function::kAdd, powers, 1), std::divides<>()));
  EXPECT_EQ(ops.fuse().unpack_steps().size(), 3U);
  ops.run();
  const Bits got = ops.read(softmax);
  for (size_t i = 0; i < logits.size(); ++i) {
    double total = 0;
    for (size_t j = 0; j < 4; ++j) total += std::exp(double{logits[i / 4 * 4 + j]});
    const double expected = std::exp(double{logits[i]}) / total;
    EXPECT_NEAR(from_scalar<float>(got[i]), expected, 4e-7 * expected) << i;
  }
}

TEST(FusionMerging, UnrelatedStepsShareAKernelOnlyIfTheyAreSmall) {
  for (const int64_t count : {int64_t{10}, kLarge}) {
    Fused ops;
    for (int i = 0; i < 3; ++i)
      ops.output(ops.map(ops.floats({count}, counting(count)), [](Value x) { return x + 1; }));
    EXPECT_EQ(ops.fuse().unpack_steps().size(), count == kLarge ? 3U : 1U);
  }
}

TEST(FusionMerging, AStepThatReadsOtherPositionsOfAResultWaitsForAllOfIt) {
  Fused ops;
  const View y = ops.output(ops.map(ops.floats({3}, {1, 2, 4}), [](Value x) { return x * 10; }));
  const View sum = ops.output(ops.add(y, y.sliced(0, 2, 3, -1)));
  EXPECT_EQ(ops.fuse().unpack_steps().size(), 2U);
  ops.run();
  EXPECT_EQ(ops.read(sum), bits_of({50, 40, 50}));
}

// In each case, x + 1 does not fit the type, so x + 1 - x is 1 only if the rounding is lost.
TEST(FusionRounding, AValueThatIsNoLongerStoredIsStillRoundedToItsType) {
  const std::pair<DType, uint64_t> float16_2048 = {DType::kFloat16, 0x6800};
  const std::pair<DType, uint64_t> bfloat16_256 = {DType::kBfloat16, 0x4380};
  for (const auto& [dtype, bits] : {float16_2048, bfloat16_256}) {
    Fused ops;
    const View x = ops.input(dtype, {1}, {bits});
    const View next = ops.map(x, [](Value value) { return value + 1; });
    const View difference = ops.output(ops.map(next, x, std::minus<>()));
    EXPECT_TRUE(ops.fuse().arena_bytes().empty());
    ops.run();
    EXPECT_EQ(ops.read(difference), Bits{0}) << dtype;
  }
}

TEST(FusionRounding, TheResultOfADotIsRoundedBeforeTheWorkThatJoinsIt) {
  // In float16, 2048 * 1 + 1 * 1 rounds to 2048.
  Fused ops;
  const View product = ops.matmul(ops.input(DType::kFloat16, {1, 2}, {0x6800, 0x3C00}),
                                  ops.input(DType::kFloat16, {2, 1}, {0x3C00, 0x3C00}));
  const View excess = ops.output(ops.map(product, [](Value x) { return x - 2048; }));
  EXPECT_EQ(ops.fuse().unpack_steps().size(), 1U);
  ops.run();
  EXPECT_EQ(ops.read(excess), Bits{0});
}

TEST(FusionRounding, ANarrowIntegerThatIsNoLongerStoredStillWraps) {
  Fused ops;
  const View next = ops.map(ops.input(DType::kInt8, {1}, {127}), [](Value x) { return x + 1; });
  const View wide = ops.output(ops.map(next, kFloat, [](Value x) { return cast(x, kFloat); }));
  EXPECT_TRUE(ops.fuse().arena_bytes().empty());
  ops.run();
  EXPECT_EQ(ops.read(wide), bits_of({-128}));
}

// Adds twenty inputs one at a time under `limits`, checks the sum, and returns the most buffers
// that any step has.
int most_buffers_in_long_sum(const KernelLimits& limits) {
  Fused ops;
  View sum = ops.floats({2}, {1, -1});
  for (int i = 2; i <= 20; ++i) {
    const auto term = static_cast<float>(i);
    sum = ops.add(sum, ops.floats({2}, {term, -term}));
  }
  ops.output(sum);
  int most = 0;
  for (const Step& step : ops.fuse({.compiles = true, .limits = limits}).unpack_steps())
    most = std::max(most, accesses_of(step).size());
  ops.run();
  EXPECT_EQ(ops.read(sum), bits_of({210, -210}));
  return most;
}

TEST(FusionLimits, NoStepHasMoreBuffersThanTheTargetAllows) {
  EXPECT_EQ(most_buffers_in_long_sum({}), 21);
  EXPECT_EQ(most_buffers_in_long_sum({.most_buffers = 6}), 6);
}

TEST(FusionOfParts, ASumOfPaddedSlicesStoresNoPadding) {
  Fused ops;
  const auto padded = [&](const Floats& values, int64_t first) {
    const View whole = ops.copy(ops.floats({1}, {0}).broadcast_to({2, 3}));
    ops.backend().copy(ops.floats({2, 2}, values), whole.sliced(1, first, 2));
    return whole;
  };
  const View sum = ops.output(ops.add(padded({1, 2, 3, 4}, 0), padded({10, 20, 30, 40}, 1)));
  EXPECT_TRUE(ops.fuse().arena_bytes().empty());
  ops.run();
  EXPECT_EQ(ops.read(sum), bits_of({1, 12, 20, 3, 34, 40}));
}

// Each layer has a product, the sums down its columns, and the largest of those sums.
TEST(FusionOfAlikeReductions, AGpuDoesThoseOfAllLayersInOneStepEach) {
  for (const bool compiles : {false, true}) {
    Fused ops;
    const View largest = ops.make(kFloat, {3, 1});
    int64_t layer = 0;
    for (const float scale : {1.0F, 10.0F, 100.0F}) {
      const View product =
          ops.matmul(ops.floats({3, 1}, {1, 2, 4}), ops.floats({1, 2}, {scale, -1}));
      const View most = ops.reduce(Function::kMaximum, ops.reduce(Function::kAdd, product, 0), 1);
      ops.backend().copy(ops.matmul(most, ops.floats({1, 1}, {1})), largest.sliced(0, layer++, 1));
    }
    ops.output(largest);
    const std::vector<Step>& steps = ops.fuse({.compiles = compiles}).unpack_steps();
    EXPECT_EQ(std::ranges::count(steps, Step::Kind::kReduce, &Step::kind), compiles ? 2 : 6);
    ops.run();
    EXPECT_EQ(ops.read(largest), bits_of({7, 70, 700}));
  }
}

TEST(FusionOfAlikeReductions, OneThatNeedsTheOtherStaysApart) {
  Fused ops;
  View x = ops.running_sum(ops.floats({2, 2}, {1, 1, 1, 1}));
  for (int i = 0; i < 3; ++i)
    x = ops.matmul(ops.reduce(Function::kAdd, x, 1), ops.floats({1, 2}, {1, 2}));
  ops.output(x);
  ops.fuse({.compiles = true});
  ops.run();
  EXPECT_EQ(ops.read(x), bits_of({27, 54, 63, 126}));
}

TEST(FusionLimits, NoStepHasMoreArgumentBytesThanTheTargetAllows) {
  // A kernel takes each buffer as 16 bytes: the buffer itself and an offset into it.
  const int most = most_buffers_in_long_sum({.most_argument_bytes = 256});
  EXPECT_LE(16 * most, 256);
  EXPECT_GT(most, 3) << "nothing was fused";
}

TEST(FusionLimits, AVeryLongChainIsCutIntoAFewSteps) {
  Fused ops;
  View x = ops.floats({2}, {0, 0.5F});
  for (int i = 0; i < 300; ++i) x = ops.map(x, [](Value value) { return value + 1; });
  ops.output(x);
  const size_t steps = ops.fuse().unpack_steps().size();
  EXPECT_GT(steps, 1U);
  EXPECT_LT(steps, 10U);
  ops.run();
  EXPECT_EQ(ops.read(x), bits_of({300, 300.5F}));
}

}  // namespace
}  // namespace samebits::fusion::test

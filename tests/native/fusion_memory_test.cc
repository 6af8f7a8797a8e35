// How a plan orders its steps and lays out its memory: which temporaries share an arena, and which
// outputs may overwrite an input.

#include <gtest/gtest.h>

#include <numeric>

#include "fusion_harness.h"

namespace samebits::fusion::test {
namespace {

int64_t scratch_bytes(const PackedPlan& plan) {
  return std::accumulate(plan.arena_bytes().begin(), plan.arena_bytes().end(), int64_t{0});
}

Value minus_one(Value x) { return x - 1; }

TEST(FusionMemory, AChainOfDotsTakesTurnsInTwoTemporaries) {
  constexpr int64_t kSize = 8;
  Floats twice_identity(kSize * kSize, 0);
  for (int64_t i = 0; i < kSize; ++i) twice_identity[i * kSize + i] = 2;
  Floats expected = counting(kSize * kSize);
  for (float& value : expected) value *= 64;

  Fused ops;
  const View factor = ops.floats({kSize, kSize}, twice_identity);
  View x = ops.floats({kSize, kSize}, counting(kSize * kSize));
  for (int i = 0; i < 6; ++i) x = ops.matmul(x, factor);
  ops.output(x);
  EXPECT_EQ(scratch_bytes(ops.fuse()), 2 * kSize * kSize * size_of(kFloat));
  ops.run();
  EXPECT_EQ(ops.read(x), bits_of(expected));
}

TEST(FusionMemory, EachLargeTemporaryIsUsedUpBeforeTheNextIsMade) {
  constexpr int64_t kCount = 8192;
  Fused ops;
  // In the order of recording, all four arrays would be alive at once.
  std::vector<View> arrays;
  for (const float term : {1.0F, 2.0F, 3.0F, 4.0F})
    arrays.push_back(ops.running_sum(ops.floats({}, {term}).broadcast_to({kCount})));
  std::vector<View> totals;
  totals.reserve(arrays.size());
  for (const View& array : arrays)
    totals.push_back(ops.output(ops.reduce(Function::kMaximum, array, 0)));
  EXPECT_EQ(scratch_bytes(ops.fuse()), kCount * size_of(kFloat));
  ops.run();
  for (size_t i = 0; i < totals.size(); ++i)
    EXPECT_EQ(ops.read(totals[i]), bits_of({static_cast<float>((i + 1) * kCount)}));
}

TEST(FusionMemory, AnElementwiseStepOverwritesATemporaryThatItIsTheLastToRead) {
  constexpr int64_t kCount = 64;
  Fused ops;
  const View ones = ops.floats({kCount}, Floats(kCount, 1));
  const View sums = ops.running_sum(ops.map(ops.running_sum(ones), minus_one));
  const View last = ops.output(ops.reduce(Function::kMaximum, sums, 0));
  EXPECT_EQ(scratch_bytes(ops.fuse()), kCount * size_of(kFloat));
  ops.run();
  EXPECT_EQ(ops.read(last), bits_of({2016}));  // 0 + 1 + ... + 63
}

TEST(FusionMemory, AVariableIsUpdatedInPlace) {
  Fused ops;
  const View variable = ops.floats({3}, {1, 2, 3});
  const View next = ops.update(variable, ops.map(variable, minus_one));
  EXPECT_EQ(ops.fuse().donor_of(buffer_of(next)), buffer_of(variable));
  ops.run();
  ops.run();
  EXPECT_EQ(ops.read(variable), bits_of({-1, 0, 1}));
}

TEST(FusionMemory, AnUpdateInPlaceWaitsForALaterReaderOfTheOldValue) {
  Fused ops;
  const View variable = ops.floats({}, {3});
  const View next = ops.update(variable, ops.map(variable, minus_one));
  // This reader needs a large temporary, so the scheduler would otherwise put it off.
  const View sums = ops.running_sum(variable.broadcast_to({8192}));
  const View total = ops.output(ops.reduce(Function::kMaximum, sums, 0));
  EXPECT_EQ(ops.fuse().donor_of(buffer_of(next)), buffer_of(variable));
  ops.run();
  EXPECT_EQ(ops.read(total), bits_of({3 * 8192}));
  EXPECT_EQ(ops.read(next), bits_of({2}));
}

TEST(FusionMemory, AnUpdateThatMovesElementsIsNotDoneInPlace) {
  Fused ops;
  const View variable = ops.floats({2, 2}, {1, 2, 3, 4});
  const View next = ops.update(variable, ops.map(variable.transposed(), minus_one));
  EXPECT_EQ(ops.fuse().donor_of(buffer_of(next)), -1);
  ops.run();
  EXPECT_EQ(ops.read(next), bits_of({0, 2, 1, 3}));
}

TEST(FusionMemory, ARunThatFaultsLeavesAVariableAsItWas) {
  Fused ops;
  const View variable = ops.floats({3}, {1, 2, 3});
  const View indices = ops.input(DType::kInt32, {2}, {1, UINT32_MAX});
  ops.require_not_negative(indices);
  const View next = ops.update(variable, ops.map(variable, minus_one));
  ops.require_not_negative(indices.sliced(0, 0, 1));
  EXPECT_EQ(ops.fuse().donor_of(buffer_of(next)), buffer_of(variable));
  EXPECT_THROW(ops.run(), StepError);
  EXPECT_EQ(ops.read(variable), bits_of({1, 2, 3}));
}

TEST(FusionMemory, AVariableIsNotOverwrittenBeforeACheckThatNeedsItsNewValue) {
  Fused ops;
  const View variable = ops.input(DType::kInt32, {2}, {0, 5});
  const View next = ops.update(variable, ops.map(variable, minus_one));
  ops.require_not_negative(ops.running_sum(next));
  ops.fuse();
  EXPECT_THROW(ops.run(), StepError);
  EXPECT_EQ(ops.read(variable), (Bits{0, 5}));
}

TEST(FusionMemory, OnlyASpareInputIsOverwrittenAndOnlyByOneOutput) {
  for (const bool is_spare : {false, true}) {
    Fused ops;
    const View x = ops.floats({2}, {1, 2});
    if (is_spare) ops.spare(x);
    const View less = ops.output(ops.map(x, minus_one));
    const View twice = ops.output(ops.add(x, x));
    const PackedPlan& plan = ops.fuse();
    const int donors = (plan.donor_of(buffer_of(less)) >= 0 ? 1 : 0) +
                       (plan.donor_of(buffer_of(twice)) >= 0 ? 1 : 0);
    EXPECT_EQ(donors, is_spare ? 1 : 0);
    ops.run();
    EXPECT_EQ(ops.read(less), bits_of({0, 1}));
    EXPECT_EQ(ops.read(twice), bits_of({2, 4}));
  }
}

}  // namespace
}  // namespace samebits::fusion::test

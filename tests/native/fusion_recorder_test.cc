// What the recorder computes at once, what it leaves as steps, and how a plan reports a step's
// error.

#include <gtest/gtest.h>

#include <cstring>

#include "fusion_harness.h"

namespace samebits::fusion::test {
namespace {

Value squared(Value x) { return x * x; }

// Empty if the recorder does not know the values.
Floats known_floats(Fused& ops, const View& view) {
  const std::byte* bytes = ops.recorder().known_values(view);
  if (bytes == nullptr) return {};
  Floats values(view.count());
  std::memcpy(values.data(), bytes, values.size() * sizeof(float));
  return values;
}

TEST(FusionRecorder, ComputesSmallWorkOnKnownValuesAtOnce) {
  Fused ops;
  const View squares = ops.map(ops.known({3}, {2, 3, 4}), squared);
  const View total = ops.reduce(Function::kAdd, squares, 0);
  EXPECT_EQ(ops.recorder().step_count(), 0);
  EXPECT_EQ(known_floats(ops, squares), (Floats{4, 9, 16}));
  EXPECT_EQ(known_floats(ops, total), Floats{29});
}

TEST(FusionRecorder, LeavesLargeWorkToTheDeviceUnlessItsResultMustBeKnown) {
  Fused ops;
  const View large = ops.known({1000}, Floats(1000, 3));
  EXPECT_EQ(known_floats(ops, ops.map(large, squared)), Floats());
  ops.recorder().start_op(0, true);
  EXPECT_EQ(known_floats(ops, ops.map(large, squared)), Floats(1000, 9));
  EXPECT_EQ(ops.recorder().step_count(), 1);
}

TEST(FusionRecorder, NeverKnowsWhatDependsOnAnInput) {
  Fused ops;
  ops.recorder().start_op(0, true);
  const View sum = ops.add(ops.floats({2}, {1, 2}), ops.known({2}, {10, 20}));
  EXPECT_EQ(known_floats(ops, ops.map(sum, squared)), Floats());
  EXPECT_EQ(ops.recorder().step_count(), 2);
}

TEST(FusionRecorder, PassesEqualKnownValuesAsANumberAndOthersInABuffer) {
  for (const bool are_equal : {true, false}) {
    Fused ops;
    const float last = are_equal ? 10 : 20;
    const View sum =
        ops.output(ops.add(ops.floats({3}, {1, 2, 3}), ops.known({3}, {10, 10, last})));
    const PackedPlan& plan = ops.fuse();
    ASSERT_EQ(plan.unpack_steps().size(), 1U);
    EXPECT_EQ(accesses_of(plan.unpack_steps()[0]).size(), are_equal ? 2 : 3);
    ops.run();
    EXPECT_EQ(ops.read(sum), bits_of({11, 12, 3 + last}));
  }
}

TEST(FusionRecorder, AStepSeesTheKnownValuesAsTheyWereWhenItWasRecorded) {
  Fused ops;
  const View x = ops.floats({2}, {1, 2});
  const View offsets = ops.known({2}, {10, 20});
  const View before = ops.output(ops.add(x, offsets));
  const Floats changed = {30, 40};
  ops.backend().upload(offsets.base, changed.data(), 2 * sizeof(float));
  const View after = ops.output(ops.add(x, offsets));
  ops.fuse();
  ops.run();
  EXPECT_EQ(ops.read(before), bits_of({11, 22}));
  EXPECT_EQ(ops.read(after), bits_of({31, 42}));
}

TEST(FusionRecorder, KeepsTheKnownValuesAroundAPartThatAStepWrites) {
  Fused ops;
  const View padded = ops.output(ops.known({4}, {7, 7, 7, 8}));
  ops.backend().copy(ops.floats({2}, {1, 2}), padded.sliced(0, 1, 2));
  ops.fuse();
  ops.run();
  EXPECT_EQ(ops.read(padded), bits_of({7, 1, 2, 8}));
}

TEST(FusionRecorder, TakesAnAddressInsideABufferAsAnOffset) {
  Fused ops;
  const View x = ops.floats({5}, counting(5));
  const View tail = ops.output(ops.map(View::row_major(kFloat, x.address(3), {2}), squared));
  ops.fuse();
  ops.run();
  EXPECT_EQ(ops.read(tail), bits_of({9, 16}));
}

TEST(FusionRecorder, RecordsNothingForAnEmptyResult) {
  Fused ops;
  ops.add(ops.make(kFloat, {0, 3}), ops.floats({3}, {1, 2, 3}));
  EXPECT_EQ(ops.recorder().step_count(), 0);
}

TEST(FusionRecorder, KeepsWorkForTheHostAsOneStepWithoutDoingIt) {
  Fused ops;
  const View given = ops.floats({2}, {1, 2});
  const View result = ops.recorder().temporary(kFloat, {2});
  int calls = 0;
  ops.recorder().as_one_step({given, result}, [&](Backend& backend, std::span<const View> views) {
    ++calls;
    for (int i = 0; i < 2; ++i)
      backend.copy(views[0].sliced(0, i, 1), views[1].sliced(0, 1 - i, 1));
  });
  EXPECT_EQ(ops.recorder().step_count(), 1);
  EXPECT_EQ(calls, 0);
}

TEST(FusionRecorder, RefusesToReadATensorBack) {
  Fused ops;
  float value = 0;
  EXPECT_THROW(ops.backend().download(&value, ops.floats({}, {1}).base, sizeof value), Error);
}

TEST(FusionPlan, DropsWorkThatNoOutputNeeds) {
  Fused ops;
  const View x = ops.floats({2, 2}, counting(4));
  ops.running_sum(ops.matmul(x, x));
  ops.output(ops.map(x, squared));
  const PackedPlan& plan = ops.fuse();
  ASSERT_EQ(plan.unpack_steps().size(), 1U);
  EXPECT_EQ(plan.unpack_steps()[0].kind, Step::Kind::kElementwise);
}

TEST(FusionPlan, RunsACheckWhoseResultIsUnusedAndBlamesTheOpThatHasIt) {
  Fused ops;
  const View x = ops.input(DType::kInt32, {2}, {1, UINT32_MAX});
  ops.recorder().start_op(4, false);
  const View shifted = ops.output(ops.map(x, [](Value value) { return value - 1; }));
  ops.recorder().start_op(5, false);
  ops.require_not_negative(shifted);
  ops.fuse();
  try {
    ops.run();
    FAIL() << "nothing was raised";
  } catch (const StepError& error) {
    EXPECT_STREQ(error.what(), "negative");
    EXPECT_EQ(error.code(), Code::kInvalidArgument);
    EXPECT_EQ(error.origin, 5);
  }
}

}  // namespace
}  // namespace samebits::fusion::test

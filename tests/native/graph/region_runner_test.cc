// How a region is planned and run: the cache of plans, variables, shared memory and errors.

#include <gtest/gtest.h>

#include "backends/reference/backend.h"
#include "front_end.h"

namespace samebits::graph::test {
namespace {

class RunningARegion : public testing::Test {
 protected:
  Tensor vector(const Floats& values) { return floats(backend_, {std::ssize(values)}, values); }
  Floats values_of(const std::optional<Tensor>& tensor) { return read(backend_, tensor.value()); }

  // The arguments are moved, so that a tensor which the test does not hold has no other owner.
  template <class... Tensors>
  std::unique_ptr<ArrayRun> run_with(int variable_count, Tensors&&... tensors) {
    std::vector<std::optional<Tensor>> inputs;
    (inputs.emplace_back(std::forward<Tensors>(tensors)), ...);
    return std::make_unique<ArrayRun>(backend_, backend_, std::move(inputs), variable_count);
  }

  // x * x + x.
  static Region polynomial() {
    Region region(0, 1, 0);
    region.set_outputs({region.add(sum(region.add(product(0, 0)), 0))});
    return region;
  }

  // Adds the input to the variable. With `gives_sum`, it also gives out the new value.
  static Region accumulation(bool gives_sum) {
    Region region(0, 1, 1);
    const int total = region.add(sum(region.add(read_variable(1)), 0));
    region.add(assign(1, total));
    if (gives_sum) region.set_outputs({total});
    return region;
  }

  // The message with which the run fails, after the name of the op that is blamed.
  static std::string failure_of(ArrayRun& run, RegionRunner& runner) {
    try {
      run.of(runner);
    } catch (const OpFailure& failure) {
      try {
        std::rethrow_exception(failure.cause);
      } catch (const Error& error) {
        return text(failure.op.name, ": ", error.what());
      }
    }
    return "no failure";
  }

  reference::ReferenceBackend backend_;
};

// A vector that is too long for any shortcut that small ones may take.
Floats many(float value) {
  Floats values(200, value);
  return values;
}

TEST_F(RunningARegion, FusesItsOpsIntoOneStep) {
  RegionRunner runner(polynomial(), backend_);
  const auto run = run_with(0, vector({1, 2, 3}));
  EXPECT_EQ(run->of(runner).plan->steps->step_count(), 1);
  EXPECT_EQ(values_of(run->outputs[0]), (Floats{2, 6, 12}));
}

TEST_F(RunningARegion, KeepsALimitedNumberOfPlansAndMostOfThoseOfALongerCycle) {
  RegionRunner runner(polynomial(), backend_);
  const auto makes_plan = [&](size_t length) {
    return run_with(0, vector(Floats(length, 1)))->of(runner).made_plan;
  };
  const size_t most = run_with(0, vector({1}))->of(runner).plan->most_to_keep();
  EXPECT_GE(most, 500U);
  for (size_t length = 2; length <= most; ++length) EXPECT_TRUE(makes_plan(length));
  const auto plans_in_cycle = [&](size_t lengths) {
    size_t made = 0;
    for (size_t length = 1; length <= lengths; ++length) made += makes_plan(length) ? 1 : 0;
    return made;
  };
  EXPECT_EQ(plans_in_cycle(most), 0U);
  constexpr size_t kExcess = 6;
  for (int cycle = 0; cycle < 3; ++cycle) {
    const size_t made = plans_in_cycle(most + kExcess);
    EXPECT_GE(made, kExcess);
    EXPECT_LE(made, 4 * kExcess);
  }
}

// The region's constant is too uneven to become a parameter, and is one of its outputs too.
TEST_F(RunningARegion, APlanThatIsNoLongerReadyStillHasItsStepsAndConstants) {
  Region region(0, 1, 0);
  const int constant = region.add(make_op("Const", {}, [](Call& call) {
    const Floats values = {10, 20};
    call.backend().upload(call.output(0, {2, 1}).base, values.data(), 2 * sizeof(float));
  }));
  const int shifted = region.add(make_op("Shift", {0, constant}, [](Call& call) {
    Expression e(broadcast_shapes(call.input(0).shape, call.input(1).shape));
    e.store(call.output(0, e.shape()), e.load(call.input(0)) + e.load(call.input(1)));
    call.backend().elementwise(e);
  }));
  region.set_outputs({shifted, constant});
  RegionRunner runner(std::move(region), backend_);
  constexpr size_t kMoreThanStayReady = 1500;
  for (const bool is_first_cycle : {true, false}) {
    for (size_t length = 1; length <= kMoreThanStayReady; ++length) {
      const auto run = run_with(0, vector(Floats(length, 1)));
      ASSERT_EQ(run->of(runner).made_plan, is_first_cycle);
      Floats expected(length, 11);
      expected.resize(2 * length, 21);
      ASSERT_EQ(values_of(run->outputs[0]), expected);
      ASSERT_EQ(values_of(run->outputs[1]), (Floats{10, 20}));
    }
  }
}

TEST_F(RunningARegion, MakesAPlanForEachValueOfAHostInput) {
  Region region(1, 1, 0);
  Op reshape = make_op("Reshape", {1, 0}, [](Call& call) { call.alias(0, 0, call.integers(1)); });
  reshape.traits.is_host_input = {false, true};
  const int reshaped = region.add(reshape);
  region.set_outputs({region.add(sum(reshaped, reshaped))});
  RegionRunner runner(std::move(region), backend_);
  for (const auto& [rows, is_new] : {std::pair(2, true), std::pair(4, true), std::pair(2, false)}) {
    const auto run =
        run_with(0, tensor_of(backend_, DType::kInt32, {2}, std::vector{rows, 4 / rows}),
                 vector({1, 2, 3, 4}));
    EXPECT_EQ(run->of(runner).made_plan, is_new);
    EXPECT_EQ(run->outputs[0].shape, (Dims{rows, 4 / rows}));
    EXPECT_EQ(values_of(run->outputs[0]), (Floats{2, 4, 6, 8}));
  }
}

TEST_F(RunningARegion, FoldsWorkOnConstantsIntoThePlan) {
  Region region(0, 1, 0);
  const int two = region.add(constant(2));
  const int four = region.add(product(two, two));
  region.set_outputs({region.add(product(0, four)), four});
  RegionRunner runner(std::move(region), backend_);
  const auto run = run_with(0, vector({1, 2}));
  EXPECT_EQ(run->of(runner).plan->is_folded, (std::vector{true, true, false}));
  EXPECT_EQ(values_of(run->outputs[0]), (Floats{4, 8}));
  EXPECT_EQ(values_of(run->outputs[1]), Floats{4});
}

TEST_F(RunningARegion, RecordsOpsWithTheSameKeyAndInputsOnce) {
  int recordings = 0;
  Region region(0, 2, 0);
  const auto add_square = [&](int input, const char* key) {
    Op op = product(input, input);
    op.key = key;
    op.kernel = [&recordings, kernel = op.kernel](Call& call) {
      ++recordings;
      kernel(call);
    };
    return region.add(op);
  };
  region.set_outputs({add_square(0, "square"), add_square(0, "square"), add_square(1, "square"),
                      add_square(0, ""), add_square(0, "")});
  RegionRunner runner(std::move(region), backend_);
  const auto run = run_with(0, vector({2}), vector({3}));
  run->of(runner);
  EXPECT_EQ(recordings, 4);
  EXPECT_EQ(values_of(run->outputs[1]), Floats{4});
  EXPECT_EQ(values_of(run->outputs[2]), Floats{9});
}

TEST_F(RunningARegion, UpdatesAVariableInPlaceOnlyIfNothingElseHoldsIt) {
  RegionRunner runner(accumulation(false), backend_);
  const Tensor step = vector(many(1));
  const auto alone = run_with(1, step, vector(many(5)));
  alone->of(runner);
  EXPECT_EQ(alone->variables[0]->data, alone->inputs.tensors[1]->data);
  EXPECT_EQ(values_of(alone->variables[0]), many(6));

  const Tensor held = vector(many(5));
  const auto shared = run_with(1, step, held);
  shared->of(runner);
  EXPECT_EQ(values_of(shared->variables[0]), many(6));
  EXPECT_EQ(values_of(held), many(5));
}

TEST_F(RunningARegion, SharesNoOutputWithAVariableThatNeedsItsOwnMemory) {
  RegionRunner runner(accumulation(true), backend_);
  for (const bool needs_own_memory : {false, true}) {
    const auto run = run_with(1, vector(many(1)), vector(many(5)));
    run->inputs.variables[0].needs_own_memory = needs_own_memory;
    run->of(runner);
    EXPECT_EQ(run->outputs[0].data != run->variables[0]->data, needs_own_memory);
    EXPECT_EQ(values_of(run->outputs[0]), many(6));
    EXPECT_EQ(values_of(run->variables[0]), many(6));
  }
}

TEST_F(RunningARegion, SeesAWriteThroughAVariableThatWasPassedTwice) {
  Region region(0, 1, 2);
  region.add(assign(1, 0));
  region.set_outputs({region.add(read_variable(2))});
  RegionRunner runner(std::move(region), backend_);
  const Tensor old = vector({1});
  for (const auto& [first_index, expected] : {std::pair(1, 1.0F), std::pair(0, 7.0F)}) {
    const auto run = run_with(2, vector({7}), old, old);
    run->inputs.variables[1].first_index = first_index;
    run->of(runner);
    EXPECT_EQ(values_of(run->outputs[0]), Floats{expected});
  }
}

TEST_F(RunningARegion, RunsOpByOpIfAnOpMustReadAComputedValue) {
  Region region(0, 1, 1);
  const int squares = region.add(product(0, 0));
  const int first = region.add(make_op("First", {squares}, [](Call& call) {
    float value = 0;
    call.backend().download(&value, call.input(0).base, sizeof value);
    call.backend().upload(call.output(0, {}).base, &value, sizeof value);
  }));
  region.add(assign(1, squares));
  region.set_outputs({region.add(sum(0, first))});
  RegionRunner runner(std::move(region), backend_);
  const auto run = run_with(1, vector({3, 4}), std::nullopt);
  EXPECT_EQ(run->of(runner).plan, nullptr);
  EXPECT_EQ(values_of(run->outputs[0]), (Floats{12, 13}));
  EXPECT_EQ(values_of(run->variables[0]), (Floats{9, 16}));
}

TEST_F(RunningARegion, BlamesTheOpThatRefusesItsArguments) {
  RegionRunner runner(accumulation(false), backend_);
  EXPECT_EQ(failure_of(*run_with(1, vector({1}), std::nullopt), runner),
            "Read: the variable has no value yet");
  EXPECT_TRUE(
      failure_of(*run_with(1, vector({1, 2}), vector({1, 2, 3})), runner).starts_with("Add: "));
  EXPECT_EQ(failure_of(*run_with(1, vector({1}), vector({2})), runner), "no failure");
}

TEST_F(RunningARegion, BlamesTheOpWhoseStepFailsInALaterRun) {
  Region region(0, 2, 0);
  Op quotient = formula("Div", ops::divide, {0, 1});
  quotient.traits.output_types = {DType::kInt32};
  region.set_outputs({region.add(quotient)});
  RegionRunner runner(std::move(region), backend_);
  const auto integer = [&](int value) {
    return tensor_of(backend_, DType::kInt32, {}, std::vector{value});
  };
  EXPECT_EQ(failure_of(*run_with(0, integer(6), integer(2)), runner), "no failure");
  EXPECT_TRUE(failure_of(*run_with(0, integer(6), integer(0)), runner).starts_with("Div: "));
}

TEST_F(RunningARegion, RefusesValuesAndInputsThatTheRegionDoesNotHave) {
  Region region(0, 1, 0);
  EXPECT_THROW(region.add(sum(0, 1)), Error);
  EXPECT_THROW(region.set_outputs({-1}), Error);
  RegionRunner runner(polynomial(), backend_);
  EXPECT_THROW(run_with(0, vector({1}), vector({1}))->of(runner), Error);
}

}  // namespace
}  // namespace samebits::graph::test

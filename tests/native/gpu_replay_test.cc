// A plan that runs again on a GPU is replayed from a script. These run on a real driver or a
// stand-in for one.

#include <gtest/gtest.h>

#include <thread>

#include "backends/gpu/backend.h"
#include "fusion_harness.h"
#include "platform/interruption.h"
#include "tested_gpu.h"

namespace samebits::fusion::test {
namespace {

// Records primitives for a GPU, over one input and one output.
class GpuPlan final : public Ops {
 public:
  explicit GpuPlan(Backend& gpu) : gpu_(gpu), recorder_(gpu, reference_) {}

  Backend& backend() override { return recorder_; }
  View make(DType dtype, const Dims& shape) override { return recorder_.temporary(dtype, shape); }
  View input(DType dtype, const Dims& shape, const Bits& /*bits*/) override {
    return input_ = recorder_.input(dtype, shape);
  }
  void start_op(int origin) { recorder_.start_op(origin, false); }

  void fuse(const View& output) {
    output_ = output;
    Program program = recorder_.take_program();
    program.buffers[buffer_of(output)].kind = Buffer::Kind::kOutput;
    plan_ = std::make_unique<Plan>(std::move(program), Target{true, gpu_.kernel_limits()}, gpu_);
  }

  // Runs the plan in new memory, with its input `skew` elements past an aligned address.
  View run(Workspace& space, Bits bits, int64_t skew = 0) const {
    bits.insert(bits.begin(), skew, 0);
    std::vector<void*> addresses(plan_->packed().buffer_count());
    addresses[buffer_of(input_)] = space.put(input_.dtype, {std::ssize(bits)}, bits).address(skew);
    View output = space.make(output_.dtype, output_.shape);
    addresses[buffer_of(output_)] = output.base;
    std::vector<void*> arenas;
    for (const int64_t bytes : plan_->packed().arena_bytes())
      arenas.push_back(space.make(DType::kUint8, {bytes}).base);
    plan_->run(gpu_, addresses, arenas);
    return output;
  }

 private:
  Backend& gpu_;
  reference::ReferenceBackend reference_;
  Recorder recorder_;
  View input_;
  View output_;
  std::unique_ptr<Plan> plan_;
};

constexpr int64_t kTallRows = 4200;

// The sum has two chunks, and so allocates memory. The running sums start with a copy.
View sums_of_columns(Ops& ops, const Bits& bits) {
  const View x = ops.input(kFloat, {kTallRows, 2}, bits);
  return ops.running_sum(ops.reduce(Function::kAdd, ops.running_sum(x), 0));
}

Bits tall_input(uint64_t seed) { return Sampler(seed).moderate(kFloat, 2 * kTallRows); }

Bits expected_sums(uint64_t seed) {
  Unfused unfused;
  return unfused.read(sums_of_columns(unfused, tall_input(seed)));
}

class GpuReplay : public testing::Test {
 protected:
  gpu::GpuBackend gpu{tested_gpu(), {.cache = DiskCache::for_user()}};
  GpuPlan plan{gpu};
  Workspace space{gpu};
};

// Nothing is read until all the runs are queued, so a later run must not disturb an earlier one.
TEST_F(GpuReplay, EachRunHasItsOwnMemoryAndAsManyLaunchesAsTheFirst) {
  plan.fuse(sums_of_columns(plan, {}));
  std::vector<View> outputs;
  std::vector<int64_t> launches;
  for (int run = 0; run < 9; ++run) {
    const int64_t before = gpu.device().launch_count();
    outputs.push_back(plan.run(space, tall_input(run), run % 3 == 2 ? 1 : 0));
    launches.push_back(gpu.device().launch_count() - before);
  }
  for (int run = 0; run < 9; ++run) EXPECT_EQ(space.get(outputs[run]), expected_sums(run)) << run;
  EXPECT_EQ(launches, std::vector<int64_t>(9, launches[0]));
}

TEST_F(GpuReplay, ThreadsRunOnePlanAtOnce) {
  plan.fuse(sums_of_columns(plan, {}));
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      const Bits expected = expected_sums(thread);
      for (int run = 0; run < 6; ++run) {
        Workspace own(gpu);
        EXPECT_EQ(own.get(plan.run(own, tall_input(thread))), expected);
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

class GpuReplayOfChecks : public GpuReplay {
 protected:
  // Op 5 checks the input and op 7 its running sums, so the input {INT32_MAX, 1} fails only op 7.
  GpuReplayOfChecks() {
    plan.start_op(5);
    const View checked = plan.require_not_negative(plan.input(DType::kInt32, {2}, {}));
    plan.start_op(6);
    const View sums = plan.running_sum(checked);
    plan.start_op(7);
    plan.fuse(plan.map(sums, [](Value value) {
      return value.expression->check(value >= 0, value,
                                     [](int64_t at, int64_t) { return text("overflow at ", at); });
    }));
    for (int run = 0; run < 3; ++run) plan.run(space, {1, 2});
  }

  std::string error_of(const Bits& input) {
    try {
      space.get(plan.run(space, input));
    } catch (const StepError& error) {
      return text("op ", error.origin, ": ", error.what());
    } catch (const Error& error) {
      return error.what();
    }
    return "none";
  }
};

TEST_F(GpuReplayOfChecks, AFaultIsRaisedWithItsOwnMessage) {
  EXPECT_EQ(error_of({INT32_MAX, 1}), "overflow at 1");
  EXPECT_EQ(error_of({1, 2}), "none");
  EXPECT_EQ(error_of({1, UINT32_MAX}), "negative");
}

TEST_F(GpuReplayOfChecks, AFaultThatIsRaisedAtOnceNamesItsOp) {
  gpu.device().raise_faults_at_once({});
  EXPECT_EQ(error_of({1, 2}), "none");
  EXPECT_EQ(error_of({INT32_MAX, 1}), "op 7: overflow at 1");
}

// The device keeps the messages of 4096 launches, and then reads its record to make room.
TEST_F(GpuReplayOfChecks, AFaultIsFoundWhereTheRecordIsReadForRoom) {
  gpu.finish();
  for (int run = 0; run < 2048; ++run) {
    Workspace own(gpu);
    plan.run(own, {1, 2});
  }
  EXPECT_EQ(error_of({1, UINT32_MAX}), "negative");
}

TEST_F(GpuReplayOfChecks, CtrlCStopsAReplay) {
  Interruption::request();
  // A request takes effect after a time of grace.
  for (bool is_due = false; !is_due; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    try {
      Interruption::check();
    } catch (const Error&) {
      is_due = true;
    }
  }
  const std::string error = error_of({1, 2});
  Interruption::withdraw();
  EXPECT_EQ(error, "op 5: interrupted");
}

// Uploads two numbers to memory of its own, and adds them to its first block, into its second.
class AddsAnUpload final : public Routine {
 public:
  int step_count() const override { return 1; }
  void point_at(std::span<void* const> blocks) override {
    blocks_.assign(blocks.begin(), blocks.end());
  }
  void run_step(int /*step*/, Backend& backend) const override {
    ++calls;
    const Array uploaded(backend, kFloat, {2}, Floats{10, 20}.data());
    Expression e({2});
    const Value own = e.load(View::row_major(kFloat, blocks_[0], {2}));
    e.store(View::row_major(kFloat, blocks_[1], {2}), own + e.load(uploaded.view()));
    backend.elementwise(e);
  }

  mutable int calls = 0;

 private:
  std::vector<void*> blocks_;
};

TEST_F(GpuReplay, TheStepsAreCalledOnceForEachPatternOfSharedMemory) {
  AddsAnUpload routine;
  const std::unique_ptr<Replayer> replayer = gpu.make_replayer(routine);
  for (int run = 0; run < 8; ++run) {
    const View input = space.put(kFloat, {2}, bits_of(counting(2, static_cast<float>(run))));
    const View output = run % 2 == 0 ? input : space.make(kFloat, {2});
    int step = 0;
    ASSERT_EQ(replayer->replay(std::array{input.base, output.base}, step), run >= 2);
    if (run < 2) continue;
    const auto first = static_cast<float>(run);
    EXPECT_EQ(space.get(output), bits_of({first + 10, first + 21}));
  }
  EXPECT_EQ(routine.calls, 2);
}

}  // namespace
}  // namespace samebits::fusion::test

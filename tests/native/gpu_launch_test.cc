// Checks which programs and launches the GPU back end asks of a driver, using a fake driver that
// only records the requests.

#include <gtest/gtest.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <set>

#include "backends/gpu/backend.h"
#include "backends/reference/backend.h"
#include "core/value.h"
#include "fusion/plan.h"
#include "fusion/recorder.h"
#include "runtime/self_test.h"

namespace samebits {
namespace {

struct Notes {
  std::mutex mutex;
  std::vector<std::string> sources;
  std::vector<int64_t> groups;    // The number of work-groups in each launch.
  std::vector<size_t> buffers;    // The number of buffers in each launch.
  std::vector<size_t> submitted;  // How many launches had been made at each submission.
};

class NotingConnection final : public gpu::Connection {
 public:
  explicit NotingConnection(Notes& notes) : notes_(notes) {}

  std::unique_ptr<gpu::Memory> allocate(int64_t /*bytes*/) override {
    return std::make_unique<gpu::Memory>();
  }
  std::string build_options() const override { return ""; }
  gpu::BuiltKernel build(const std::string& source, bool /*wants_binary*/) override {
    const std::lock_guard lock(notes_.mutex);
    notes_.sources.push_back(source);
    return {std::make_unique<gpu::Kernel>(), "", ""};
  }
  std::unique_ptr<gpu::Kernel> load(const std::string& /*binary*/) override { return nullptr; }
  void read(void* /*host*/, gpu::Location /*from*/, int64_t /*bytes*/) override {}
  void finish() override {}
  void write(gpu::Location /*to*/, const void* /*host*/, int64_t /*bytes*/,
             bool /*waits*/) override {}
  void copy(gpu::Location /*to*/, gpu::Location /*from*/, int64_t /*bytes*/) override {}
  void launch(const gpu::Dispatch& dispatch) override {
    notes_.groups.push_back(dispatch.groups);
    notes_.buffers.push_back(dispatch.buffers.size());
  }
  std::unique_ptr<gpu::Event> submit() override {
    notes_.submitted.push_back(notes_.groups.size());
    return std::make_unique<Done>();
  }

 private:
  struct Done final : gpu::Event {
    bool is_done() override { return true; }
    void wait() override {}
  };

  Notes& notes_;
};

class GpuLaunches : public testing::Test {
 protected:
  gpu::DeviceInfo device(int64_t compute_units) {
    static const gpu::Driver kDriver = {
        "notes",
        "Notes",
        {},
        nullptr,
        [](const gpu::DeviceInfo& info,
           const gpu::Arithmetic&) -> std::unique_ptr<gpu::Connection> {
          return std::make_unique<NotingConnection>(*static_cast<Notes*>(info.handle));
        }};
    gpu::DeviceInfo info;
    info.driver = &kDriver;
    info.handle = &notes;
    info.compute_units = compute_units;
    info.limits = {int64_t{1} << 40, int64_t{1} << 40, 256, {.most_buffers = 29}};
    return info;
  }

  // For each tiled dot compiled since the last call, the macros that give its tile and its levels.
  std::set<std::string> take_dot_forms() {
    std::set<std::string> forms;
    for (const std::string& source : std::exchange(notes.sources, {})) {
      const size_t first = source.find("#define ITEMS_DOWN");
      if (first != std::string::npos)
        forms.insert(source.substr(first, source.find("#define LEFT_RUN") - first));
    }
    return forms;
  }

  Notes notes;
};

// With a `form`, runs the product in that form, or not at all if the planner does not allow it.
void multiply(gpu::GpuBackend& backend, int64_t rows, int64_t depth, int64_t columns,
              const gpu::DotForm* form = nullptr, bool sums_batch = false) {
  const Array left(backend, DType::kFloat32, {1, rows, depth});
  const Array right(backend, DType::kFloat32, {1, depth, columns});
  const Array output(backend, DType::kFloat32, {1, rows, columns});
  const Expression reads_left = Expression::reading(left.view());
  const Expression reads_right = Expression::reading(right.view());
  const Expression writes = Expression::writing(output.view());
  Dot dot{reads_left, reads_right, writes};
  if (sums_batch) dot.sum_start = output.view();
  if (form == nullptr) {
    backend.dot(dot);
  } else if (backend.dot_planner().allows(dot, {form, depth})) {
    backend.dot_by_plan(dot, {form, depth});
  }
}

TEST_F(GpuLaunches, TheSelfTestHasEveryTileAtEveryDepthThatCanBeChosen) {
  gpu::GpuBackend tested(device(kSelfTestUnits), {});
  tested.prepare(rehearse_self_test);
  const std::set<std::string> covered = take_dot_forms();
  std::set<std::string> allowed;
  for (const gpu::DotForm& form : tested.dot_planner().forms()) {
    for (const int64_t depth : {10, 1000, 10000}) {
      gpu::GpuBackend backend(device(132), {});
      for (const bool sums_batch : {false, true})
        multiply(backend, 100, depth, 100, &form, sums_batch);
      allowed.merge(take_dot_forms());
    }
  }
  EXPECT_GE(allowed.size(), 12U);
  EXPECT_EQ(allowed, covered);
}

TEST_F(GpuLaunches, TheProductsOfARecurrentLayerAreOneLaunchEach) {
  gpu::GpuBackend backend(device(132), {});
  for (const int64_t batch : {1, 4, 64}) {
    for (const int64_t depth : {256, 1024, 4096}) multiply(backend, batch, depth, depth / 4);
  }
  const Array inputs(backend, DType::kFloat32, {50, 64, 256});
  const Array gradients(backend, DType::kFloat32, {50, 64, 1024});
  const Array sum(backend, DType::kFloat32, {1, 256, 1024});
  backend.dot({.left = Expression::reading(inputs.view().transposed()),
               .right = Expression::reading(gradients.view()),
               .output = Expression::writing(sum.view()),
               .sum_start = sum.view()});
  EXPECT_EQ(notes.groups.size(), 3U * 3 + 1);
}

TEST_F(GpuLaunches, ALongProductIsManyShortLaunches) {
  constexpr int64_t kSize = 16384;
  gpu::GpuBackend backend(device(8), {});
  multiply(backend, kSize, kSize, kSize);
  const int64_t all_groups = std::accumulate(notes.groups.begin(), notes.groups.end(), int64_t{0});
  const int64_t most_groups = *std::max_element(notes.groups.begin(), notes.groups.end());
  // No launch may have more multiply-adds than a GPU of 400 GFLOP/s does in a tenth of a second.
  EXPECT_LT(kSize * kSize * kSize / all_groups * most_groups, 2e10);
}

// The filter gradient of a 3 x 3 convolution of 64 channels, on 64 images of 224 x 224.
TEST_F(GpuLaunches, AVeryDeepProductGivesNoGroupMoreThanASpanAndTakesLittleMemory) {
  constexpr int64_t kDepth = 64 * 224 * 224;
  gpu::GpuBackend backend(device(8), {});
  multiply(backend, 576, kDepth, 64);
  const int64_t all_groups = std::accumulate(notes.groups.begin(), notes.groups.end(), int64_t{0});
  constexpr int64_t kOutputsOfTheLargestTile = 128 * 128;
  EXPECT_GE(all_groups, divide_up(576 * 64, kOutputsOfTheLargestTile) * (kDepth / 4096));
  EXPECT_LT(backend.device().memory_use().peak_bytes - 4 * kDepth * (576 + 64), 70 << 20);
}

// A program of forty sums of small tensors, which fusion would put in one kernel if there were no
// limit on buffers.
fusion::Program many_small_sums(Backend& target) {
  reference::ReferenceBackend host;
  fusion::Recorder recorder(target, host);
  std::vector<int> outputs;
  for (int i = 0; i < 40; ++i) {
    const View input = recorder.input(DType::kFloat32, {100});
    const View output = recorder.temporary(DType::kFloat32, {100});
    Expression e({100});
    e.store(output, e.load(input) + static_cast<float>(i));
    recorder.elementwise(e);
    outputs.push_back(fusion::buffer_of(output));
  }
  fusion::Program program = recorder.take_program();
  for (const int output : outputs) program.buffers[output].kind = fusion::Buffer::Kind::kOutput;
  return program;
}

TEST_F(GpuLaunches, APlanKeepsWithinTheDriversBuffersAndIsBuiltBeforeItRuns) {
  gpu::GpuBackend backend(device(8), {});
  const fusion::Plan plan(many_small_sums(backend), {true, backend.kernel_limits()}, backend);
  const size_t built = notes.sources.size();
  const Array memory(backend, DType::kFloat32, {100});
  std::vector<void*> addresses(plan.packed().buffer_count(), memory.view().base);
  plan.run(backend, addresses, {});
  std::sort(notes.buffers.begin(), notes.buffers.end());
  EXPECT_EQ(notes.buffers, (std::vector<size_t>{24, 28, 28}));
  EXPECT_EQ(built, notes.sources.size());
}

// Squares the `count` floats of its one block, again and again.
class Squarings final : public Routine {
 public:
  Squarings(int steps, int64_t count) : steps_(steps), count_(count) {}

  int step_count() const override { return steps_; }
  void point_at(std::span<void* const> blocks) override { block_ = blocks[0]; }
  void run_step(int /*step*/, Backend& backend) const override {
    const View values = View::row_major(DType::kFloat32, block_, {count_});
    Expression e({count_});
    const Value value = e.load(values);
    e.store(values, value * value);
    backend.elementwise(e);
  }

 private:
  const int steps_;
  const int64_t count_;
  void* block_ = nullptr;
};

TEST_F(GpuLaunches, AReplayIsOneSubmissionUnlessItsWorkIsLong) {
  gpu::DeviceInfo info = device(8);
  info.limits.launches_per_replayed_batch = 4096;
  const auto replay = [&](int steps, int64_t count) {
    gpu::GpuBackend backend(info, {});
    const Array memory(backend, DType::kFloat32, {count});
    Squarings routine(steps, count);
    const std::unique_ptr<Replayer> replayer = backend.make_replayer(routine);
    notes.groups.clear();
    notes.submitted.clear();
    int step = 0;
    for (const bool is_replayed : {false, true})
      EXPECT_EQ(replayer->replay(std::array{memory.view().base}, step), is_replayed);
  };
  replay(3000, 100);
  EXPECT_EQ(notes.submitted, std::vector<size_t>{3000});
  // Each step moves 8 GiB, which takes a small GPU a tenth of a second.
  replay(10, int64_t{1} << 30);
  EXPECT_GE(notes.submitted.size(), 10U);
}

}  // namespace
}  // namespace samebits

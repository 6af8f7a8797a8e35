// Uses back ends, plans and caches from many threads at once. `make test-threads` runs these tests
// under ThreadSanitizer.

#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <barrier>
#include <filesystem>
#include <functional>
#include <set>
#include <thread>

#include "backends/cpu/backend.h"
#include "backends/gpu/backend.h"
#include "backends/reference/backend.h"
#include "fusion/plan.h"
#include "fusion/recorder.h"
#include "ops/gather.h"
#include "ops/matmul.h"
#include "ops/softmax.h"
#include "platform/disk_cache.h"
#include "platform/messages.h"
#include "runtime/random_streams.h"
#include "runtime/samples.h"
#include "runtime/selection.h"
#include "runtime/workspace.h"
#include "tested_gpu.h"

namespace samebits {
namespace {

constexpr int kCallers = 8;

void on_each_caller(const std::function<void(int)>& work) {
  std::barrier start(kCallers);
  std::vector<std::thread> threads;
  threads.reserve(kCallers);
  for (int id = 0; id < kCallers; ++id) {
    threads.emplace_back([&, id] {
      start.arrive_and_wait();
      work(id);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

// Computes softmax(input x weights), at a size that the CPU back end splits among threads.
struct Classifier {
  static constexpr int64_t kRows = 150, kInputs = 300, kClasses = 200;

  static Bits input(int seed) { return Sampler(seed).moderate(DType::kFloat32, kRows * kInputs); }

  static void apply(Backend& backend, const View& input, const View& output) {
    Workspace space(backend);
    const Bits weights = Sampler(99).moderate(DType::kFloat32, kInputs * kClasses, -8, -4);
    const View logits = space.make(DType::kFloat32, {kRows, kClasses});
    ops::matmul(backend, input, space.put(DType::kFloat32, {kInputs, kClasses}, weights), logits);
    ops::softmax(backend, logits, output);
  }

  static Bits expected(int seed) {
    reference::ReferenceBackend backend;
    Workspace space(backend);
    const View output = space.make(DType::kFloat32, {kRows, kClasses});
    apply(backend, space.put(DType::kFloat32, {kRows, kInputs}, input(seed)), output);
    return space.get(output);
  }
};

// Each calling thread computes the classifier in turn op by op and through one plan that all of
// them share.
void classify_on_each_caller(Backend& backend, const fusion::Target& target) {
  const Dims input_shape = {Classifier::kRows, Classifier::kInputs};
  const Dims output_shape = {Classifier::kRows, Classifier::kClasses};
  reference::ReferenceBackend host;
  fusion::Recorder recorder(backend, host);
  const View given = recorder.input(DType::kFloat32, input_shape);
  const View wanted = recorder.temporary(DType::kFloat32, output_shape);
  Classifier::apply(recorder, given, wanted);
  fusion::Program program = recorder.take_program();
  program.buffers[fusion::buffer_of(wanted)].kind = fusion::Buffer::Kind::kOutput;
  const fusion::Plan plan(std::move(program), target, backend);
  const std::array<Bits, 2> expected = {Classifier::expected(0), Classifier::expected(1)};

  on_each_caller([&](int id) {
    for (int round = 0; round < 6; ++round) {
      Workspace space(backend);
      const View input = space.put(DType::kFloat32, input_shape, Classifier::input(id % 2));
      const View output = space.make(DType::kFloat32, output_shape);
      if (round % 2 == 0) {
        Classifier::apply(backend, input, output);
      } else {
        std::vector<void*> addresses(plan.packed().buffer_count());
        addresses[fusion::buffer_of(given)] = input.base;
        addresses[fusion::buffer_of(wanted)] = output.base;
        std::vector<void*> arenas;
        for (const int64_t bytes : plan.packed().arena_bytes())
          arenas.push_back(space.make(DType::kUint8, {bytes}).base);
        plan.run(backend, addresses, arenas);
      }
      EXPECT_TRUE(space.get(output) == expected[id % 2]) << "in round " << round;
    }
  });
}

gpu::GpuBackend shared_gpu() { return {tested_gpu(), {.cache = DiskCache::for_user()}}; }

TEST(ManyCallers, ShareTheCpusThreadsAndAPlan) {
  const cpu::Kernels* kernels = select_cpu("auto").kernels;
  ASSERT_NE(kernels, nullptr);
  ThreadPool threads(4);
  cpu::CpuBackend backend(*kernels, threads);
  classify_on_each_caller(backend, {});
}

TEST(ManyCallers, ShareAGpuAndAPlan) {
  gpu::GpuBackend backend = shared_gpu();
  classify_on_each_caller(backend, {true, backend.kernel_limits()});
  EXPECT_EQ(backend.device().memory_use().bytes, 0);
}

TEST(ManyCallers, EachGetsItsOwnFaultFromAGpu) {
  gpu::GpuBackend backend = shared_gpu();
  backend.device().raise_faults_at_once(std::this_thread::get_id());
  on_each_caller([&](int id) {
    for (int round = 0; round < 50; ++round) {
      Workspace space(backend);
      const View table = space.put(DType::kInt32, {4}, Bits{10, 11, 12, 13});
      const View index = space.put(DType::kInt32, {1}, Bits(1, id));
      const View output = space.make(DType::kInt32, {1});
      std::string outcome;
      try {
        ops::gather(backend, "Gather", table, index, {0, 0}, output);
        outcome = text(space.get(output)[0]);
      } catch (const Error& error) {
        outcome = error.what();
      }
      EXPECT_EQ(outcome,
                id < 4 ? text(10 + id) : text("Gather: indices[0] = ", id, " is not in [0, 4)"));
    }
  });
}

TEST(ManyCallers, NeverDrawTheSameCounters) {
  RandomStreams streams;
  RandomStream stream(streams, {"function", "node", 1, 2}, true);
  std::array<std::vector<uint64_t>, kCallers> drawn;
  on_each_caller([&](int id) {
    for (int round = 0; round < 200; ++round) {
      RandomStream passing(streams, {"function", "passing", id, round}, true);
      passing.reserve(1);
      drawn[id].push_back(stream.reserve(1)[1]);
      EXPECT_GE(streams.save().size(), 2U);
    }
  });
  std::set<uint64_t> all;
  for (const std::vector<uint64_t>& each : drawn) all.insert(each.begin(), each.end());
  EXPECT_EQ(std::ssize(all), 200 * kCallers);
}

TEST(ManyCallers, NeverReadHalfOfACacheEntry) {
  const DiskCache cache(std::filesystem::path(testing::TempDir()) / text("samebits-", getpid()));
  on_each_caller([&](int id) {
    for (int round = 0; round < 50; ++round) {
      cache.save("key", std::string(100000, static_cast<char>('a' + id)));
      const std::string value = cache.load("key").value_or("?");
      EXPECT_TRUE(value == std::string(100000, value[0]));
    }
  });
  EXPECT_EQ(std::filesystem::remove_all(cache.folder()), 2U);
}

}  // namespace
}  // namespace samebits

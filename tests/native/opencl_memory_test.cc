#include <gtest/gtest.h>

#include <thread>

#include "backends/opencl/backend.h"
#include "core/value.h"
#include "runtime/samples.h"
#include "runtime/selection.h"
#include "runtime/workspace.h"

namespace samebits {
namespace {

opencl::DeviceInfo small_device() {
  opencl::DeviceInfo info = select_gpus("opencl").devices.at(0);
  info.largest_buffer_bytes = 1 << 20;
  info.memory_bytes = 3 << 20;
  return info;
}

Code failure_of(Backend& backend, int64_t bytes) {
  try {
    backend.release(backend.allocate(bytes));
  } catch (const Error& error) {
    return error.code();
  }
  return Code::kInternal;
}

TEST(OpenClMemory, AReleasedBufferServesANearSize) {
  opencl::OpenClBackend backend(small_device(), {});
  void* first = backend.allocate(100000);
  backend.release(first);
  EXPECT_EQ(backend.allocate(100100), first);
}

TEST(OpenClMemory, RunningOutIsAnErrorThatPasses) {
  opencl::OpenClBackend backend(small_device(), {});
  EXPECT_EQ(failure_of(backend, (1 << 20) + 1), Code::kResourceExhausted);
  void* first = backend.allocate(1 << 20);
  backend.allocate(1 << 20);
  backend.allocate(1 << 20);
  EXPECT_EQ(failure_of(backend, 1), Code::kResourceExhausted);
  backend.release(first);
  EXPECT_NO_THROW(backend.allocate(900000));
}

TEST(OpenClMemory, AHostAddressIsAnErrorAndNotACrash) {
  opencl::OpenClBackend backend(small_device(), {});
  int value = 0;
  EXPECT_THROW(backend.upload(&value, &value, sizeof value), Error);
}

TEST(OpenClMemory, ThreadsShareOneQueue) {
  opencl::OpenClBackend backend(small_device(), {.cache = DiskCache::for_user()});
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (uint64_t id = 0; id < 4; ++id) {
    threads.emplace_back([&backend, id] {
      Workspace space(backend);
      const View total = space.put(DType::kInt32, {50}, Bits(50, 0));
      for (int step = 0; step < 500; ++step) {
        Workspace temporary(backend);
        Expression e(total.shape);
        e.store(total, e.load(total) + e.load(temporary.put(DType::kInt32, {50}, Bits(50, id))));
        backend.elementwise(e);
      }
      EXPECT_EQ(space.get(total), Bits(50, 500 * id));
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace samebits

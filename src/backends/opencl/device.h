// What the primitives need from a GPU: memory, copies and launches, all on one in-order queue.
// Nothing above this interface calls OpenCL.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <thread>

#include "backends/opencl/buffers.h"
#include "backends/opencl/discovery.h"
#include "backends/opencl/options.h"
#include "core/expression.h"

namespace samebits::opencl {

// A kernel takes a number as one `long`, and memory as a pointer and a `long` offset in bytes.
struct Argument {
  bool is_memory;
  const void* base;
  int64_t value;
};

struct Launch {
  std::string key;  // Equal keys mean equal source.
  std::function<std::string()> source;
  SmallVector<Argument, 32> arguments;
  int64_t groups = 0;
  int64_t group_size = 0;
  // If set, the kernel's last parameters are FAULT_PARAMETERS.
  FaultMessage fault_message;
};

class Device {
 public:
  Device() = default;
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  virtual void* allocate(int64_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual void upload(void* memory, const void* host, int64_t bytes) = 0;
  virtual void copy(void* to, const void* from, int64_t bytes) = 0;
  virtual void launch(const Launch& launch) = 0;
  // Waits for all earlier work, even if `bytes` is zero, and raises a recorded fault; unless it
  // reads a few bytes that were uploaded and have not been used.
  virtual void download(void* host, const void* memory, int64_t bytes) = 0;

  // A queued fault goes to whoever reads next, which is wrong once several threads have work of
  // their own. From now on a launch that can fault waits, and raises its own. A fault of earlier
  // work is kept for `earlier_caller`.
  virtual void raise_faults_at_once(std::thread::id earlier_caller) = 0;

  virtual MemoryUse memory_use() const = 0;
  virtual void reset_peak_memory() = 0;
};

std::unique_ptr<Device> open_device(const DeviceInfo& info, const Options& options);

// The kernels and device copies that this process has queued so far.
int64_t launch_count();
// The times that it has waited for a device to finish, as for each read-back.
int64_t wait_count();

}  // namespace samebits::opencl

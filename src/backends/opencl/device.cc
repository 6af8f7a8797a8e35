#include "backends/opencl/device.h"

#include <array>
#include <atomic>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "backends/opencl/buffers.h"
#include "backends/opencl/programs.h"

namespace samebits::opencl {
namespace {

// Some drivers start nothing until a flush, and others are slow to flush.
constexpr int kLaunchesPerFlush = 16;
// How far the host may run ahead of the device.
constexpr size_t kMostInFlight = 256;
constexpr int64_t kMostStagedBytes = int64_t{64} << 20;
constexpr size_t kMostUnreadChecks = 4096;

// As kernels/prelude.cl writes it.
struct FaultRecord {
  int64_t site;  // From 1; zero while there is no fault.
  int64_t position;
  int64_t value;
};

constexpr FaultRecord kNoFault{};

std::atomic<int64_t> launches = 0;
std::atomic<int64_t> waits = 0;

class OpenClDevice final : public Device {
 public:
  OpenClDevice(DeviceInfo info, Options options)
      : info_(std::move(info)),
        options_(std::move(options)),
        context_(create("clCreateContext", api().CreateContext, nullptr, 1, &info_.id, nullptr,
                        nullptr)),
        queue_(
            create("clCreateCommandQueue", api().CreateCommandQueue, context_.get(), info_.id, 0)),
        buffers_(context_.get(), info_.largest_buffer_bytes, info_.memory_bytes),
        programs_(context_.get(), info_, options_),
        fault_record_(buffers_.locate(buffers_.allocate(sizeof(FaultRecord)))) {
    write(fault_record_, &kNoFault, sizeof kNoFault, false);
  }

  ~OpenClDevice() override { api().Finish(queue_.get()); }

  void* allocate(int64_t bytes) override { return buffers_.allocate(bytes); }
  void release(void* memory) noexcept override { buffers_.release(memory); }

  void upload(void* memory, const void* host, int64_t bytes) override {
    if (bytes == 0) return;
    const Location to = buffers_.locate(memory);
    if (bytes > kMostStagedBytes) {
      write(to, host, bytes, true);
      return;
    }
    // A blocking write would wait for every kernel before it, so the driver gets a copy instead.
    const auto* first = static_cast<const std::byte*>(host);
    InFlight work{{}, {first, first + bytes}};
    const std::lock_guard lock(mutex_);
    work.event = write(to, work.staged.data(), bytes, false);
    track(std::move(work));
    buffers_.remember(memory, host, bytes);
  }

  void copy(void* to, const void* from, int64_t bytes) override {
    const Location source = buffers_.locate(from);
    const Location target = buffers_.locate(to);
    const std::lock_guard lock(mutex_);
    enqueue("clEnqueueCopyBuffer", [&](EventId* event) {
      return api().EnqueueCopyBuffer(queue_.get(), source.buffer, target.buffer, source.offset,
                                     target.offset, bytes, 0, nullptr, event);
    });
  }

  void launch(const Launch& launch) override {
    KernelId kernel = programs_.kernel(launch.key, launch.source);
    const std::lock_guard lock(mutex_);
    uint32_t index = 0;
    const auto pass = [&](const auto& value) {
      // NOLINTNEXTLINE(bugprone-sizeof-expression): a buffer is passed as its handle.
      check(api().SetKernelArg(kernel, index++, sizeof value, &value), "clSetKernelArg");
    };
    for (const Argument& argument : launch.arguments) {
      if (!argument.is_memory) {
        pass(argument.value);
        continue;
      }
      // An empty view has no address, and no kernel reads it.
      const Location at = argument.base == nullptr ? fault_record_ : buffers_.locate(argument.base);
      pass(at.buffer);
      pass(static_cast<int64_t>(at.offset) + argument.value);
    }
    if (launch.fault_message) {
      if (unread_checks_.size() >= kMostUnreadChecks) read_fault_record();
      unread_checks_.push_back(launch.fault_message);
      pass(fault_record_.buffer);
      pass(static_cast<int64_t>(unread_checks_.size()));
    }
    const size_t local = launch.group_size;
    const size_t global = launch.groups * local;
    enqueue("clEnqueueNDRangeKernel", [&](EventId* event) {
      return api().EnqueueNDRangeKernel(queue_.get(), kernel, 1, nullptr, &global, &local, 0,
                                        nullptr, event);
    });
  }

  void download(void* host, const void* memory, int64_t bytes) override {
    if (bytes > 0 && buffers_.recall(host, memory, bytes)) return;
    ++waits;
    if (bytes > 0) {
      read(host, buffers_.locate(memory), bytes);
    } else {
      check(api().Finish(queue_.get()), "clFinish");
    }
    const std::lock_guard lock(mutex_);
    if (!unread_checks_.empty()) read_fault_record();
    retire();
    if (const std::optional<std::string> fault = std::exchange(fault_, std::nullopt)) {
      throw Error(Code::kInvalidArgument, *fault);
    }
  }

 private:
  struct InFlight {
    Owned<EventId> event;
    std::vector<std::byte> staged;
  };

  Owned<EventId> write(const Location& to, const void* host, int64_t bytes, bool wait) const {
    EventId event = nullptr;
    check(api().EnqueueWriteBuffer(queue_.get(), to.buffer, wait ? 1 : 0, to.offset, bytes, host, 0,
                                   nullptr, &event),
          "clEnqueueWriteBuffer");
    return Owned<EventId>(event);
  }

  void read(void* host, const Location& from, int64_t bytes) const {
    check(api().EnqueueReadBuffer(queue_.get(), from.buffer, 1, from.offset, bytes, host, 0,
                                  nullptr, nullptr),
          "clEnqueueReadBuffer");
  }

  template <class Enqueue>
  void enqueue(const char* call, const Enqueue& command) {
    ++launches;
    const bool flushes = ++unflushed_ >= kLaunchesPerFlush;
    EventId event = nullptr;
    check(command(flushes ? &event : nullptr), call);
    if (!flushes) return;
    unflushed_ = 0;
    track({Owned<EventId>(event), {}});
    check(api().Flush(queue_.get()), "clFlush");
  }

  void track(InFlight work) {
    staged_bytes_ += std::ssize(work.staged);
    in_flight_.push_back(std::move(work));
    retire();
  }

  // Forgets finished work, waiting for it only if the host is too far ahead.
  void retire() {
    while (!in_flight_.empty()) {
      EventId event = in_flight_.front().event.get();
      int32_t state = 0;
      check(api().GetEventInfo(event, kEventStatus, sizeof state, &state, nullptr),
            "clGetEventInfo");
      if (state > kComplete) {
        if (in_flight_.size() <= kMostInFlight && staged_bytes_ <= kMostStagedBytes) return;
        check(api().WaitForEvents(1, &event), "clWaitForEvents");
      }
      staged_bytes_ -= std::ssize(in_flight_.front().staged);
      in_flight_.pop_front();
      if (state < 0) check(state, "a queued OpenCL command");
    }
  }

  void read_fault_record() {
    FaultRecord record{};
    read(&record, fault_record_, sizeof record);
    const std::vector<FaultMessage> checks = std::exchange(unread_checks_, {});
    if (record.site == 0) return;
    write(fault_record_, &kNoFault, sizeof kNoFault, false);
    ensure(record.site <= std::ssize(checks), "the device's fault record is damaged");
    if (!fault_) fault_ = checks[record.site - 1](record.position, record.value);
  }

  const DeviceInfo info_;
  const Options options_;
  const Owned<ContextId> context_;
  const Owned<QueueId> queue_;
  BufferPool buffers_;
  Programs programs_;
  const Location fault_record_;

  std::mutex mutex_;  // Guards what follows, and the kernels' arguments.
  int unflushed_ = 0;
  std::deque<InFlight> in_flight_;
  int64_t staged_bytes_ = 0;
  std::vector<FaultMessage> unread_checks_;
  std::optional<std::string> fault_;
};

}  // namespace

int64_t launch_count() { return launches; }
int64_t wait_count() { return waits; }

std::unique_ptr<Device> open_device(const DeviceInfo& info, const Options& options) {
  return std::make_unique<OpenClDevice>(info, options);
}

}  // namespace samebits::opencl

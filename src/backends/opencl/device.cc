#include "backends/opencl/device.h"

#include <atomic>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "backends/opencl/programs.h"
#include "backends/opencl/queue.h"
#include "core/forks.h"

namespace samebits::opencl {
namespace {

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
        buffers_(context_.get(), info_.largest_buffer_bytes, info_.memory_bytes),
        programs_(context_.get(), info_, options_),
        fault_record_(create("clCreateBuffer", api().CreateBuffer, context_.get(), kReadWrite,
                             sizeof(FaultRecord), nullptr)),
        queue_(context_.get(), info_.id) {
    clear_fault_record();
  }

  void* allocate(int64_t bytes) override {
    require_own_process();
    return buffers_.allocate(bytes);
  }

  void release(void* memory) noexcept override {
    if (!witness_.is_inherited()) buffers_.release(memory);
  }

  void upload(void* memory, const void* host, int64_t bytes) override {
    if (bytes == 0) return;
    require_own_process();
    const Location to = buffers_.locate(memory);
    if (bytes > Queue::kMostStagedBytes) {
      const std::lock_guard lock(mutex_);
      write(to, host, bytes, true);
      return;
    }
    // A blocking write would wait for every kernel before it, so the driver gets a copy instead.
    const auto* first = static_cast<const std::byte*>(host);
    std::vector<std::byte> staged(first, first + bytes);
    const std::lock_guard lock(mutex_);
    Owned<EventId> event = write(to, staged.data(), bytes, false);
    queue_.note_write(std::move(event), std::move(staged));
    buffers_.remember(memory, host, bytes);
  }

  void copy(void* to, const void* from, int64_t bytes) override {
    require_own_process();
    const Location source = buffers_.locate(from);
    const Location target = buffers_.locate(to);
    const std::lock_guard lock(mutex_);
    enqueue("clEnqueueCopyBuffer", [&](EventId* event) {
      return api().EnqueueCopyBuffer(queue_.id(), source.buffer, target.buffer, source.offset,
                                     target.offset, bytes, 0, nullptr, event);
    });
  }

  void launch(const Launch& launch) override {
    require_own_process();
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
      const Location at = argument.base == nullptr ? record() : buffers_.locate(argument.base);
      pass(at.buffer);
      pass(static_cast<int64_t>(at.offset) + argument.value);
    }
    if (launch.fault_message) {
      if (unread_checks_.size() >= kMostUnreadChecks) read_fault_record();
      unread_checks_.push_back(launch.fault_message);
      pass(fault_record_.get());
      pass(static_cast<int64_t>(unread_checks_.size()));
    }
    const size_t local = launch.group_size;
    const size_t global = launch.groups * local;
    enqueue("clEnqueueNDRangeKernel", [&](EventId* event) {
      return api().EnqueueNDRangeKernel(queue_.id(), kernel, 1, nullptr, &global, &local, 0,
                                        nullptr, event);
    });
    if (launch.fault_message && raises_at_once_) {
      ++waits;
      read_fault_record();
      raise(fault_);
    }
  }

  void download(void* host, const void* memory, int64_t bytes) override {
    require_own_process();
    if (bytes > 0 && buffers_.recall(host, memory, bytes)) return;
    ++waits;
    // Other threads may go on queueing meanwhile.
    const int32_t status =
        bytes > 0 ? read(host, buffers_.locate(memory), bytes) : api().Finish(queue_.id());
    const std::lock_guard lock(mutex_);
    queue_.check_wait(status, bytes > 0 ? "clEnqueueReadBuffer" : "clFinish");
    queue_.retire();
    read_fault_record();
    if (std::this_thread::get_id() == earlier_caller_) raise(earlier_fault_);
    raise(fault_);
  }

  void raise_faults_at_once(std::thread::id earlier_caller) override {
    require_own_process();
    const std::lock_guard lock(mutex_);
    if (raises_at_once_) return;
    read_fault_record();
    earlier_fault_ = std::exchange(fault_, std::nullopt);
    earlier_caller_ = earlier_caller;
    raises_at_once_ = true;
  }

  MemoryUse memory_use() const override { return buffers_.use(); }
  void reset_peak_memory() override { buffers_.reset_peak(); }

 private:
  static void raise(std::optional<std::string>& fault) {
    if (const std::optional<std::string> message = std::exchange(fault, std::nullopt))
      throw Error(Code::kInvalidArgument, *message);
  }

  void require_own_process() const {
    if (!witness_.is_inherited()) return;
    fail(Code::kFailedPrecondition,
         "this process was forked from one that was using the GPU, and a driver does not survive "
         "that; start it with multiprocessing's \"spawn\" or \"forkserver\" method");
  }

  // A driver may first find a buffer's memory when a command needs it.
  template <class Command>
  int32_t with_room(const char* call, const Command& command) {
    queue_.require_sound();
    int32_t status = command();
    if (is_out_of_memory(status) && buffers_.make_room()) {
      queue_.check_wait(api().Finish(queue_.id()), "clFinish");
      status = command();
    }
    if (is_out_of_memory(status)) {
      fail(Code::kResourceExhausted, call, " ran out of memory or resources (OpenCL error ", status,
           ") with ", buffers_.use().bytes, " bytes in use");
    }
    return status;
  }

  Owned<EventId> write(const Location& to, const void* host, int64_t bytes, bool wait) {
    constexpr const char* kCall = "clEnqueueWriteBuffer";
    EventId event = nullptr;
    const int32_t status = with_room(kCall, [&] {
      return api().EnqueueWriteBuffer(queue_.id(), to.buffer, wait ? 1 : 0, to.offset, bytes, host,
                                      0, nullptr, &event);
    });
    Owned<EventId> owned(event);
    queue_.check_wait(status, kCall);
    return owned;
  }

  int32_t read(void* host, const Location& from, int64_t bytes) const {
    return api().EnqueueReadBuffer(queue_.id(), from.buffer, 1, from.offset, bytes, host, 0,
                                   nullptr, nullptr);
  }

  template <class Enqueue>
  void enqueue(const char* call, const Enqueue& command) {
    ++launches;
    check(with_room(call, [&] { return command(queue_.next_event()); }), call);
    queue_.note_command();
  }

  Location record() const { return {fault_record_.get(), 0}; }
  void clear_fault_record() { write(record(), &kNoFault, sizeof kNoFault, true); }

  // If a call fails here, all stays as it was for the next attempt.
  void read_fault_record() {
    if (unread_checks_.empty()) return;
    FaultRecord found{};
    queue_.check_wait(read(&found, record(), sizeof found), "clEnqueueReadBuffer");
    if (found.site != 0) clear_fault_record();
    const std::vector<FaultMessage> checks = std::exchange(unread_checks_, {});
    if (found.site == 0) return;
    ensure(found.site > 0 && found.site <= std::ssize(checks),
           "the device's fault record is damaged");
    if (!fault_) fault_ = checks[found.site - 1](found.position, found.value);
  }

  const ForkWitness witness_;
  const DeviceInfo info_;
  const Options options_;
  const Owned<ContextId> context_;
  BufferPool buffers_;
  Programs programs_;
  const Owned<BufferId> fault_record_;

  std::mutex mutex_;  // Guards what follows, and the kernels' arguments.
  Queue queue_;
  std::vector<FaultMessage> unread_checks_;
  std::optional<std::string> fault_;
  bool raises_at_once_ = false;
  std::thread::id earlier_caller_;
  std::optional<std::string> earlier_fault_;
};

}  // namespace

int64_t launch_count() { return launches; }
int64_t wait_count() { return waits; }

std::unique_ptr<Device> open_device(const DeviceInfo& info, const Options& options) {
  return std::make_unique<OpenClDevice>(info, options);
}

}  // namespace samebits::opencl

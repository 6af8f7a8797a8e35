// The interface of a back end: a device that owns memory and runs the primitives of primitives.h.
//
// Work takes effect in the order of the calls, but a GPU may run it after a call has returned. So
// memory may be released as soon as the last call that uses it has been made. Any thread may call a
// back end.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "core/primitives.h"

namespace samebits {

// How many parameters one GPU kernel may take. Fusion keeps each kernel within these limits.
struct KernelLimits {
  int64_t most_buffers = INT32_MAX;
  int64_t most_argument_bytes = INT32_MAX;  // Each buffer and each number counts as 8 bytes.
};

enum class BackendKind : uint8_t { kReference, kCpu, kGpu };

// Returns "reference", "cpu" or "gpu".
constexpr std::string_view name_of(BackendKind kind) {
  return kind == BackendKind::kGpu ? "gpu" : kind == BackendKind::kCpu ? "cpu" : "reference";
}

class Backend;
class Shortcuts;

// Steps that call the same primitives each time that they run. Only their memory changes, which is
// given as the addresses of some blocks.
class Routine {
 public:
  Routine() = default;
  Routine(const Routine&) = delete;
  Routine& operator=(const Routine&) = delete;
  virtual ~Routine() = default;

  virtual int step_count() const = 0;
  // Points the views of the steps into these blocks.
  virtual void point_at(std::span<void* const> blocks) = 0;
  virtual void run_step(int step, Backend& backend) const = 0;
};

// Does the work of one routine at less cost to the host than running its steps has. Only one thread
// at a time may call it.
class Replayer {
 public:
  Replayer() = default;
  Replayer(const Replayer&) = delete;
  Replayer& operator=(const Replayer&) = delete;
  virtual ~Replayer() = default;

  // Does all the work on `blocks` and returns true, or does none of it and returns false. Either
  // way, it may leave the routine pointing anywhere. If it throws, `step` is the step that failed.
  virtual bool replay(std::span<void* const> blocks, int& step) = 0;
};

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  // A GPU's name, an instruction set or "reference", for people to read. Code that needs to know
  // what sort of back end this is asks for `kind`.
  virtual std::string name() const = 0;
  virtual BackendKind kind() const = 0;
  bool is_gpu() const { return kind() == BackendKind::kGpu; }
  // Whether the back end can do arithmetic in `dtype`. A GPU cannot in float64.
  virtual bool computes(DType dtype) const = 0;
  virtual KernelLimits kernel_limits() const { return {}; }
  // The width of the panels of ops/layers/panels.h that the back end reads in place, or 0.
  virtual int64_t panel_width() const { return 0; }
  // A hint that `work` is about to run. A back end that compiles kernels may call `work` on a
  // second back end that runs nothing (a rehearsal), to learn which kernels are needed and to
  // compile them in parallel.
  virtual void prepare(const std::function<void(Backend&)>& /*work*/) {}
  // Returns null if the back end has no cheaper way to repeat a routine. The routine and the back
  // end must outlive the replayer.
  virtual std::unique_ptr<Replayer> make_replayer(Routine& /*routine*/) { return nullptr; }

  // Returns memory that is aligned to 64 bytes, or fails with kResourceExhausted.
  virtual void* allocate(int64_t bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  // Copies from the host to the back end. `host` may be reused as soon as this returns.
  virtual void upload(void* memory, const void* host, int64_t bytes) = 0;
  // `download` copies from the back end to the host, and `finish` waits for all earlier work. Both
  // raise the first fault, such as a bad index, that the work they waited for has recorded.
  virtual void download(void* host, const void* memory, int64_t bytes) = 0;
  virtual void finish() = 0;
  // On a back end that raises faults later than they occur, this is an int32 scalar in its memory
  // that is non-zero after a fault. Updates of variables read the flag and change nothing while it
  // is set, as if the fault had been raised at once.
  virtual std::optional<View> fault_flag() { return {}; }

  // The primitives, which primitives.h defines.
  virtual void elementwise(const Expression& expression) = 0;
  virtual void reduce(const Reduce& reduce) = 0;
  virtual void dot(const Dot& dot) = 0;
  virtual void gather(const Gather& gather) = 0;
  virtual void scatter(const Scatter& scatter) = 0;
  virtual void sort(const Sort& sort) = 0;
  virtual void scan(const Scan& scan) = 0;
  virtual void random(const Random& random) = 0;
  // Copies between two views of the same shape and element size, without changing any bit.
  virtual void copy(const View& from, const View& to) = 0;

  // The steps of shortcuts.h, or null if the back end has none.
  virtual Shortcuts* shortcuts() { return nullptr; }
  // Calls `work`, which reads the views and writes all of the last one. A plan for the CPU keeps it
  // as one step, so that it can take shortcuts and use `by_rows` when it runs. So `work` must own
  // what it captures, must not be able to fault, and is then not fused with its neighbours.
  using StepWork = std::function<void(Backend&, std::span<const View>)>;
  virtual void as_one_step(std::initializer_list<View> views, const StepWork& work) {
    work(*this, views);
  }

  // Calls `work` on ranges of rows that together cover [0, rows). The rows, of `width` elements
  // each, must not depend on each other, and the work must not be able to fault. A back end may
  // choose short ranges, so that a row stays in its cache from one primitive to the next.
  using RowWork = std::function<void(Backend&, int64_t first, int64_t count)>;
  virtual void by_rows(int64_t rows, int64_t /*width*/, const RowWork& work) {
    work(*this, 0, rows);
  }
};

// The base of the back ends that compute in host memory, and finish each call before it returns.
class HostBackend : public Backend {
 public:
  bool computes(DType /*dtype*/) const final { return true; }
  void* allocate(int64_t bytes) final;
  void release(void* memory) noexcept final;
  void upload(void* memory, const void* host, int64_t bytes) final;
  void download(void* host, const void* memory, int64_t bytes) final;
  void finish() final {}
};

// A row-major array that owns its memory on a back end.
class Array {
 public:
  Array(Backend& backend, DType dtype, const Dims& shape);
  Array(Backend& backend, DType dtype, const Dims& shape, const void* host)
      : Array(backend, dtype, shape) {
    upload(host);
  }
  Array(const Array&) = delete;
  Array& operator=(const Array&) = delete;
  ~Array() { backend_.release(view_.base); }

  const View& view() const { return view_; }
  void upload(const void* host) const {
    backend_.upload(view_.base, host, view_.count() * size_of(view_.dtype));
  }

 private:
  Backend& backend_;
  View view_;
};

}  // namespace samebits

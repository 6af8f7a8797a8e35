// The OpenCL back end. Each primitive is a file in kernels/, completed by its expressions.
#pragma once

#include <memory>
#include <string_view>

#include "backends/opencl/binding.h"
#include "backends/opencl/device.h"
#include "core/backend.h"

namespace samebits::opencl {

class DotPlan;

class OpenClBackend final : public Backend {
 public:
  OpenClBackend(const DeviceInfo& info, const Options& options);

  std::string name() const override { return info_.label(); }
  bool computes(DType dtype) const override { return dtype != DType::kFloat64; }

  Device& device() const { return *device_; }

  void* allocate(int64_t bytes) override { return device_->allocate(bytes); }
  void release(void* memory) noexcept override { device_->release(memory); }
  void upload(void* memory, const void* host, int64_t bytes) override {
    device_->upload(memory, host, bytes);
  }
  void download(void* host, const void* memory, int64_t bytes) override {
    device_->download(host, memory, bytes);
  }
  void finish() override { device_->download(nullptr, nullptr, 0); }

  void elementwise(const Expression& expression) override;
  void reduce(const Reduce& reduce) override;
  void dot(const Dot& dot) override;
  void gather(const Gather& gather) override;
  void scatter(const Scatter& scatter) override;
  void sort(const Sort& sort) override;
  void scan(const Scan& scan) override;
  void random(const Random& random) override;
  void copy(const View& from, const View& to) override;

 private:
  struct Macro {
    std::string_view name;
    std::string value;
  };

  // One launch of a kernel file. Its parameters are `arguments`, then those of each binding.
  struct Kernel {
    std::string_view name;
    std::string_view source;
    SmallVector<Macro, 12> macros = {};
    SmallVector<Argument, 8> arguments = {};
    SmallVector<const Binding*, 3> bindings = {};
    SmallVector<Function, 2> functions = {};  // Of float32, that the file itself calls.
    std::string (*more_source)() = nullptr;   // Comes before the file.
    int64_t groups = 0;
    int64_t group_size = 0;
    FaultMessage fault_message = nullptr;
  };

  static Argument number(int64_t value) { return {false, nullptr, value}; }
  static Argument memory(const View& view) {
    return {true, view.base, view.offset * size_of(view.dtype)};
  }
  void run(const Kernel& kernel);
  // The two ways to do a dot. `output` has a batch for each piece of the depth; see kernels/dot.cl.
  void multiply_tiles(const Dot& dot, const DotPlan& plan, const Binding& output);
  void multiply_chains(const Dot& dot, const DotPlan& plan, const Binding& output);

  const DeviceInfo info_;
  const bool cpu_tiles_;
  const bool wide_indices_;
  const int64_t group_size_;  // 256, which Apple allows, or 64.
  const std::unique_ptr<Device> device_;
};

// Changes whenever the source of any kernel might.
std::string source_digest();

}  // namespace samebits::opencl

// A back end's memory as a TensorFlow allocator, with statistics and a limit.
#pragma once

#include <algorithm>
#include <mutex>
#include <unordered_map>

#include "core/backend.h"
#include "tensorflow/bridge.h"
#include "tensorflow/core/framework/allocator.h"

namespace samebits::plugin {

class GpuAllocator final : public tf::Allocator {
 public:
  GpuAllocator(Backend& backend, int64_t limit) : backend_(backend) { stats_.bytes_limit = limit; }

  std::string Name() override { return "samebits"; }
  tf::AllocatorMemoryType GetMemoryType() const override {
    return tf::AllocatorMemoryType::kDevice;
  }

  // TensorFlow turns null into a ResourceExhaustedError that names the shape.
  void* AllocateRaw(size_t /*alignment*/, size_t size) override {
    const std::lock_guard lock(mutex_);
    if (size > static_cast<size_t>(stats_.bytes_limit.value_or(0) - stats_.bytes_in_use))
      return nullptr;
    const auto bytes = static_cast<int64_t>(size);
    void* memory = nullptr;
    if (!guarded("", [&] { sizes_[memory = backend_.allocate(bytes)] = bytes; }).ok())
      return nullptr;
    ++stats_.num_allocs;
    stats_.bytes_in_use += bytes;
    stats_.peak_bytes_in_use = std::max(stats_.peak_bytes_in_use, stats_.bytes_in_use);
    stats_.largest_alloc_size = std::max(stats_.largest_alloc_size, bytes);
    return memory;
  }

  void DeallocateRaw(void* memory) override {
    const std::lock_guard lock(mutex_);
    const auto entry = sizes_.extract(memory);
    if (entry.empty()) return;
    stats_.bytes_in_use -= entry.mapped();
    backend_.release(memory);
  }

  std::optional<tf::AllocatorStats> GetStats() override {
    const std::lock_guard lock(mutex_);
    return stats_;
  }

  bool ClearStats() override {
    const std::lock_guard lock(mutex_);
    stats_.num_allocs = 0;
    stats_.peak_bytes_in_use = stats_.bytes_in_use;
    stats_.largest_alloc_size = 0;
    return true;
  }

 private:
  Backend& backend_;
  std::mutex mutex_;
  tf::AllocatorStats stats_;
  std::unordered_map<void*, int64_t> sizes_;
};

}  // namespace samebits::plugin

// Builds kernels when they are first needed, and keeps them in memory and on disk.
#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <unordered_map>

#include "backends/opencl/discovery.h"
#include "backends/opencl/options.h"

namespace samebits::opencl {

class Programs {
 public:
  Programs(ContextId context, const DeviceInfo& device, const Options& options);

  // The kernel called `run` in the source that `key` stands for.
  KernelId kernel(const std::string& key, const std::function<std::string()>& source);

 private:
  Owned<ProgramId> build_cached(const std::string& source) const;
  Owned<ProgramId> build_binary(const std::string& binary) const;
  Owned<ProgramId> build_source(const std::string& source) const;

  ContextId context_;
  const DeviceInfo& device_;
  const Options& options_;
  std::string flags_;
  std::mutex mutex_;
  std::unordered_map<std::string, Owned<KernelId>> kernels_;
};

}  // namespace samebits::opencl

// The OpenCL devices of this machine.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "backends/opencl/api.h"

namespace samebits::opencl {

struct DeviceInfo {
  DeviceId id = nullptr;
  std::string platform;
  std::string name;
  std::string driver;
  bool is_gpu = false;
  bool is_cpu = false;
  bool claims_exact_divide = false;
  int64_t memory_bytes = 0;
  int64_t largest_buffer_bytes = 0;
  int64_t largest_group = 0;
  int64_t vector_width = 0;
  int64_t compute_units = 1;

  std::string label() const { return name + " (" + platform + ")"; }
  // What a cached program or verdict is valid for.
  std::string identity() const { return label() + '\n' + driver + '\n'; }
  // Mesa's software renderer ends a work-item's loops after 65,535 rounds in all, without an error.
  bool cuts_loops_short() const { return name.starts_with("llvmpipe"); }
};

// In the loader's order. Empty without a loader; a platform that fails to answer is left out.
std::vector<DeviceInfo> find_devices();

}  // namespace samebits::opencl

// What SAMEBITS_GPU and SAMEBITS_CPU select. A bad value is never fatal: it gives one line that
// lists the valid choices, and the default applies.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backends/cpu/kernels.h"
#include "backends/opencl/discovery.h"

namespace samebits {

struct GpuSelection {
  std::vector<opencl::DeviceInfo> devices;  // /GPU:0, /GPU:1, ..., before their self-tests.
  std::string complaint;
};

// `find` is called only if the setting may need a device.
GpuSelection select_gpus(
    const std::string& setting,
    const std::function<std::vector<opencl::DeviceInfo>()>& find = opencl::find_devices);

struct CpuSelection {
  const cpu::Kernels* kernels;  // Null for the reference back end.
  std::string complaint;
};

CpuSelection select_cpu(const std::string& setting);

}  // namespace samebits

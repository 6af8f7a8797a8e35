// Matrix products beside a baseline library, which is opened at run time. An empty `baseline` means
// the system's.
#pragma once

#include <string>

#include "backends/cpu/kernels.h"
#include "backends/opencl/discovery.h"

namespace samebits::bench {

// Beside OpenBLAS, on one thread and on all.
void time_cpu(const cpu::Kernels& kernels, const std::string& baseline);
// Beside CLBlast, on the same device.
void time_opencl(const opencl::DeviceInfo& device, const std::string& baseline);

}  // namespace samebits::bench

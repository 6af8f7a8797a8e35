// Decides whether an OpenCL device may be used, and with which divide.
#pragma once

#include <memory>
#include <string>

#include "backends/opencl/backend.h"

namespace samebits {

struct Admission {
  std::unique_ptr<opencl::OpenClBackend> backend;  // Null if the device is refused.
  bool software_divide = false;
  std::string refusal;  // One line.
};

enum class Verdict : uint8_t { kMayBeCached, kFresh };

// Runs the self-test, or takes its verdict from the cache of `options`.
Admission admit(const opencl::DeviceInfo& device, opencl::Options options,
                Verdict verdict = Verdict::kMayBeCached);

}  // namespace samebits

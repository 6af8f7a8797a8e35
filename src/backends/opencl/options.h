// How the OpenCL back end compiles its kernels. None of this may change a result; the conformance
// suite's hostile mode shows that.
#pragma once

#include <functional>
#include <string>

#include "core/disk_cache.h"

namespace samebits::opencl {

struct Options {
  // Divide and take roots in integer arithmetic, for a device whose own are not exact.
  bool software_divide = false;
  // Let the compiler fuse products into sums, as one that ignores the pragma would.
  bool contraction = false;
  bool denormals_are_zero = false;
  // Use a GPU's tile sizes even if the device is a CPU.
  bool gpu_tiles = false;
  // Use 64-bit indices even where 32 bits would do.
  bool wide_indices = false;
  DiskCache cache = DiskCache();
  // Changes each program's source. Tests plant faults with it.
  std::function<std::string(std::string)> edit_source = nullptr;
};

}  // namespace samebits::opencl

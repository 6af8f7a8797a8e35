#include "backends/opencl/backend.h"
#include "backends/opencl/sources.h"

namespace samebits::opencl {

void OpenClBackend::scan(const Scan& scan) {
  const View& lanes = scan.lanes;
  if (lanes.count() == 0) return;
  const int64_t items = lanes.shape[0] * divide_up(lanes.shape[1], scan.chunk) * lanes.shape[2];
  Kernel kernel{.name = "scan",
                .source = kScanSource,
                .macros = {{"LANE", std::string(lane_type_name(lanes.dtype))},
                           {"JOIN", function_name(scan.function, lanes.dtype)}},
                .arguments = {number(items), number(scan.chunk), number(lanes.shape[1]),
                              number(lanes.shape[2]), memory(lanes)},
                .groups = divide_up(items, group_size_),
                .group_size = group_size_};
  if (is_float(lanes.dtype)) kernel.functions.push_back(scan.function);
  run(kernel);
}

}  // namespace samebits::opencl

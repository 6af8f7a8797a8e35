#include "backends/opencl/backend.h"
#include "backends/opencl/sources.h"

namespace samebits::opencl {

void OpenClBackend::gather(const Gather& gather) {
  const int64_t count = gather.output.count();
  if (count == 0) return;
  const Dims& shape = gather.table.shape;
  const DType carrier = carrier_type(size_of(gather.table.dtype));
  run({.name = "gather",
       .source = kGatherSource,
       .macros = {{"ELEMENT", std::string(stored_type_name(carrier))},
                  {"INDEX", std::string(stored_type_name(gather.indices.dtype))}},
       .arguments = {number(count), number(shape[1]), number(shape[2]),
                     number(gather.indices.shape[1]), number(shape[3]), memory(gather.table),
                     memory(gather.indices), memory(gather.output)},
       .groups = divide_up(count, group_size_),
       .group_size = group_size_,
       .fault_message = gather.fault_message});
}

}  // namespace samebits::opencl

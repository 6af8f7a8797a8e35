#include "backends/reference/backend.h"
#include "backends/reference/evaluator.h"
#include "core/storage.h"

namespace samebits::reference {

void ReferenceBackend::scan(const Scan& scan) {
  const View& lanes = scan.lanes;
  for_each_position(lanes.shape, [&](const Dims& at) {
    if (at[1] % scan.chunk == 0) return;
    const int64_t offset = offset_at(lanes.strides, at);
    const Lane before = load_element(lanes.dtype, lanes.address(offset - lanes.shape[2]));
    const Lane own = load_element(lanes.dtype, lanes.address(offset));
    store_element(lanes.dtype, lanes.address(offset),
                  call_function(scan.function, lanes.dtype, {before, own}));
  });
}

}  // namespace samebits::reference

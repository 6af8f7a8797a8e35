#include "backends/opencl/backend.h"

namespace samebits::opencl {

void OpenClBackend::copy(const View& from, const View& to) {
  if (to.count() == 0) return;
  if (from.is_row_major() && to.is_row_major()) {
    device_->copy(to.address(), from.address(), to.count() * size_of(to.dtype));
  } else {
    elementwise(Expression::copying(from, to));
  }
}

}  // namespace samebits::opencl

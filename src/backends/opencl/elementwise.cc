#include "backends/opencl/backend.h"
#include "backends/opencl/sources.h"

namespace samebits::opencl {

void OpenClBackend::elementwise(const Expression& expression) {
  const int64_t count = element_count(expression.shape());
  if (count == 0) return;
  const Binding body("BODY", expression);
  run({.name = "elementwise",
       .source = kElementwiseSource,
       .arguments = {number(count)},
       .bindings = {&body},
       .groups = divide_up(count, group_size_),
       .group_size = group_size_});
}

}  // namespace samebits::opencl

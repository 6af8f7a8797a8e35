#include "backends/opencl/backend.h"
#include "backends/opencl/sources.h"
#include "backends/opencl/tracer.h"

namespace samebits::opencl {

void OpenClBackend::random(const Random& random) {
  const int64_t count = random.output.shape()[0];
  if (count == 0) return;
  const Binding output("OUTPUT", random.output);
  run({.name = "random",
       .source = kRandomSource,
       .macros = {{"NORMAL", random.distribution != Distribution::kBits ? "1" : "0"},
                  {"TRUNCATED", random.distribution == Distribution::kTruncatedNormal ? "1" : "0"}},
       .arguments = {number(count), memory(random.key), memory(random.counter)},
       .bindings = {&output},
       .more_source = random_source,
       .groups = divide_up(count, 4 * group_size_),
       .group_size = group_size_});
}

}  // namespace samebits::opencl

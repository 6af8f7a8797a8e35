#include "backends/opencl/backend.h"

#include <algorithm>

#include "backends/opencl/sources.h"
#include "backends/opencl/tracer.h"
#include "core/digest.h"

namespace samebits::opencl {

OpenClBackend::OpenClBackend(const DeviceInfo& info, const Options& options)
    : info_(info),
      cpu_tiles_(info.is_cpu && !options.gpu_tiles && !info.cuts_loops_short()),
      wide_indices_(options.wide_indices),
      group_size_(info.largest_group >= 256 ? 256 : 64),
      device_(open_device(info, options)) {
  if (info.largest_group < group_size_) {
    fail(Code::kUnimplemented, "its work-groups hold ", info.largest_group, " items, and ",
         group_size_, " are needed");
  }
}

void OpenClBackend::run(const Kernel& kernel) {
  bool wide = wide_indices_ || kernel.groups * kernel.group_size > INT32_MAX;
  Launch launch{std::string(kernel.name), nullptr, {}, kernel.groups, kernel.group_size,
                kernel.fault_message};
  launch.key.reserve(512);
  for (const Macro& macro : kernel.macros) launch.key.append(macro.value).push_back(' ');
  launch.arguments.append(kernel.arguments);
  for (const Binding* binding : kernel.bindings) {
    binding->add_to(launch);
    wide = wide || binding->needs_wide_indices();
  }
  launch.key += wide ? 'w' : 'n';
  launch.key += std::to_string(kernel.group_size);

  launch.source = [&] {
    std::string source =
        text("typedef ", wide ? "long" : "int", " index_t;\ntypedef ", wide ? "ulong" : "uint",
             " unsigned_index_t;\n#define GROUP_SIZE ", kernel.group_size, '\n', storage_source());
    for (const Macro& macro : kernel.macros) {
      source += text("#define ", macro.name, ' ', macro.value, '\n');
    }
    std::set<Function> functions(kernel.functions.begin(), kernel.functions.end());
    for (const Binding* binding : kernel.bindings) binding->list_functions(functions);
    for (const Function function : functions) source += function_source(function);
    for (const Binding* binding : kernel.bindings) source += binding->source();
    if (kernel.more_source != nullptr) source += kernel.more_source();
    return source.append(kernel.source);
  };
  device_->launch(launch);
}

std::string source_digest() {
  std::string all =
      text(kPreludeSource, kDivideSource, kIntegersSource, kElementwiseSource, kReduceSource,
           kDotSource, kChainsSource, kSpansSource, kGatherSource, kScatterSource, kSortSource,
           kScanSource, kRandomSource, storage_source(), random_source());
  for (const FunctionInfo& row : kFunctions) {
    if (accepts(row.domain, true, 4)) all += function_source(row.function);
  }
  return digest(all);
}

}  // namespace samebits::opencl

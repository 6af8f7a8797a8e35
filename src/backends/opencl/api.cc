#include "backends/opencl/api.h"

#include <dlfcn.h>

#include <cstdlib>
#include <optional>

#include "core/status.h"

namespace samebits::opencl {
namespace {

std::optional<Api> open_loader() {
#ifdef __APPLE__
  const char* path = "/System/Library/Frameworks/OpenCL.framework/OpenCL";
#else
  const char* path = "libOpenCL.so.1";
#endif
  const char* chosen = std::getenv("SAMEBITS_OPENCL_LIBRARY");
  void* library =
      dlopen(chosen != nullptr && *chosen != '\0' ? chosen : path, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  Api functions{};
#define SAMEBITS_ROW(name, ...)                                                            \
  functions.name = reinterpret_cast<decltype(functions.name)>(dlsym(library, "cl" #name)); \
  if (functions.name == nullptr) return std::nullopt;
  SAMEBITS_OPENCL_FUNCTIONS(SAMEBITS_ROW)
#undef SAMEBITS_ROW
  return functions;
}

const std::optional<Api>& loader() {
  static const std::optional<Api> functions = open_loader();
  return functions;
}

}  // namespace

bool has_loader() { return loader().has_value(); }

const Api& api() {
  const std::optional<Api>& functions = loader();
  if (!functions) fail(Code::kFailedPrecondition, "no OpenCL loader is installed");
  return *functions;
}

void check(int32_t status, const char* call) {
  if (status == 0) return;
  if (is_out_of_memory(status)) {
    fail(Code::kResourceExhausted, call, " ran out of memory or resources (OpenCL error ", status,
         ")");
  }
  fail(Code::kInternal, call, " failed with OpenCL error ", status);
}

}  // namespace samebits::opencl

// An OpenCL loader for SAMEBITS_OPENCL_LIBRARY that passes calls on to the system's, and fails the
// one that a test has chosen.

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "backends/opencl/api.h"

#define SAMEBITS_EXPORT extern "C" __attribute__((visibility("default")))

namespace samebits::opencl {
namespace {

// Every parameter is an integer or a pointer, and there are nine at most.
using Word = intptr_t;
using Words = std::array<Word, 9>;

struct Plan {
  std::mutex mutex;
  std::string call;
  int passes = 0;
  int32_t status = 0;
};

Plan& plan() {
  static Plan& instance = *new Plan;
  return instance;
}

int32_t planned_status(std::string_view call) {
  const std::lock_guard lock(plan().mutex);
  return call == plan().call && plan().passes-- == 0 ? std::exchange(plan().status, 0) : 0;
}

bool is_planned(std::string_view call) {
  const std::lock_guard lock(plan().mutex);
  return call == plan().call && plan().status != 0;
}

void* system_function(const char* call) {
#ifdef __APPLE__
  static void* library = dlopen("/System/Library/Frameworks/OpenCL.framework/OpenCL", RTLD_NOW);
#else
  static void* library = dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_DEEPBIND);
#endif
  return dlsym(library, call);
}

template <class Result, class... Parameters>
Word pass_on(const char* call, const Words& words) {
  // NOLINTBEGIN(performance-no-int-to-ptr)
  if (const int32_t status = planned_status(call); status != 0) {
    if (!std::is_pointer_v<Result>) return status;
    *reinterpret_cast<int32_t*>(words[sizeof...(Parameters) - 1]) = status;
    return 0;
  }
  using Function = Word(Word, Word, Word, Word, Word, Word, Word, Word, Word);
  const Word result = std::apply(reinterpret_cast<Function*>(system_function(call)), words);
  if (std::string_view(call) == "clGetEventInfo") {
    // Only unfinished work is waited for.
    if (is_planned("clWaitForEvents")) *reinterpret_cast<int32_t*>(words[3]) = kComplete + 1;
    if (const int32_t state = planned_status("a queued command"); state != 0)
      *reinterpret_cast<int32_t*>(words[3]) = state;
  }
  // NOLINTEND(performance-no-int-to-ptr)
  return result;
}

}  // namespace

#define SAMEBITS_ROW(name, ...)                                                                 \
  SAMEBITS_EXPORT Word cl##name(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, \
                                Word i) {                                                       \
    return pass_on<__VA_ARGS__>("cl" #name, {a, b, c, d, e, f, g, h, i});                       \
  }
SAMEBITS_OPENCL_FUNCTIONS(SAMEBITS_ROW)
#undef SAMEBITS_ROW

SAMEBITS_EXPORT const char* faulty_calls() {
#define SAMEBITS_ROW(name, ...) "cl" #name " "
  return SAMEBITS_OPENCL_FUNCTIONS(SAMEBITS_ROW);
#undef SAMEBITS_ROW
}

// After `passes` good calls of that name, one gives `status`. Says whether the last plan was met.
SAMEBITS_EXPORT int faulty_plan(const char* call, int passes, int32_t status) {
  const std::lock_guard lock(plan().mutex);
  plan().call = call;
  plan().passes = passes;
  return std::exchange(plan().status, status) == 0 ? 1 : 0;
}

}  // namespace samebits::opencl

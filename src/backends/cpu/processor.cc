#include "backends/cpu/processor.h"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace samebits::cpu {

bool has_byte_dots([[maybe_unused]] bool is_for_avx512) {
#if defined(__x86_64__)
  // Older compilers have no name for this feature. It is asked for once, since a virtual machine
  // takes long to answer.
  static const bool has_avx_vnni = [] {
    unsigned features = 0;
    unsigned unused = 0;
    return __get_cpuid_count(7, 1, &features, &unused, &unused, &unused) != 0 &&
           (features & (1U << 4)) != 0;
  }();
  return is_for_avx512 ? static_cast<bool>(__builtin_cpu_supports("avx512vnni")) : has_avx_vnni;
#else
  return false;
#endif
}

}  // namespace samebits::cpu

// Compiles the kernels for each instruction set, and finds those that this processor has.
// Highway includes this file again for every target.

#if defined(__x86_64__)
// These fix the set of instruction sets, whatever -march the build was given.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (~(HWY_AVX3 | HWY_AVX2 | HWY_EMU128 | HWY_SCALAR))
#else
#define HWY_COMPILE_ONLY_STATIC
#endif

// Sanitizers would turn on Highway's own checks, which need its compiled library.
#define HWY_IS_DEBUG_BUILD 0

#if defined(__clang__)
// One loop serves all integer functions, of which some have no vector form.
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

#if defined(__x86_64__) && defined(__clang__) && __clang_major__ >= 22
// Highway 1.3 asks Clang from 18 on for the feature "evex512". Clang 22 has dropped it, and would
// then ignore the whole request for AVX-512.
#include <hwy/detect_compiler_arch.h>
#undef HWY_COMPILER_CLANG
#define HWY_COMPILER_CLANG 1700
#endif

#include <cstring>
#include <memory>
#include <utility>

#include "backends/cpu/kernels.h"
#include "backends/cpu/processor.h"
#include "numerics/numerics.h"

// clang-format off
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/targets.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

// Two kinds of target are left out: those whose MulAdd is not fused, and SVE, whose vectors cannot
// be members of a struct.
#if HWY_NATIVE_FMA && !HWY_HAVE_SCALABLE
HWY_BEFORE_NAMESPACE();
namespace samebits::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using numerics::kDotBlock;
using numerics::kSumLanes;

// clang-format off
#include "backends/cpu/vector-inl.h"
#include "numerics/formulas-inl.h"
#include "backends/cpu/flushing-inl.h"
#include "backends/cpu/copy-inl.h"
#include "backends/cpu/elementwise-inl.h"
#include "backends/cpu/storage-inl.h"
#include "backends/cpu/reduce-inl.h"
#include "backends/cpu/scatter-inl.h"
#include "backends/cpu/packing-inl.h"
#include "backends/cpu/row_product-inl.h"
#include "backends/cpu/interleaved_product-inl.h"
#include "backends/cpu/zero_terms-inl.h"
#include "backends/cpu/microkernels-inl.h"
#include "backends/cpu/dot-inl.h"
#include "backends/cpu/panel_product-inl.h"
#include "backends/cpu/packed_weights-inl.h"
#include "backends/cpu/byte_dots-inl.h"
#include "backends/cpu/byte_product-inl.h"
#include "backends/cpu/random-inl.h"
#include "backends/cpu/complex_product-inl.h"
#include "backends/cpu/fourier-inl.h"
#include "backends/cpu/elimination-inl.h"
#include "backends/cpu/crops-inl.h"
#include "backends/cpu/resizing-inl.h"
#include "backends/cpu/pooling-inl.h"
#include "backends/cpu/extremes-inl.h"
#include "backends/cpu/softmax-inl.h"
#include "backends/cpu/quantisation-inl.h"
// clang-format on

constexpr Kernels kKernels = {
    HWY_TARGET == HWY_AVX3 ? "avx512" : (HWY_TARGET == HWY_AVX2 ? "avx2" : "neon"),
    call_kernel,
    pair_kernel,
    convert_kernel,
    select_kernel,
    storage_kernels,
    reduce_kernels,
    scatter_kernel,
    dot_kernels,
    multiply_bytes,
    PanelProduct::multiply,
    unpack_panel,
    fourier_kernels,
    elimination_kernels,
    multiply_complex,
    {cut_crops, add_crop_gradients},
    {resample_line, interpolate_line},
    MaxPooling::kKernels,
    find_extreme,
    count_larger,
    Softmax::of_rows,
    round_to_grid,
    copy_any_matrix,
    draw,
};

}  // namespace
}  // namespace samebits::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace samebits::cpu {
namespace {

// Highway's own detection is in its compiled library. This project uses only Highway's headers, so
// that any copy of them will do.
std::vector<const Kernels*> detect() {
  std::vector<const Kernels*> found;
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") ||
      !__builtin_cpu_supports("bmi2")) {
    return found;
  }
#if HWY_TARGETS & HWY_AVX3  // Highway leaves it out for a compiler that gets it wrong.
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    found.push_back(&N_AVX3::kKernels);
  }
#endif
  found.push_back(&N_AVX2::kKernels);
#elif defined(__aarch64__) && HWY_NATIVE_FMA && !HWY_HAVE_SCALABLE
  found.push_back(&HWY_NAMESPACE::kKernels);
#endif
  return found;
}

}  // namespace

const std::vector<const Kernels*>& available_kernels() {
  // The list describes the processor, so it is found once. It is never destroyed, since threads may
  // outlive main.
  static const auto& kernels = *new std::vector<const Kernels*>(detect());
  return kernels;
}

}  // namespace samebits::cpu
#endif

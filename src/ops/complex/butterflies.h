// One stage of a Fourier transform: its small transforms, and the twiddle factors after them.
#pragma once

#include "core/backend.h"
#include "core/shortcuts.h"
#include "ops/complex/number.h"

namespace samebits::ops::complex {

// The product of two numbers, with an fma in each part.
Number rotated(Number z, Number by);

// Both views are row-major [part, signal, length], and must not overlap.
void run_stage(Backend& backend, const FourierStage& stage, bool is_inverse, const View& input,
               const View& output);

}  // namespace samebits::ops::complex

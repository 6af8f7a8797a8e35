// Stock TensorFlow's random streams. Outputs are row-major.
#pragma once

#include "core/backend.h"

namespace samebits::ops {

// In the back end's memory: one uint64, and two.
struct Philox {
  View key;
  View counter;
};

// In [0, 1), as float16, bfloat16 or float32.
void uniform(Backend& backend, const Philox& philox, const View& output);
void normal(Backend& backend, const Philox& philox, const View& output);
// Turns the two integers that seed a stateless op into its key and counter.
void scramble_seed(Backend& backend, const View& seed, const Philox& output);

}  // namespace samebits::ops

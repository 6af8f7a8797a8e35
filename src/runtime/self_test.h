// Trust no device: before one is offered, it must give the reference back end's bits for every
// primitive on the contract's edge cases.
#pragma once

#include <optional>
#include <string>

#include "core/backend.h"

namespace samebits {

// A GPU picks its kernels by its size. Told that it has so many compute units, it shows them all on
// the self-test's small problems.
inline constexpr int64_t kSelfTestUnits = 4;

// The first mismatch, with its primitive, input and both results; or nothing.
std::optional<std::string> self_test(Backend& backend);

}  // namespace samebits

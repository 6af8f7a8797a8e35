// Trust no device: before one is offered, it must give the reference back end's bits for every
// primitive on the contract's edge cases.
#pragma once

#include <optional>
#include <string>

#include "core/backend.h"

namespace samebits {

// The first mismatch, with its primitive, input and both results; or nothing.
std::optional<std::string> self_test(Backend& backend);

}  // namespace samebits

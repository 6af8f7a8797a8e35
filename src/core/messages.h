// Lines for the user, on standard error.
#pragma once

#include <string>

namespace samebits {

// Prints "samebits: <line>", unless this process has printed the same line before.
void tell_once(const std::string& line);

}  // namespace samebits

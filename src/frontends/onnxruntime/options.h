// What the user chose for one inference session: the SAMEBITS_* variables of docs/settings.md, and
// the provider's options. They are read here, and not in Python, since C programs load the library
// too.
#pragma once

#include <functional>
#include <string>

#include "runtime/session.h"

namespace samebits::onnx {

struct Options {
  // `option` gives the provider's option of a name, or "". A bad variable gives a line on standard
  // error and its default, and a bad option fails.
  static Options read(const std::function<std::string(const std::string&)>& option);

  Settings settings;
  bool is_enabled = true;  // SAMEBITS.
  bool fuses = true;       // SAMEBITS_FUSION.
  bool wants_gpu = true;
  int named_gpu = -1;  // The GPU that must be there, or -1 for the first if there is one.
  int threads = 1;
  // The caller has said that ONNX Runtime's own graph optimisations are off.
  bool is_unoptimised = false;
};

std::string lower_case(std::string word);

}  // namespace samebits::onnx

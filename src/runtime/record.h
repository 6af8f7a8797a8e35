// Tables for the Python side, as lines of tab-separated fields.
#pragma once

#include <algorithm>
#include <string>

#include "core/status.h"

namespace samebits {

template <class... Fields>
std::string record(const Fields&... fields) {
  std::string line;
  for (std::string field : {text(fields)...}) {
    std::replace_if(
        field.begin(), field.end(), [](char c) { return c == '\t' || c == '\n'; }, ' ');
    line += field + '\t';
  }
  line.back() = '\n';
  return line;
}

}  // namespace samebits

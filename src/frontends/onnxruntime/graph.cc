#include "frontends/onnxruntime/graph.h"

#include <algorithm>

namespace samebits::onnx {
namespace {

template <class T>
T first_or(const std::vector<T>& values, const T& otherwise) {
  return values.empty() ? otherwise : values[0];
}

}  // namespace

int64_t Node::get(const std::string& name, int otherwise) const {
  return first_or<int64_t>(list<int64_t>(name), otherwise);
}

float Node::get(const std::string& name, float otherwise) const {
  return first_or(list<float>(name), otherwise);
}

std::string Node::get(const std::string& name, const char* otherwise) const {
  return first_or<std::string>(list<std::string>(name), otherwise);
}

Dims Node::get(const std::string& name, const Dims& otherwise) const {
  Dims values;
  values.append(list<int64_t>(name));
  return values.empty() ? otherwise : values;
}

int Node::choice(const std::string& name, std::initializer_list<std::string_view> choices) const {
  const std::string word = get(name, "");
  if (word.empty()) return 0;
  const auto* found = std::ranges::find(choices, word);
  if (found == choices.end()) fail(Code::kInvalidArgument, name, " cannot be '", word, '\'');
  return static_cast<int>(found - choices.begin());
}

}  // namespace samebits::onnx

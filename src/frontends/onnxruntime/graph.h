// An ONNX graph in plain structs, which outlive those that ONNX Runtime shows to a provider.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "frontends/onnxruntime/element_types.h"
#include "inference/devices.h"

namespace samebits::onnx {

// A single number or word is kept as a list of one.
using Attribute =
    std::variant<std::vector<int64_t>, std::vector<float>, std::vector<std::string>, graph::Tensor>;

struct Graph;

struct Node {
  // An input or output. An optional one that is left out has the value -1.
  struct Port {
    int value = -1;
    ElementType type = {};
    bool is_sequence = false;
  };

  // Each of these gives the attribute of that name, or `otherwise` if the node has none. They fail
  // if it has another type.
  int64_t get(const std::string& name, int otherwise) const;
  float get(const std::string& name, float otherwise) const;
  std::string get(const std::string& name, const char* otherwise) const;
  Dims get(const std::string& name, const Dims& otherwise) const;
  // The attribute's list, which is empty if the node has no such attribute.
  template <class T>
  std::vector<T> list(const std::string& name) const {
    const auto found = attributes.find(name);
    if (found == attributes.end()) return {};
    const auto* values = std::get_if<std::vector<T>>(&found->second);
    require(values != nullptr, "attribute ", name, " has the wrong type");
    return *values;
  }
  // The position among `choices` of an attribute that is a word. The first choice is the default.
  int choice(const std::string& name, std::initializer_list<std::string_view> choices) const;
  bool has(const std::string& name) const { return attributes.contains(name); }

  bool has_input(int index) const { return index < std::ssize(inputs) && inputs[index].value >= 0; }
  bool has_output(int index) const {
    return index < std::ssize(outputs) && outputs[index].value >= 0;
  }

  std::string type;  // With its domain in front, such as "com.microsoft.Gelu", unless it is ONNX's.
  std::string name;
  int version = 0;  // The opset in which the op's definition last changed.
  std::vector<Port> inputs = {};
  std::vector<Port> outputs = {};
  std::map<std::string, Attribute> attributes = {};
  std::map<std::string, std::shared_ptr<Graph>> bodies = {};  // By the name of their attribute.
  // Set by channels_last.h: its images have their channels last, and its filter is
  // [taps..., input channel, output channel].
  bool has_channels_last = false;
  int64_t panel_columns = 0;  // Set by weight_panels.h: the columns of a factor that is in panels.
};

struct Graph {
  struct Value {
    std::shared_ptr<inference::Datum> constant = nullptr;
    // As it is declared, with 0 for each extent that is not known. Nothing if the rank is not.
    std::optional<Dims> shape = {};
  };

  int add_value(Value value) {
    values.push_back(std::move(value));
    return static_cast<int>(values.size()) - 1;
  }

  std::vector<Value> values;
  std::vector<Node> nodes;  // Each comes after those whose outputs it reads.
  std::vector<Node::Port> inputs;
  std::vector<Node::Port> outputs;
  // Of a body: the values of the enclosing graph that it reads, other than constants. They follow
  // its own inputs in `inputs`.
  std::vector<int> captured;
};

}  // namespace samebits::onnx

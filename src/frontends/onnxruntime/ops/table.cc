#include "frontends/onnxruntime/ops/table.h"

#include <algorithm>

namespace samebits::onnx {
namespace {

bool is_switched_off(const Attribute& attribute) {
  return std::visit(
      [&]<class T>(const T& values) {
        if constexpr (std::same_as<T, graph::Tensor>) {
          return false;
        } else if constexpr (std::same_as<T, std::vector<std::string>>) {
          return values.empty() || values[0].empty() || values[0] == "NONE";
        } else {
          return std::ranges::all_of(values, [](auto value) { return value == 0; });
        }
      },
      attribute);
}

}  // namespace

std::function<std::optional<std::string>(const Node&)> knowing(int inputs,
                                                               std::vector<std::string> known) {
  return [inputs, known = std::move(known)](const Node& node) -> std::optional<std::string> {
    for (int i = inputs; i < std::ssize(node.inputs); ++i) {
      if (node.has_input(i)) return text("with input ", i);
    }
    for (const auto& [name, attribute] : node.attributes) {
      if (std::ranges::find(known, name) == known.end() && !is_switched_off(attribute))
        return "with " + name;
    }
    return {};
  };
}

const std::map<std::string_view, Row>& op_table() {
  // It is never destroyed, since kernels refer to its rows until the process ends.
  static const auto& table = *[] {
    auto* rows = new std::map<std::string_view, Row>;
    for (const auto family :
         {activation_rows, arithmetic_rows,   attention_rows, control_rows,     convolution_rows,
          creation_rows,   indexing_rows,     loss_rows,      matrix_rows,      normalisation_rows,
          pooling_rows,    quantisation_rows, random_rows,    rearranging_rows, recurrent_rows,
          reduction_rows,  resizing_rows,     searching_rows, sequence_rows,    shape_rows,
          signal_rows,     transformer_rows}) {
      for (Row& row : family()) rows->emplace(row.type, std::move(row));
    }
    return rows;
  }();
  return table;
}

const Row* find_row(std::string_view type) {
  const auto found = op_table().find(type);
  return found == op_table().end() ? nullptr : &found->second;
}

std::optional<std::string> refusal_of(const Node& node) {
  const Row& row = op_table().at(node.type);
  const bool is_onnx = row.op() == row.type;
  if (node.version > (is_onnx ? kNewestOpset : 1)) return text("as of opset ", node.version);
  const auto is_sequence = [](const Node::Port& port) { return port.is_sequence; };
  if (row.control == nullptr && std::ranges::any_of(node.inputs, is_sequence)) return "a sequence";
  return row.refusal ? row.refusal(node) : std::nullopt;
}

}  // namespace samebits::onnx

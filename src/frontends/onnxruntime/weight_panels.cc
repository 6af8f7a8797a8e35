#include "frontends/onnxruntime/weight_panels.h"

#include <algorithm>

namespace samebits::onnx {
namespace {

// A constant of the graph, with its axes in some order.
struct Weights {
  int value;
  Dims order;
};

// The constant that a node gives, if it only transposes or forwards one.
std::optional<Weights> forwarded_by(const Node& node, const std::map<int, Weights>& constants) {
  if (!node.has_input(0) || !constants.contains(node.inputs[0].value)) return {};
  Weights weights = constants.at(node.inputs[0].value);
  if (node.type == "Identity") return weights;
  const Dims axes = axis_range(0, weights.order.size());
  Dims reversed = axes;
  std::ranges::reverse(reversed);
  const Dims given = node.get("perm", reversed);
  if (node.type != "Transpose" || !std::ranges::is_permutation(given, axes)) return {};
  const Dims before = weights.order;
  for (int axis = 0; axis < axes.size(); ++axis) weights.order[axis] = before[given[axis]];
  return weights;
}

// The node's right factor with its columns last, if that is a constant.
std::optional<Weights> factor_of(const Node& node, const std::map<int, Weights>& constants) {
  if (!node.has_input(1) || node.inputs[1].type.dtype != DType::kFloat32 ||
      !constants.contains(node.inputs[1].value))
    return {};
  Weights weights = constants.at(node.inputs[1].value);
  if (node.type == "Conv" && node.has_channels_last && node.get("group", 1) == 1) return weights;
  if ((node.type != "MatMul" && node.type != "Gemm") || weights.order.size() != 2) return {};
  if (node.get("transB", 0) != 0) std::swap(weights.order[0], weights.order[1]);
  return weights;
}

}  // namespace

void arrange_weights(Graph& graph, int64_t panel_width, int64_t& budget) {
  std::map<int, Weights> constants;
  for (int value = 0; value < std::ssize(graph.values); ++value) {
    if (const auto& constant = graph.values[value].constant)
      constants[value] = {value, axis_range(0, constant->shape.size())};
  }
  // For weights that several nodes share: the outputs of the node that has arranged them.
  std::map<std::pair<int, std::vector<int64_t>>, std::vector<Node::Port>> arranged;
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (const std::optional<Weights> weights = forwarded_by(node, constants))
      constants[node.outputs.at(0).value] = *weights;
    const std::optional<Weights> weights = factor_of(node, constants);
    const Dims shape = weights ? graph.values[weights->value].constant->shape : Dims();
    if (weights && !shape.contains(0) && shape[weights->order.back()] >= 2 * panel_width) {
      const std::vector<int64_t> order(weights->order.begin(), weights->order.end());
      std::vector<Node::Port>& ports = arranged[{weights->value, order}];
      const bool is_copied_anyway =
          constants.at(node.inputs[1].value).order != axis_range(0, shape.size());
      const int64_t cost = is_copied_anyway ? 0 : graph.values[weights->value].constant->bytes();
      if (ports.empty() && cost <= budget) {
        budget -= cost;
        ports = {{graph.add_value({})}, {graph.add_value({})}};
        graph.nodes.push_back({"samebits.Panels",
                               node.name,
                               1,
                               {{weights->value}},
                               ports,
                               {{"perm", order}, {"width", std::vector{panel_width}}}});
      }
      if (!ports.empty()) {
        node.inputs.resize(kLeastWeight + 1);
        node.inputs[1] = ports[0];
        node.inputs[kLeastWeight] = ports[1];
        node.panel_columns = shape[order.back()];
      }
    }
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace samebits::onnx

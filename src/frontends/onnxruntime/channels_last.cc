#include "frontends/onnxruntime/channels_last.h"

#include <algorithm>

#include "frontends/onnxruntime/ops/table.h"

namespace samebits::onnx {
namespace {

std::vector<int64_t> as_attribute(const Dims& values) { return {values.begin(), values.end()}; }

// The permutation that takes out axis `from`, and puts it back as axis `to`.
Dims moving(int rank, int from, int to) {
  Dims order = axis_range(0, rank);
  order.erase(from);
  order.insert(to, from);
  return order;
}

class LayoutPass {
 public:
  explicit LayoutPass(Graph& graph) : graph_(graph) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const Row& row = *find_row(node.type);
      const int rank = image_rank(node, row);
      if (rank < 3) {
        graph_.nodes.push_back(std::move(node));
      } else {
        rewrite(std::move(node), row, rank);
      }
    }
  }

 private:
  int rank_of(const Node::Port& port) const {
    const std::optional<Dims>& shape = graph_.values[port.value].shape;
    return shape ? shape->size() : -1;
  }

  // The rank of the node's images if it should have their channels last, and otherwise 0.
  int image_rank(const Node& node, const Row& row) const {
    const auto is_present = [](const Node::Port& port) { return port.value >= 0; };
    if (row.images == Images::kNone || std::ranges::count_if(node.outputs, is_present) != 1 ||
        !node.has_output(0) || !node.has_input(0))
      return 0;
    if (row.images == Images::kConvolves)
      return node.has_input(row.filter) ? rank_of(node.inputs[row.filter]) : 0;
    int rank = 0;
    for (size_t i = 0; i < (row.images == Images::kFirstInput ? 1 : node.inputs.size()); ++i) {
      if (const auto found = turned_.find(node.inputs[i].value); found != turned_.end())
        rank = std::max(rank, rank_of(found->second));
    }
    if (row.images == Images::kFirstInput) return rank;
    const auto can_turn = [&](const Node::Port& port) {
      if (!is_present(port)) return true;
      return row.images == Images::kJoins ? rank_of(port) == rank
                                          : 0 <= rank_of(port) && rank_of(port) <= rank;
    };
    return std::ranges::all_of(node.inputs, can_turn) ? rank : 0;
  }

  void rewrite(Node node, const Row& row, int rank) {
    const bool turns_all = row.images == Images::kElementwise || row.images == Images::kJoins;
    for (size_t i = 0; i < (turns_all ? node.inputs.size() : 1); ++i)
      node.inputs[i] = turned(node, node.inputs[i], rank);
    if (row.images == Images::kConvolves) {
      Dims order = axis_range(2, rank);
      order.append(Dims{1, 0});
      node.inputs[row.filter] =
          add(node, "Transpose", "perm", order, node.inputs[row.filter], rank);
    }
    node.has_channels_last = true;
    const Node::Port original = node.outputs[0];
    if (rank_of(original) != rank) graph_.values[original.value].shape = Dims(rank, 0);
    node.outputs[0].value = graph_.add_value({.shape = Dims(rank, 0)});
    turned_[original.value] = node.outputs[0];
    graph_.nodes.push_back(node);
    add(node, "Transpose", "perm", moving(rank, rank - 1, 1), node.outputs[0], rank);
    graph_.nodes.back().outputs[0] = original;
  }

  // The port's value with that rank, and its channels last.
  Node::Port turned(const Node& reader, const Node::Port& port, int rank) {
    const bool is_broadcast = find_row(reader.type)->images == Images::kElementwise;
    if (port.value < 0 || (rank_of(port) == 0 && is_broadcast)) return port;
    const auto found = turned_.find(port.value);
    if (found != turned_.end() && rank_of(found->second) == rank) return found->second;
    const Node::Port whole =
        is_broadcast && rank_of(port) < rank
            ? add(reader, "Unsqueeze", "axes", axis_range(0, rank - rank_of(port)), port, rank)
            : port;
    return add(reader, "Transpose", "perm", moving(rank, 1, rank - 1), whole, rank);
  }

  // Appends a node with one attribute, whose errors name `reader`. Returns its output.
  Node::Port add(const Node& reader, const char* type, const char* attribute, const Dims& values,
                 const Node::Port& input, int rank) {
    const Node::Port output{graph_.add_value({.shape = Dims(rank, 0)}), input.type};
    graph_.nodes.push_back(
        {type, reader.name, 1, {input}, {output}, {{attribute, as_attribute(values)}}});
    return output;
  }

  Graph& graph_;
  std::map<int, Node::Port> turned_;  // For a value, the same with its channels last.
};

}  // namespace

void move_channels_last(Graph& graph) { LayoutPass(graph).run(); }

}  // namespace samebits::onnx

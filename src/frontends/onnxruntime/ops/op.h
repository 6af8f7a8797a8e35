// What the kernel of an ONNX op works with: its node, its tensors, and room for intermediate ones.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "frontends/onnxruntime/graph.h"
#include "inference/model.h"
#include "ops/layers/scratch.h"

namespace samebits::onnx {

// What lasts from one run of a node to the next.
struct NodeState {
  NodeState(Node source, std::string_view op)
      : node(std::move(source)), label(inference::label_of(op, node.name)) {}

  const Node node;
  const std::string label;
  mutable std::atomic<uint64_t> random_counter = 0;  // Where a random op's next draw starts.
};

// One run of one node. Every view that it gives is row-major, unless it says otherwise.
class Op : public ops::Scratch {
 public:
  Op(graph::Call& call, const NodeState& state)
      : Scratch(call.backend()), node(state.node), state(state), call_(call) {}

  // For errors that a GPU raises late.
  std::string_view label() const { return state.label; }

  int input_count() const { return call_.input_count(); }
  bool has(int index) const { return node.has_input(index); }
  // Fails if the input is left out.
  View operator[](int index) const;
  std::vector<View> inputs() const;
  std::optional<View> optional(int index) const;
  // These fail, and call the input `name`, unless it has that rank or that shape. An extent of -1
  // stands for any.
  View ranked(int index, int rank, const char* name) const;
  View shaped(int index, const Dims& shape, const char* name) const;
  std::optional<View> optional(int index, const Dims& shape, const char* name) const;
  // An input with one element, as a scalar.
  View scalar(int index, const char* name) const;

  // These read the elements of an input that the op's row lists among its host inputs.
  Dims integers(int index) const;
  int64_t integer(int index, const char* name) const;
  std::vector<double> numbers(int index) const;
  double number(int index, const char* name) const;
  // For an argument that was an attribute in early opsets, and is now an input. Empty if neither.
  Dims integers(int index, const char* attribute) const;
  // The attribute "axis", resolved for a tensor of that rank.
  int axis(int otherwise, int rank) const {
    return resolve_axis(node.get("axis", otherwise), rank);
  }

  // An input viewed as [batch, positions..., channel], whichever layout it has.
  View image(int index) const;
  // Makes output 0 with that shape in that order, and views it likewise.
  View image_output(const Dims& shape);
  int channel_axis(int rank) const { return node.has_channels_last ? rank - 1 : 1; }

  bool wants(int index) const { return node.has_output(index); }
  DType output_type(int index = 0) const { return call_.output_type(index); }
  View output(const Dims& shape, int index = 0);
  // The output if it is wanted, and otherwise scratch memory of type `dtype`.
  View output_or_array(int index, DType dtype, const Dims& shape);
  // Makes an output with the elements of `view`, in its shape or else in `shape`. The view may have
  // any strides, and is converted to the output's type.
  void give(const View& view, int index = 0) { give_as(view, view.shape, index); }
  void give_as(const View& view, const Dims& shape, int index = 0);
  void give_integers(const Dims& shape, const Dims& values);
  // Makes output 0 share the memory of input 0.
  void alias(const Dims& shape);
  // Gives an empty tensor for each output that was left out.
  void finish();

  const Node& node;
  const NodeState& state;

 private:
  graph::Call& call_;
};

}  // namespace samebits::onnx

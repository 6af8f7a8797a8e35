#include "frontends/onnxruntime/translation.h"

#include <algorithm>

#include "core/encoding.h"
#include "frontends/onnxruntime/channels_last.h"
#include "frontends/onnxruntime/ops/table.h"
#include "frontends/onnxruntime/weight_panels.h"

namespace samebits::onnx {
namespace {

using Kind = inference::Node::Kind;

// Equal for nodes that give the same results for the same inputs.
std::string key_of(const Node& node) {
  Encoder key;
  const auto add_bytes = [&](const void* data, size_t size) {
    key.number(size);
    if (size > 0) key.bytes.append(static_cast<const char*>(data), size);
  };
  add_bytes(node.type.data(), node.type.size());
  key.number(node.has_channels_last);
  for (const Node::Port& port : node.outputs)
    key.dims({port.value >= 0, static_cast<int>(port.type.dtype), port.type.bits});
  for (const auto& [name, attribute] : node.attributes) {
    add_bytes(name.data(), name.size());
    std::visit(
        [&]<class T>(const T& value) {
          if constexpr (std::same_as<T, graph::Tensor>) {
            add_bytes(value.data, value.bytes());
          } else if constexpr (std::same_as<T, std::vector<std::string>>) {
            for (const std::string& word : value) add_bytes(word.data(), word.size());
          } else {
            add_bytes(value.data(), value.size() * sizeof(value[0]));
          }
        },
        attribute);
  }
  return key.bytes;
}

bool has_float64(const Node& node) {
  const auto is_wide = [](const Node::Port& port) { return port.type.dtype == DType::kFloat64; };
  return std::ranges::any_of(node.inputs, is_wide) || std::ranges::any_of(node.outputs, is_wide);
}

class Translator {
 public:
  Translator(Graph& graph, const Target& target) : target_(target) {
    for (Graph::Value& value : graph.values) model_.constants.push_back(std::move(value.constant));
    left_out_ = add_value();
    model_.constants[left_out_] =
        inference::Datum::of(inference::host_tensor(DType::kFloat32, {0}), inference::Side::kHost);
    for (const Node::Port& port : graph.inputs) model_.inputs.push_back(port.value);
    for (const Node::Port& port : graph.outputs) model_.outputs.push_back(port.value);
    for (Node& node : graph.nodes) add_node(std::move(node));
  }

  inference::Model take_model() { return std::move(model_); }

 private:
  int add_value() {
    model_.constants.emplace_back();
    return static_cast<int>(model_.constants.size()) - 1;
  }

  void add_node(Node source) {
    const Row& row = *find_row(source.type);
    inference::Node node{
        {source.name, {.type = row.op(), .kind = row.traits}, nullptr, {}}, {}, row.kind};
    graph::OpTraits& traits = node.op.traits;
    for (size_t i = 0; i < source.inputs.size(); ++i) {
      node.op.inputs.push_back(source.inputs[i].value < 0 ? left_out_ : source.inputs[i].value);
      traits.is_host_input.push_back(row.host_inputs.contains(static_cast<int64_t>(i)));
    }
    for (const Node::Port& port : source.outputs) {
      node.outputs.push_back(port.value < 0 ? add_value() : port.value);
      traits.output_types.push_back(port.type.dtype);
    }
    const bool is_sequence = !source.outputs.empty() && source.outputs[0].is_sequence;
    if (row.control != nullptr && (row.kernel == nullptr || is_sequence)) {
      add_control(std::move(source), row, node);
    } else {
      add_kernel(std::move(source), row, node);
    }
    traits.is_host_input.resize(node.op.inputs.size());
    model_.nodes.push_back(std::move(node));
  }

  void add_kernel(Node source, const Row& row, inference::Node& node) const {
    graph::OpTraits& traits = node.op.traits;
    const bool computes = traits.kind == graph::OpTraits::Kind::kComputes;
    if (computes) {
      const bool takes_float = source.has_input(0) && is_float(source.inputs[0].type.dtype);
      traits.listed_type =
          info((takes_float ? source.inputs : source.outputs).at(0).type.dtype).name;
    }
    if (target_.devices.gpu != nullptr && computes) {
      const bool is_wide = has_float64(source);
      if (is_wide || node.kind == Kind::kOnHost) {
        target_.session.reports.fallback(std::string(row.op()),
                                         std::string(is_wide ? "float64" : traits.listed_type));
      }
      node.needs_host = is_wide;
    }
    // A dropout that is not told to train draws nothing.
    if (row.op() == "Dropout" && !source.has_input(2)) node.kind = Kind::kFusible;
    if (node.kind == Kind::kFusible) node.op.key = key_of(source);
    const auto state = std::make_shared<const NodeState>(std::move(source), row.op());
    node.op.kernel = [state, &row](graph::Call& call) {
      Op op(call, *state);
      row.kernel(op);
      op.finish();
    };
  }

  // The values that the bodies capture follow the node's own inputs, body by body.
  void add_control(Node source, const Row& row, inference::Node& node) const {
    Bodies bodies;
    for (const auto& [name, body] : std::exchange(source.bodies, {})) {
      const size_t first = node.op.inputs.size();
      node.op.inputs.insert(node.op.inputs.end(), body->captured.begin(), body->captured.end());
      Body& added = bodies[name] = {nullptr, first, body->captured.size()};
      for (const Node::Port& port : body->outputs)
        added.outputs.push_back({port.type.dtype, body->values[port.value].shape.value_or(Dims())});
      added.runner = translate(std::move(*body), target_);
    }
    node.kind = Kind::kControl;
    node.control = [source = std::move(source), bodies = std::move(bodies), &row](
                       const inference::Data& inputs, const inference::Devices& devices) {
      return row.control({source, bodies, inputs, devices});
    };
  }

  const Target& target_;
  inference::Model model_;
  int left_out_;  // An empty constant, which stands for each optional input that is left out.
};

}  // namespace

std::shared_ptr<inference::ModelRunner> translate(Graph graph, const Target& target) {
  move_channels_last(graph);
  if (const int64_t width = target.devices.backend(target.devices.main_side()).panel_width();
      width > 0)
    arrange_weights(graph, width, target.panel_budget);
  inference::Model model = Translator(graph, target).take_model();
  inference::simplify(model, target.devices, target.lender);
  return std::make_shared<inference::ModelRunner>(std::move(model), target.session.host(),
                                                  target.fuses);
}

}  // namespace samebits::onnx

// Branches and loops.

#include <algorithm>

#include "frontends/onnxruntime/ops/table.h"
#include "inference/pieces.h"

namespace samebits::onnx {
namespace {

using inference::Data;

const Body& body_of(const Control& control, const std::string& name) {
  const auto found = control.bodies.find(name);
  require(found != control.bodies.end(), "there is no ", name);
  return found->second;
}

Data run_body(const Control& control, const Body& body, Data inputs) {
  const auto captured = control.inputs.begin() + static_cast<ptrdiff_t>(body.first_captured);
  inputs.insert(inputs.end(), captured, captured + static_cast<ptrdiff_t>(body.captured_count));
  return body.runner->run(inputs, control.devices);
}

// The values that a body's output had in each iteration, stacked. With no iteration, the result has
// the extents that the body declares, and 0 for the others.
std::shared_ptr<inference::Datum> stacked(const Control& control, const Data& values,
                                          const Body::Output& output, int64_t axis) {
  if (!values.empty()) return inference::joined(control.devices, values, axis, true);
  Dims shape = output.shape;
  shape.insert(static_cast<int>(
                   std::clamp<int64_t>(axis < 0 ? axis + shape.size() + 1 : axis, 0, shape.size())),
               0);
  return inference::Datum::of(inference::host_tensor(output.dtype, shape), inference::Side::kHost);
}

Data branch(const Control& control) {
  const bool is_true = control.devices.read_integer(*control.inputs.at(0), "the condition") != 0;
  return run_body(control, body_of(control, is_true ? "then_branch" : "else_branch"), {});
}

Data loop(const Control& control) {
  const Node& node = control.node;
  const inference::Devices& devices = control.devices;
  const Body& body = body_of(control, "body");
  const size_t carried = std::max<size_t>(node.inputs.size(), 2) - 2;
  require(body.outputs.size() == node.outputs.size() + 1 && node.outputs.size() >= carried,
          "the body has ", body.outputs.size(), " outputs");
  const int64_t most =
      node.has_input(0) ? devices.read_integer(*control.inputs[0], "the trip count") : INT64_MAX;
  // The condition, and then the carried values.
  Data state = {node.has_input(1) ? control.inputs[1] : inference::scalar_datum(DType::kBool, 1)};
  for (size_t i = 0; i < carried; ++i) state.push_back(control.inputs[2 + i]);
  std::vector<Data> histories(node.outputs.size() - carried);
  for (int64_t iteration = 0;
       iteration < most && devices.read_integer(*state[0], "the condition") != 0; ++iteration) {
    state.insert(state.begin(), inference::scalar_datum(DType::kInt64, iteration));
    state = run_body(control, body, std::move(state));
    for (size_t i = 0; i < histories.size(); ++i) histories[i].push_back(state[1 + carried + i]);
    state.resize(1 + carried);
  }
  state.erase(state.begin());
  for (size_t i = 0; i < histories.size(); ++i)
    state.push_back(stacked(control, histories[i], body.outputs[1 + carried + i], 0));
  return state;
}

Data scan(const Control& control) {
  const Node& node = control.node;
  const Body& body = body_of(control, "body");
  const int64_t scanned = node.get("num_scan_inputs", 0);
  const int64_t carried = std::ssize(node.inputs) - scanned;
  require(scanned > 0 && carried >= 0 && std::ssize(node.outputs) >= carried &&
              body.outputs.size() == node.outputs.size(),
          "num_scan_inputs does not suit the inputs, the outputs or the body");
  const auto setting = [&](const char* name, int64_t index) {
    const Dims values = node.get(name, Dims());
    return index < values.size() ? values[index] : 0;
  };
  Dims axes;
  Dims lengths;
  for (int64_t i = 0; i < scanned; ++i) {
    const Dims& shape = control.inputs[carried + i]->shape;
    axes.push_back(resolve_axis(setting("scan_input_axes", i), shape.size()));
    lengths.push_back(shape[axes.back()]);
  }
  require(lengths == Dims(lengths.size(), lengths[0]), "the scanned inputs have the lengths ",
          lengths);
  Data state(control.inputs.begin(), control.inputs.begin() + carried);
  std::vector<Data> histories(node.outputs.size() - carried);
  for (int64_t step = 0; step < lengths[0]; ++step) {
    for (int64_t i = 0; i < scanned; ++i) {
      const int64_t index = setting("scan_input_directions", i) != 0 ? lengths[0] - 1 - step : step;
      state.push_back(inference::item_of(control.devices, *control.inputs[carried + i],
                                         static_cast<int>(axes[i]), index));
    }
    state = run_body(control, body, std::move(state));
    for (size_t i = 0; i < histories.size(); ++i) histories[i].push_back(state[carried + i]);
    state.resize(carried);
  }
  for (int64_t i = 0; i < std::ssize(histories); ++i) {
    if (setting("scan_output_directions", i) != 0) std::ranges::reverse(histories[i]);
    state.push_back(
        stacked(control, histories[i], body.outputs[carried + i], setting("scan_output_axes", i)));
  }
  return state;
}

}  // namespace

Rows control_rows() {
  const auto refuse_batched_scan = [](const Node& node) {
    return node.version < 9 ? std::optional<std::string>("as of opset 8") : std::nullopt;
  };
  return {
      {.type = "If", .control = branch},
      {.type = "Loop", .control = loop},
      {.type = "Scan", .refusal = refuse_batched_scan, .control = scan},
  };
}

}  // namespace samebits::onnx

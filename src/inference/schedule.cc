#include "inference/schedule.h"

#include <algorithm>
#include <map>
#include <set>

namespace samebits::inference {
namespace {

// A constant of up to this many elements may take part in the arithmetic of shapes.
constexpr int64_t kMostKnownConstant = 1024;
// One of up to this many becomes part of each plan, where a scalar costs no load. Larger ones, the
// weights above all, are inputs of the plans.
constexpr int64_t kMostPlannedConstant = 8;

bool reads_only_shapes(const Node& node) {
  return node.op.traits.kind == graph::OpTraits::Kind::kReadsShape;
}

bool reads_on_host(const Node& node, size_t input) {
  return node.op.traits.is_host_input[input] || (node.op.must_fold && !reads_only_shapes(node));
}

graph::Op constant_op(const std::shared_ptr<Datum>& constant) {
  const auto kernel = [constant](graph::Call& call) {
    const View output = call.output(0, constant->shape);
    if (constant->on_host && output.count() > 0)
      call.backend().upload(output.base, constant->on_host->data, constant->bytes());
  };
  return {"constant",
          {.type = "Constant",
           .kind = graph::OpTraits::Kind::kConstant,
           .output_types = {constant->dtype}},
          kernel,
          {}};
}

// Lists of nodes, in the order in which they run. A node that runs alone has a list to itself.
std::vector<std::vector<int>> group_nodes(const Model& model, const std::vector<bool>& is_known,
                                          const std::vector<bool>& runs_alone) {
  std::vector<std::vector<int>> groups;
  std::vector<int> open;  // The region that is being filled.
  std::set<int> open_values;
  const auto close = [&] {
    if (!open.empty()) groups.push_back(std::exchange(open, {}));
    open_values.clear();
  };
  for (int index = 0; index < std::ssize(model.nodes); ++index) {
    const Node& node = model.nodes[index];
    for (size_t i = 0; i < node.op.inputs.size(); ++i) {
      const int value = node.op.inputs[i];
      const bool needs_result = runs_alone[index] || (reads_on_host(node, i) && !is_known[value]);
      if (needs_result && open_values.contains(value)) close();
    }
    if (runs_alone[index]) {
      groups.push_back({index});
    } else {
      open.push_back(index);
      open_values.insert(node.outputs.begin(), node.outputs.end());
    }
  }
  close();
  return groups;
}

// `is_read_later` says of a value whether anything after the region needs it.
Schedule::Step region_step(const Model& model, const std::vector<int>& nodes,
                           const std::function<bool(int)>& is_read_later, Backend& host) {
  std::map<int, bool> is_host_input;  // For each value from outside the region.
  std::set<int> inner;
  for (const int index : nodes) {
    const Node& node = model.nodes[index];
    for (size_t i = 0; i < node.op.inputs.size(); ++i) {
      if (!inner.contains(node.op.inputs[i]))
        is_host_input[node.op.inputs[i]] |= reads_on_host(node, i);
    }
    inner.insert(node.outputs.begin(), node.outputs.end());
  }

  Schedule::Step step;
  std::vector<int> on_device;
  std::vector<int> planned;
  for (const auto& [value, is_for_host] : is_host_input) {
    const Datum* constant = model.constants[value].get();
    if (constant != nullptr && constant->on_host &&
        (is_for_host || element_count(constant->shape) <= kMostPlannedConstant)) {
      planned.push_back(value);
    } else {
      (is_for_host ? step.inputs : on_device).push_back(value);
    }
  }
  graph::Region region(static_cast<int>(step.inputs.size()), static_cast<int>(on_device.size()), 0);
  step.inputs.insert(step.inputs.end(), on_device.begin(), on_device.end());

  std::map<int, int> numbers;  // Within the region, of the model's values.
  for (int i = 0; i < std::ssize(step.inputs); ++i) numbers[step.inputs[i]] = i;
  for (const int value : planned) numbers[value] = region.add(constant_op(model.constants[value]));
  std::vector<int> device_outputs;
  for (const int index : nodes) {
    const Node& node = model.nodes[index];
    graph::Op op = node.op;
    for (int& value : op.inputs) value = numbers.at(value);
    int number = region.add(std::move(op));
    for (const int value : node.outputs) {
      numbers[value] = number++;
      if (is_read_later(value))
        (node.op.must_fold ? step.outputs : device_outputs).push_back(value);
    }
  }
  const int host_outputs = static_cast<int>(step.outputs.size());
  step.outputs.insert(step.outputs.end(), device_outputs.begin(), device_outputs.end());
  std::vector<int> outputs = step.outputs;
  for (int& value : outputs) value = numbers.at(value);
  region.set_outputs(std::move(outputs), host_outputs);
  step.region = std::make_unique<graph::RegionRunner>(std::move(region), host);
  return step;
}

}  // namespace

std::vector<bool> find_shape_arithmetic(Model& model) {
  std::vector<bool> is_known;
  for (const auto& constant : model.constants)
    is_known.push_back(constant != nullptr && element_count(constant->shape) <= kMostKnownConstant);
  for (const Node& node : model.nodes) {
    const bool knows = node.is_fusible() &&
                       (reads_only_shapes(node) ||
                        std::ranges::all_of(node.op.inputs, [&](int v) { return is_known[v]; }));
    for (const int value : node.outputs) is_known[value] = knows;
  }
  std::vector<bool> is_read_on_host(is_known.size());
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    node->op.must_fold = std::ranges::any_of(
        node->outputs, [&](int value) { return is_known[value] && is_read_on_host[value]; });
    for (size_t i = 0; i < node->op.inputs.size(); ++i) {
      if (reads_on_host(*node, i)) is_read_on_host[node->op.inputs[i]] = true;
    }
  }
  return is_known;
}

Schedule::Schedule(const Model& model, const std::vector<bool>& is_known,
                   std::vector<bool> runs_alone, Backend& host)
    : runs_alone(std::move(runs_alone)) {
  const std::vector<std::vector<int>> groups = group_nodes(model, is_known, this->runs_alone);
  std::vector<size_t> last_reader(model.constants.size());
  for (size_t group = 0; group < groups.size(); ++group) {
    for (const int index : groups[group]) {
      for (const int value : model.nodes[index].op.inputs) last_reader[value] = group;
    }
  }
  for (const int value : model.outputs) last_reader[value] = groups.size();

  for (size_t group = 0; group < groups.size(); ++group) {
    const auto is_read_later = [&](int value) { return last_reader[value] > group; };
    const int first = groups[group][0];
    const Node& node = model.nodes[first];
    Step& step = steps.emplace_back(this->runs_alone[first]
                                        ? Step{first, nullptr, node.op.inputs, node.outputs}
                                        : region_step(model, groups[group], is_read_later, host));
    for (const std::vector<int>* values : {&step.inputs, &step.outputs}) {
      for (const int value : *values) {
        if (!is_read_later(value) && model.constants[value] == nullptr) step.spent.push_back(value);
      }
    }
  }
}

}  // namespace samebits::inference

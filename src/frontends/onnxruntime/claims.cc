#include "frontends/onnxruntime/claims.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "frontends/onnxruntime/ops/table.h"
#include "frontends/onnxruntime/reading.h"

namespace samebits::onnx {
namespace {

Outsider outsider(Ort::ConstNode node, std::string reason) {
  const std::string domain = node.GetDomain();
  const bool is_known =
      domain.empty() || domain.starts_with("ai.onnx") || domain == "com.microsoft";
  return {node.GetOperatorType(), name_of(node), std::move(reason), !is_known};
}

// Whether we can run the node with all that is in its bodies. Adds what stands in the way to
// `found`.
bool can_run(Ort::ConstNode node, const std::string& provider, std::vector<Outsider>& found) {
  // A node that we have made is left as it is.
  if (node.GetEpName() == provider) return false;
  bool can_run_bodies = true;
  for (const auto& [name, body] : node.GetSubgraphs()) {
    for (const Ort::ConstNode& inner : body.GetNodes())
      can_run_bodies = can_run(inner, provider, found) && can_run_bodies;
  }
  std::optional<std::string> refusal;
  try {
    refusal = find_row(type_of(node)) == nullptr ? "" : refusal_of(read_node(node));
  } catch (const Error& error) {
    refusal = error.what();
  }
  if (!refusal && !can_run_bodies) refusal = "its body is not all inside";
  if (!refusal && !node.GetEpName().empty()) refusal = "taken by " + node.GetEpName();
  if (refusal) found.push_back(outsider(node, *refusal));
  return !refusal;
}

std::vector<Ort::ConstValueInfo> values_read_by(Ort::ConstNode node) {
  std::vector<Ort::ConstValueInfo> values = node.GetInputs();
  for (const Ort::ConstValueInfo& value : node.GetImplicitInputs()) values.push_back(value);
  std::erase_if(values, [](Ort::ConstValueInfo value) { return value == nullptr; });
  return values;
}

bool is_sequence(Ort::ConstValueInfo value) {
  return value != nullptr && value.TypeInfo() != nullptr &&
         value.TypeInfo().GetONNXType() == ONNX_TYPE_SEQUENCE;
}

// Numbers the groups: a node's is the most nodes not taken on any path that leads to it. The others
// get -1.
std::vector<int> number_groups(const std::vector<Ort::ConstNode>& nodes,
                               const std::vector<bool>& is_taken) {
  std::unordered_map<std::string, int> first_group;  // That may read the value of this name.
  std::vector<int> groups;
  for (size_t i = 0; i < nodes.size(); ++i) {
    int group = 0;
    for (const Ort::ConstValueInfo& value : values_read_by(nodes[i]))
      group = std::max(group, first_group[value.GetName()]);
    for (const Ort::ConstValueInfo& value : nodes[i].GetOutputs()) {
      if (value != nullptr) first_group[value.GetName()] = is_taken[i] ? group : group + 1;
    }
    groups.push_back(is_taken[i] ? group : -1);
  }
  return groups;
}

// ONNX Runtime can hand a provider only tensors, so a sequence must stay within one group. Returns
// the nodes with a sequence that does not.
std::set<size_t> nodes_with_stray_sequences(Ort::ConstGraph graph,
                                            const std::vector<Ort::ConstNode>& nodes,
                                            const std::vector<int>& groups) {
  std::map<std::string, std::set<int>> groups_of;
  std::map<std::string, std::set<size_t>> users_of;
  std::set<std::string> made;
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const bool is_output : {false, true}) {
      for (const auto& value : is_output ? nodes[i].GetOutputs() : values_read_by(nodes[i])) {
        if (!is_sequence(value)) continue;
        const std::string name = value.GetName();
        if (is_output) made.insert(name);
        groups_of[name].insert({groups[i], made.contains(name) ? groups[i] : -1});
        if (groups[i] >= 0) users_of[name].insert(i);
      }
    }
  }
  for (const Ort::ConstValueInfo& value : graph.GetOutputs()) groups_of[value.GetName()].insert(-1);
  std::set<size_t> stray;
  for (const auto& [name, users] : users_of) {
    if (groups_of[name].size() > 1) stray.insert(users.begin(), users.end());
  }
  return stray;
}

// For each node, the number of its group or -1.
std::vector<int> choose_groups(Ort::ConstGraph graph, const std::vector<Ort::ConstNode>& nodes,
                               const std::string& provider, std::vector<Outsider>& outsiders) {
  std::vector<bool> is_taken;
  is_taken.reserve(nodes.size());
  for (const Ort::ConstNode& node : nodes) is_taken.push_back(can_run(node, provider, outsiders));
  while (true) {
    std::vector<int> groups = number_groups(nodes, is_taken);
    const std::set<size_t> stray = nodes_with_stray_sequences(graph, nodes, groups);
    if (stray.empty()) return groups;
    for (const size_t i : stray) {
      is_taken[i] = false;
      outsiders.push_back(outsider(nodes[i], "a sequence that ONNX Runtime must see"));
    }
  }
}

// ONNX Runtime asks about a body before it asks about the graph around it.
bool will_be_taken_whole(Ort::ConstGraph body, const std::string& provider) {
  const Ort::ConstNode parent = body.GetParentNode();
  std::vector<Outsider> ignored;
  return parent != nullptr && can_run(parent, provider, ignored);
}

}  // namespace

Claims claim_nodes(Ort::ConstGraph graph, const std::string& provider) {
  Claims claims;
  if (will_be_taken_whole(graph, provider)) return claims;
  const std::vector<Ort::ConstNode> nodes = graph.GetNodes();
  const std::vector<int> groups = choose_groups(graph, nodes, provider, claims.outsiders);
  std::map<int, std::vector<Ort::ConstNode>> members;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (groups[i] >= 0) members[groups[i]].push_back(nodes[i]);
  }
  for (auto& [number, group] : members) claims.groups.push_back(std::move(group));
  return claims;
}

std::string describe(const std::vector<Outsider>& outsiders) {
  constexpr size_t kMostNames = 3;
  std::map<std::string, std::vector<std::string>> names;
  for (const Outsider& each : outsiders)
    names[each.reason.empty() ? each.op : text(each.op, " (", each.reason, ')')].push_back(
        each.name);
  std::string line;
  for (const auto& [kind, all] : names) {
    line += text(line.empty() ? "" : "; ", kind, ": ");
    for (size_t i = 0; i < std::min(all.size(), kMostNames); ++i)
      line += text(i == 0 ? "'" : ", '", all[i], '\'');
    if (all.size() > kMostNames) line += text(" and ", all.size() - kMostNames, " more");
  }
  return line;
}

}  // namespace samebits::onnx

// Decides which nodes of a graph the provider takes.
#pragma once

#include <string>
#include <vector>

#include "frontends/onnxruntime/api.h"

namespace samebits::onnx {

// A node that ONNX Runtime's own kernels would have to run.
struct Outsider {
  std::string op;  // Without its domain.
  std::string name;
  std::string reason;  // Empty if the op has no row in the table.
  // An op of a domain that we do not know may be a function of the model. ONNX Runtime then
  // replaces it with its body, and asks again.
  bool may_be_function;
};

struct Claims {
  // Each group becomes one node. No path leads out of a group and back into it.
  std::vector<std::vector<Ort::ConstNode>> groups;
  std::vector<Outsider> outsiders;  // With those inside bodies.
};

// `provider` is our name, which the nodes that we have taken already carry. If the graph is the
// body of a node that will be taken whole, nothing is claimed.
Claims claim_nodes(Ort::ConstGraph graph, const std::string& provider);

// One line that lists the nodes by op, with the first few names of each.
std::string describe(const std::vector<Outsider>& outsiders);

}  // namespace samebits::onnx

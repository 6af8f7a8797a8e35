// Copies what ONNX Runtime shows of a graph into the structs of graph.h.
#pragma once

#include "frontends/onnxruntime/api.h"
#include "frontends/onnxruntime/graph.h"

namespace samebits::onnx {

// The node's type with its domain, and a name, which is that of its first output if it has none.
std::string type_of(Ort::ConstNode node);
std::string name_of(Ort::ConstNode node);

// A node by itself, without its bodies. Each port that is present has the value 0. Fails with
// kUnimplemented if one has a type outside the contract.
Node read_node(Ort::ConstNode node);

// The nodes that ONNX Runtime has replaced with `fused`, whose inputs and outputs the result has.
// An input may be a constant. Constants only borrow their memory.
Graph read_graph(Ort::ConstGraph graph, Ort::ConstNode fused);

// A tensor that borrows the value's memory.
graph::Tensor tensor_of(Ort::ConstValue value);

}  // namespace samebits::onnx

#include "frontends/onnxruntime/reading.h"

#include <cstring>
#include <unordered_map>

namespace samebits::onnx {
namespace {

ElementType element_type_of(ONNXTensorElementDataType code) {
  const std::optional<ElementType> type = ElementType::of(code);
  if (!type)
    fail(Code::kUnimplemented, code == ONNX_TENSOR_ELEMENT_DATA_TYPE_STRING
                                   ? "strings"
                                   : "complex numbers, or floats of under 16 bits");
  return *type;
}

Node::Port port_of(Ort::ConstValueInfo value) {
  if (value == nullptr) return {};
  const Ort::ConstTypeInfo type = value.TypeInfo();
  if (type != nullptr && type.GetONNXType() == ONNX_TYPE_TENSOR)
    return {0, element_type_of(type.GetTensorTypeAndShapeInfo().GetElementType())};
  if (type != nullptr && type.GetONNXType() == ONNX_TYPE_SEQUENCE) {
    const Ort::TypeInfo item = type.GetSequenceTypeInfo().GetSequenceElementType();
    if (item.GetONNXType() == ONNX_TYPE_TENSOR)
      return {0, element_type_of(item.GetTensorTypeAndShapeInfo().GetElementType()), true};
  }
  fail(Code::kUnimplemented, "a value that is no tensor");
}

template <class T>
std::vector<T> elements_of(Ort::ConstOpAttr attribute, bool is_list) {
  std::vector<T> values(is_list ? 0 : 1);
  const Ort::Status status =
      is_list ? attribute.GetValueArray(values) : attribute.GetValue(values[0]);
  // An empty list or word is reported as a failure to read one.
  return status.IsOK() ? values : std::vector<T>();
}

graph::Tensor tensor_attribute(Ort::ConstOpAttr attribute) {
  Ort::Value value;
  Ort::ThrowOnError(attribute.GetTensorAttributeAsOrtValue(value));
  const graph::Tensor lent = tensor_of(value.GetConst());
  graph::Tensor own = inference::host_tensor(lent.dtype, lent.shape);
  if (own.data != nullptr) std::memcpy(own.data, lent.data, own.bytes());
  return own;
}

std::optional<Attribute> attribute_of(Ort::ConstOpAttr attribute) {
  OrtOpAttrType type = ORT_OP_ATTR_UNDEFINED;
  if (!Ort::Status(Ort::GetApi().OpAttr_GetType(attribute, &type)).IsOK()) return {};
  switch (type) {
    case ORT_OP_ATTR_INT:
    case ORT_OP_ATTR_INTS:
      return elements_of<int64_t>(attribute, type == ORT_OP_ATTR_INTS);
    case ORT_OP_ATTR_FLOAT:
    case ORT_OP_ATTR_FLOATS:
      return elements_of<float>(attribute, type == ORT_OP_ATTR_FLOATS);
    case ORT_OP_ATTR_STRING:
    case ORT_OP_ATTR_STRINGS:
      return elements_of<std::string>(attribute, type == ORT_OP_ATTR_STRINGS);
    case ORT_OP_ATTR_TENSOR:
      return tensor_attribute(attribute);
    default:
      return {};
  }
}

// Reads one graph. A body's reader asks that of the enclosing graph for the names that it lacks.
class GraphReader {
 public:
  explicit GraphReader(GraphReader* outer) : outer_(outer) {}

  Graph read(Ort::ConstGraph source, const std::vector<Ort::ConstValueInfo>& inputs,
             const std::vector<Ort::ConstValueInfo>& outputs) {
    for (const Ort::ConstValueInfo& initializer : source.GetInitializers()) {
      if (outer_ == nullptr && initializer.IsConstantInitializer()) find(initializer);
    }
    for (const Ort::ConstValueInfo& input : inputs)
      graph_.inputs.push_back(ports_.contains(input.GetName()) ? find(input) : define(input));
    for (const Ort::ConstValueInfo& initializer : source.GetInitializers()) find(initializer);
    for (const Ort::ConstNode& node : source.GetNodes()) add_node(node);
    for (const Ort::ConstValueInfo& output : outputs) graph_.outputs.push_back(find(output));
    return std::move(graph_);
  }

 private:
  void add_node(Ort::ConstNode source) {
    Node node = read_node(source);
    node.inputs.clear();
    node.outputs.clear();
    for (const Ort::ConstValueInfo& input : source.GetInputs()) node.inputs.push_back(find(input));
    for (const auto& [name, body] : source.GetSubgraphs()) {
      node.bodies[name] = std::make_shared<Graph>(
          GraphReader(this).read(body, body.GetInputs(), body.GetOutputs()));
    }
    for (const Ort::ConstValueInfo& output : source.GetOutputs())
      node.outputs.push_back(define(output));
    graph_.nodes.push_back(std::move(node));
  }

  Node::Port define(Ort::ConstValueInfo value,
                    std::shared_ptr<inference::Datum> constant = nullptr) {
    if (value == nullptr) return {};
    Node::Port port = port_of(value);
    std::optional<Dims> shape;
    if (constant != nullptr) {
      shape = constant->shape;
    } else if (!port.is_sequence && value.TypeInfo().GetTensorTypeAndShapeInfo().HasShape()) {
      shape.emplace();
      for (const int64_t extent : value.TypeInfo().GetTensorTypeAndShapeInfo().GetShape())
        shape->push_back(std::max<int64_t>(0, extent));
    }
    port.value = graph_.add_value({std::move(constant), shape});
    return ports_[value.GetName()] = port;
  }

  Node::Port find(Ort::ConstValueInfo value) {
    if (value == nullptr) return {};
    const std::string name = value.GetName();
    if (const auto found = ports_.find(name); found != ports_.end()) return found->second;
    if (outer_ != nullptr && outer_->knows(name)) return capture(value);
    Ort::ConstValue contents{nullptr};
    Ort::ThrowOnError(value.GetInitializer(contents));
    require(contents != nullptr, "nothing gives the value '", name, '\'');
    return define(value, inference::Datum::of(tensor_of(contents), inference::Side::kHost));
  }

  bool knows(const std::string& name) const {
    return ports_.contains(name) || (outer_ != nullptr && outer_->knows(name));
  }

  Node::Port capture(Ort::ConstValueInfo value) {
    Node::Port port = outer_->find(value);
    const int outside =
        std::exchange(port.value, graph_.add_value(outer_->graph_.values[port.value]));
    if (graph_.values.back().constant == nullptr) {
      graph_.captured.push_back(outside);
      graph_.inputs.push_back(port);
    }
    return ports_[value.GetName()] = port;
  }

  GraphReader* const outer_;
  Graph graph_;
  std::unordered_map<std::string, Node::Port> ports_;
};

}  // namespace

std::string type_of(Ort::ConstNode node) {
  const std::string domain = node.GetDomain();
  return (domain.empty() || domain == "ai.onnx" ? "" : domain + '.') + node.GetOperatorType();
}

std::string name_of(Ort::ConstNode node) {
  std::string name = node.GetName();
  if (!name.empty()) return name;
  for (const Ort::ConstValueInfo& output : node.GetOutputs()) {
    if (output != nullptr) return output.GetName();
  }
  return name;
}

Node read_node(Ort::ConstNode node) {
  Node result{type_of(node), name_of(node), node.GetSinceVersion()};
  for (const Ort::ConstValueInfo& input : node.GetInputs()) result.inputs.push_back(port_of(input));
  for (const Ort::ConstValueInfo& output : node.GetOutputs())
    result.outputs.push_back(port_of(output));
  for (const Ort::ConstOpAttr& attribute : node.GetAttributes()) {
    if (std::optional<Attribute> value = attribute_of(attribute))
      result.attributes.emplace(attribute.GetName(), std::move(*value));
  }
  return result;
}

Graph read_graph(Ort::ConstGraph graph, Ort::ConstNode fused) {
  return GraphReader(nullptr).read(graph, fused.GetInputs(), fused.GetOutputs());
}

graph::Tensor tensor_of(Ort::ConstValue value) {
  const Ort::TensorTypeAndShapeInfo description = value.GetTensorTypeAndShapeInfo();
  Dims shape;
  shape.append(description.GetShape());
  return tensor_at(value.GetTensorRawData(), element_type_of(description.GetElementType()), shape);
}

}  // namespace samebits::onnx

#include "core/encoding.h"

namespace samebits {

void Encoder::dims(const Dims& values) {
  number(values.size());
  for (const int64_t value : values) number(value);
}

void Encoder::view(const View& view) {
  number(view.dtype);
  dims(view.shape);
  dims(view.strides);
  number(view.offset);
}

void Encoder::expression(const Expression& expression) {
  dims(expression.shape());
  number(expression.nodes().size());
  for (const auto& [kind, type, function, arity, operands, payload] : expression.nodes()) {
    number(kind);
    number(type);
    number(function);
    number(arity);
    for (int i = 0; i < arity; ++i) number(operands[i]);
    number(payload);
  }
  number(expression.views().size());
  // Each view is followed by the index of the node that is stored in it, or by -1.
  SmallVector<int, 32> stored(expression.views().size(), -1);
  for (const Store& store : expression.stores()) stored[store.view] = store.node;
  for (int i = 0; i < stored.size(); ++i) {
    view(expression.views()[i]);
    number(stored[i]);
  }
  number(expression.yielded());
  number(static_cast<bool>(expression.fault_message()));
}

Dims Decoder::dims() {
  Dims values;
  for (int left = count(); left > 0; --left) values.push_back(number());
  return values;
}

View Decoder::view() {
  return {up_to(kStoredTypes.back().dtype), nullptr, dims(), dims(), number()};
}

Expression Decoder::expression(const std::function<FaultMessage()>& fault_message) {
  Expression e(dims());
  for (int left = count(); left > 0; --left) {
    Node node{up_to(NodeKind::kCheck),
              up_to(kDTypes.back().dtype),
              up_to(kFunctions.back().function),
              up_to(uint8_t{3}),
              {},
              0};
    for (int i = 0; i < node.arity; ++i) node.operands[i] = below(e.nodes().size());
    node.payload = static_cast<Scalar>(number());
    e.add_node(node);
  }
  for (int left = count(); left > 0; --left) {
    const View next = view();
    if (const int stored = below(e.nodes().size(), -1); stored < 0) {
      e.add_view(next);
    } else {
      e.store(next, {&e, stored, e.nodes()[stored].type});
    }
  }
  e.yield({&e, below(e.nodes().size(), -1), {}});
  if (number() != 0) e.set_fault_message(fault_message());
  return e;
}

}  // namespace samebits

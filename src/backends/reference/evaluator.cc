#include "backends/reference/evaluator.h"

#include <utility>

#include "core/storage.h"
#include "numerics/numerics.h"

namespace samebits::reference {
namespace {

template <class Formula, class T, size_t... kOperand>
Lane apply(const std::array<Lane, 3>& operands, std::index_sequence<kOperand...> /*unused*/) {
  if constexpr (accepts(info(Formula::kFunction).domain, std::floating_point<T>, sizeof(T))) {
    return to_lane(Formula::apply(from_lane<T>(operands[kOperand])...));
  }
  fail(Code::kInternal, info(Formula::kFunction).name, " was given a type that it does not take");
}

Lane convert_lane(DType from, DType to, Lane lane) {
  return visit_lane_type(from, [&]<class From>(From) {
    return visit_lane_type(
        to, [&]<class To>(To) { return to_lane(numerics::convert<To>(from_lane<From>(lane))); });
  });
}

}  // namespace

Lane call_function(Function function, DType type, const std::array<Lane, 3>& operands) {
  return visit_lane_type(type, [&]<class T>(T) -> Lane {
    switch (function) {
#define SAMEBITS_ROW(Name, name, arity, domain) \
  case Function::k##Name:                       \
    return apply<numerics::formulas::Name, T>(operands, std::make_index_sequence<arity>());
      SAMEBITS_FUNCTIONS(SAMEBITS_ROW)
#undef SAMEBITS_ROW
    }
    fail(Code::kInternal, "unknown function");
  });
}

Lane evaluate(const Expression& expression, const Dims& position, Lane result) {
  const auto& nodes = expression.nodes();
  const auto& views = expression.views();
  SmallVector<Lane, 32> values;

  const auto compute = [&](const Node& node) -> Lane {
    std::array<Lane, 3> operands{};
    for (int i = 0; i < node.arity; ++i) operands[i] = values[node.operands[i]];
    const DType operand_type = nodes[node.operands[0]].type;
    switch (node.kind) {
      case NodeKind::kLoad: {
        const View& view = views[node.view()];
        return load_element(view.dtype, view.address(offset_at(view.strides, position)));
      }
      case NodeKind::kLookup: {
        const View& table = views[node.view()];
        return load_element(table.dtype, table.address(from_lane<int64_t>(operands[0])));
      }
      case NodeKind::kIndex: {
        const View& view = views[node.view()];
        return lane_of(node.type, view.offset + offset_at(view.strides, position));
      }
      case NodeKind::kConstant:
      case NodeKind::kParameter:
        return node.payload;
      case NodeKind::kResult:
        return result;
      case NodeKind::kCall:
        return call_function(node.function, operand_type, operands);
      case NodeKind::kConvert:
        return convert_lane(operand_type, node.type, operands[0]);
      case NodeKind::kBitcast:
        return operands[0];
      case NodeKind::kSelect:
        return operands[0] != 0 ? operands[1] : operands[2];
      case NodeKind::kCheck:
        if (operands[0] != 0) return operands[1];
        throw Error(Code::kInvalidArgument,
                    expression.fault_message()(integer_of(DType::kInt64, operands[2]),
                                               integer_of(node.type, operands[1])));
    }
    fail(Code::kInternal, "unknown node");
  };

  for (const Node& node : nodes) values.push_back(compute(node));
  for (const Store& store : expression.stores()) {
    const View& view = views[store.view];
    store_element(view.dtype, view.address(offset_at(view.strides, position)), values[store.node]);
  }
  return expression.yielded() < 0 ? 0 : values[expression.yielded()];
}

}  // namespace samebits::reference

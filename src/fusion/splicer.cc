#include "fusion/splicer.h"

#include <algorithm>
#include <cstdlib>

#include "core/layout.h"
#include "core/storage.h"
#include "core/value.h"

namespace samebits::fusion {
namespace {

bool is_number(const Node& node) {
  return node.kind == NodeKind::kConstant || node.kind == NodeKind::kParameter;
}

}  // namespace

bool are_aligned(const View& a, const View& b) {
  if (a.base != b.base || a.offset != b.offset || size_of(a.dtype) != size_of(b.dtype))
    return false;
  for (int axis = 0; axis < a.rank(); ++axis) {
    if (a.shape[axis] != 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return true;
}

std::optional<Views> views_through(const Expression& expression, const View& positions) {
  if (positions.offset < 0 || positions.offset >= element_count(expression.shape())) return {};
  const Layout layout = Layout::of(expression.shape(), expression.views());
  const Dims places = row_major_strides(layout.shape);
  const Dims start = coordinates_of(positions.offset, layout.shape);
  Views views;
  for (int i = 0; i < expression.views().size(); ++i) {
    const View& view = expression.views()[i];
    views.push_back({view.dtype, view.base, positions.shape, Dims(positions.rank(), 0),
                     view.offset + offset_at(layout.strides[i], start)});
  }
  // Each axis of `positions` must move along one loop of the expression's layout, and the axes that
  // share a loop must together stay within its extent.
  Dims lowest = start;
  Dims highest = start;
  for (int axis = 0; axis < positions.rank(); ++axis) {
    const int64_t stride = positions.strides[axis];
    if (positions.shape[axis] == 1 || stride == 0) continue;
    int loop = 0;
    while (places[loop] > std::abs(stride)) ++loop;
    if (stride % places[loop] != 0) return {};
    const int64_t step = stride / places[loop];
    (step < 0 ? lowest : highest)[loop] += step * (positions.shape[axis] - 1);
    if (lowest[loop] < 0 || highest[loop] >= layout.shape[loop]) return {};
    for (int i = 0; i < views.size(); ++i) views[i].strides[axis] = step * layout.strides[i][loop];
  }
  return views;
}

bool can_forward(const Expression& expression, const Store& store, DType dtype) {
  const DType stored = expression.views()[store.view].dtype;
  if (stored == dtype) return true;
  if (size_of(stored) != size_of(dtype)) return false;
  const auto is_unwidened = [](DType type) { return size_of(type) == compute_size(type); };
  return (is_unwidened(stored) && is_unwidened(dtype)) || is_number(expression.nodes()[store.node]);
}

Value Splicer::add(const Node& node) {
  const auto& nodes = expression_.nodes();
  const Node* found = std::find(nodes.begin(), nodes.end(), node);
  return found != nodes.end() ? value_of(static_cast<int>(found - nodes.begin()))
                              : expression_.add_node(node);
}

Value Splicer::parameter(DType dtype, Scalar scalar) {
  return add({NodeKind::kParameter, compute_type(dtype), {}, 0, {}, scalar});
}

Value Splicer::copy(Fragment& fragment, int node) {
  if (fragment.copies[node] < 0)
    fragment.copies[node] = copy_anew(fragment, fragment.expression.nodes()[node]).node;
  return value_of(fragment.copies[node]);
}

Value Splicer::copy_anew(Fragment& fragment, Node node) {
  for (int i = 0; i < node.arity; ++i) node.operands[i] = copy(fragment, node.operands[i]).node;
  if (!node.has_view()) return add(node);
  const View& view = fragment.views[node.view()];
  if (node.kind == NodeKind::kLoad && fragment.substitute) {
    if (const std::optional<Value> value = fragment.substitute(*this, view)) return *value;
  }
  for (const Node& other : expression_.nodes()) {
    if (other.kind != node.kind) continue;
    const View& known = expression_.views()[other.view()];
    if (known.dtype == view.dtype && are_aligned(known, view)) {
      node.payload = other.payload;
      return add(node);
    }
  }
  node.payload = expression_.add_view(view);
  return expression_.add_node(node);
}

void Splicer::copy_effects(Fragment& fragment, const StoreFilter& keeps) {
  const Expression& from = fragment.expression;
  for (int i = 0; i < from.nodes().size(); ++i) {
    if (from.nodes()[i].kind != NodeKind::kCheck) continue;
    copy(fragment, i);
    expression_.set_fault_message(from.fault_message());
  }
  for (const Store& store : from.stores()) {
    const View& view = fragment.views[store.view];
    if (!keeps || keeps(view)) expression_.store(view, copy(fragment, store.node));
  }
  if (from.yielded() >= 0) expression_.yield(copy(fragment, from.yielded()));
}

Value Splicer::forward(Fragment& fragment, const Store& store, DType dtype) {
  const DType stored = fragment.views[store.view].dtype;
  if (const Node& given = fragment.expression.nodes()[store.node]; is_number(given)) {
    const uint64_t bits = stored_bits(stored, given.payload);
    return parameter(dtype, load_element(dtype, reinterpret_cast<const std::byte*>(&bits)));
  }
  const Value value = copy(fragment, store.node);
  const Node node = expression_.nodes()[value.node];
  if (stored != dtype) {
    const bool undoes =
        node.kind == NodeKind::kBitcast && expression_.nodes()[node.operands[0]].type == dtype;
    return undoes ? value_of(node.operands[0])
                  : add({NodeKind::kBitcast, dtype, {}, 1, {value.node, 0, 0}, 0});
  }
  const bool is_rounded =
      node.kind == NodeKind::kLoad && expression_.views()[node.view()].dtype == dtype;
  return is_rounded ? value : round_to_storage(value, dtype);
}

Expression rewritten(const Expression& expression, const Substitute& substitute,
                     const StoreFilter& keeps) {
  Splicer splicer(expression.shape());
  Fragment fragment(expression, expression.views(), substitute);
  splicer.copy_effects(fragment, keeps);
  return splicer.take_expression();
}

}  // namespace samebits::fusion

#include "replay/call.h"

#include <array>
#include <set>

namespace samebits::replay {
namespace {

constexpr int kWindowNumbers = 6;

template <class Enum>
int64_t number_of(Enum value) {
  return static_cast<int64_t>(value);
}

// Rebuilds a Reduce from a call, whose numbers are the function, the count of axes, the axes, and
// then the windows.
Reduce reduce_of(const Call& call) {
  const Dims& n = call.numbers;
  const int after_axes = 2 + static_cast<int>(n[1]);
  Reduce reduce{static_cast<Function>(n[0]), n.part(2, after_axes), call.expressions[0],
                call.expressions[1]};
  for (int i = after_axes; i < n.size(); i += kWindowNumbers) {
    reduce.windows.push_back({static_cast<int>(n[i]), static_cast<int>(n[i + 1]), n[i + 2],
                              n[i + 3], n[i + 4], n[i + 5]});
  }
  return reduce;
}

std::string describe_view(const View& view) {
  return text(view.dtype, view.shape, " by ", view.strides);
}

std::string describe_expression(const Expression& expression) {
  std::string words = text("over ", expression.shape(), " with");
  for (const View& view : expression.views())
    words += text(' ', view.dtype, " by ", view.strides, ',');
  std::set<std::string_view> functions;
  for (const Node& node : expression.nodes()) {
    if (node.kind == NodeKind::kCall) functions.insert(info(node.function).name);
  }
  words += text(' ', expression.nodes().size(), " nodes");
  for (const std::string_view function : functions) words += text(' ', function);
  return words;
}

}  // namespace

std::string_view name_of(Kind kind) {
  static constexpr std::array kNames = {"allocate", "release",     "upload", "download", "finish",
                                        "mark",     "elementwise", "reduce", "dot",      "gather",
                                        "scatter",  "sort",        "scan",   "random",   "copy"};
  static_assert(kNames.size() == static_cast<size_t>(Kind::kCopy) + 1);
  return kNames.at(static_cast<size_t>(kind));
}

Call call_of(const Expression& elementwise) { return {Kind::kElementwise, {elementwise}}; }

// Each `call_of` binds every member of its primitive, so that adding a member breaks the build here
// until the member is recorded too.
Call call_of(const Reduce& reduce) {
  const auto& [function, axes, input, output, windows] = reduce;
  Dims numbers = {number_of(function), axes.size()};
  numbers.append(axes);
  for (const auto& [position_axis, tap_axis, stride, dilation, padding, extent] : windows)
    numbers.append(Dims{position_axis, tap_axis, stride, dilation, padding, extent});
  return {Kind::kReduce, {input, output}, {}, numbers};
}

Call call_of(const Dot& dot) {
  const auto& [left, right, output, row_rank, depth_rank, column_rank, has_many_zeros, sum_start,
               unrecorded_hint] = dot;
  return {Kind::kDot,
          {left, right, output},
          sum_start ? std::vector{*sum_start} : std::vector<View>{},
          {row_rank, depth_rank, column_rank, has_many_zeros}};
}

Call call_of(const Gather& gather) {
  const auto& [table, indices, output, fault_message] = gather;
  return {Kind::kGather, {}, {table, indices, output}};
}

Call call_of(const Scatter& scatter) {
  const auto& [function, target, indices, updates] = scatter;
  return {Kind::kScatter,
          {},
          {indices, updates, target},
          function ? Dims{number_of(*function)} : Dims{}};
}

Call call_of(const Sort& sort) {
  const auto& [keys, order] = sort;
  return {Kind::kSort, {}, {keys, order}};
}

Call call_of(const Scan& scan) {
  const auto& [function, values, chunk] = scan;
  return {Kind::kScan, {}, {values}, {number_of(function), chunk}};
}

Call call_of(const Random& random) {
  const auto& [distribution, key, counter, output] = random;
  return {Kind::kRandom, {output}, {key, counter}, {number_of(distribution)}};
}

void run_primitive(const Call& call, Backend& backend) {
  const std::vector<Expression>& e = call.expressions;
  const std::vector<View>& v = call.views;
  const Dims& n = call.numbers;
  switch (call.kind) {
    case Kind::kElementwise:
      return backend.elementwise(e[0]);
    case Kind::kReduce:
      return backend.reduce(reduce_of(call));
    case Kind::kDot:
      return backend.dot({e[0], e[1], e[2], static_cast<int>(n[0]), static_cast<int>(n[1]),
                          static_cast<int>(n[2]), n[3] != 0,
                          v.empty() ? std::nullopt : std::optional(v[0])});
    case Kind::kGather:
      return backend.gather({v[0], v[1], v[2], replayed_fault});
    case Kind::kScatter:
      return backend.scatter({n.empty() ? std::nullopt : std::optional(static_cast<Function>(n[0])),
                              v[2], v[0], v[1]});
    case Kind::kSort:
      return backend.sort({v[0], v[1]});
    case Kind::kScan:
      return backend.scan({static_cast<Function>(n[0]), v[0], n[1]});
    case Kind::kRandom:
      return backend.random({static_cast<Distribution>(n[0]), v[0], v[1], e[0]});
    case Kind::kCopy:
      return backend.copy(v[0], v[1]);
    default:
      fail(Code::kInternal, name_of(call.kind), " is not a primitive");
  }
}

std::vector<View> outputs_of(const Call& call) {
  if (!call.is_primitive()) return {};
  // A primitive that has no expressions writes its last view.
  if (call.expressions.empty()) return {call.views.back()};
  std::vector<View> outputs;
  for (const Expression& expression : call.expressions) {
    for (const Store& store : expression.stores())
      outputs.push_back(expression.views()[store.view]);
  }
  return outputs;
}

std::string describe(const Call& call) {
  std::string words(name_of(call.kind));
  if (!call.numbers.empty()) words += text(' ', call.numbers);
  for (const Expression& expression : call.expressions)
    words += "; " + describe_expression(expression);
  for (const View& view : call.views) words += "; " + describe_view(view);
  return words;
}

std::string replayed_fault(int64_t position, int64_t value) {
  return text("a replayed kernel found the bad value ", value, " at position ", position);
}

}  // namespace samebits::replay

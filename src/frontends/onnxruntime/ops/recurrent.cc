// RNN, GRU and LSTM.

#include "ops/layers/recurrent.h"

#include <map>

#include "frontends/onnxruntime/ops/table.h"
#include "frontends/onnxruntime/options.h"
#include "ops/formulas.h"
#include "ops/layers/activations.h"

namespace samebits::onnx {
namespace {

using Cell = ops::Recurrence::Cell;

struct NamedActivation {
  Value (*formula)(Value x, float alpha, float beta);
  std::vector<float> defaults = {};  // Of alpha and beta, as far as it takes them.
};

const NamedActivation& activation_named(const std::string& name) {
  static const std::map<std::string, NamedActivation> kActivations = {
      {"affine", {ops::affine, {1, 0}}},
      {"elu", {[](Value x, float a, float) { return ops::scaled_elu(x, a); }, {1}}},
      {"hardsigmoid", {ops::hard_sigmoid, {0.2F, 0.5F}}},
      {"leakyrelu",
       {[](Value x, float a, float) { return ops::leak(x, ops::parameter_like(x, a)); }, {0.01F}}},
      {"relu", {[](Value x, float, float) { return maximum(x, 0); }}},
      {"scaledtanh",
       {[](Value x, float a, float b) {
          return unary<Function::kTanh>(x * ops::parameter_like(x, b)) * ops::parameter_like(x, a);
        },
        {1, 1}}},
      {"sigmoid", {[](Value x, float, float) { return ops::logistic(x); }}},
      {"softplus", {[](Value x, float, float) { return unary<Function::kSoftplus>(x); }}},
      {"softsign", {[](Value x, float, float) {
         return ops::softsign({x, x, x, x.type, 0, {}});
       }}},
      {"tanh", {[](Value x, float, float) { return unary<Function::kTanh>(x); }}},
      {"thresholdedrelu", {[](Value x, float a, float) { return ops::thresholded(x, a); }, {1}}},
  };
  const auto found = kActivations.find(lower_case(name));
  require(found != kActivations.end(), "there is no activation '", name, '\'');
  return found->second;
}

// The activations of all directions, one after another. Those that take an alpha or a beta use up
// the node's lists in turn.
std::vector<ops::Activation> activations_of(const Node& node, const std::vector<std::string>& usual,
                                            int64_t directions) {
  const std::vector<std::string> names = node.list<std::string>("activations");
  const size_t count = usual.size() * directions;
  require(names.empty() || names.size() >= count, "there must be ", count, " activations");
  std::array lists = {node.list<float>("activation_alpha"), node.list<float>("activation_beta")};
  std::vector<ops::Activation> activations;
  for (size_t i = 0; i < count; ++i) {
    const NamedActivation& named =
        activation_named(names.empty() ? usual[i % usual.size()] : names[i]);
    std::array<float, 2> numbers{};
    for (size_t j = 0; j < named.defaults.size(); ++j) {
      numbers[j] = lists[j].empty() ? named.defaults[j] : lists[j].front();
      if (!lists[j].empty()) lists[j].erase(lists[j].begin());
    }
    // An LSTM's memory is not clipped on its way out.
    const float bound = i % usual.size() < 2 ? node.get("clip", 0.0F) : 0;
    activations.emplace_back([&named, numbers, bound](Value x) {
      if (bound > 0)
        x = maximum(minimum(x, ops::parameter_like(x, bound)), ops::parameter_like(x, -bound));
      return named.formula(x, numbers[0], numbers[1]);
    });
  }
  return activations;
}

void recur(Op& op, Cell cell, int64_t gates, const std::vector<std::string>& usual_activations) {
  const bool has_batch_first = op.node.get("layout", 0) != 0;
  const auto swapped = [&](const View& view) { return has_batch_first ? view.moved(1, 0) : view; };
  const View input = swapped(op.ranked(0, 3, "X"));
  const int direction = op.node.choice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == 2 ? 2 : 1;
  const int64_t steps = input.shape[0];
  const int64_t batch = input.shape[1];
  const int64_t units = op.ranked(2, 3, "R").shape[2];
  const Dims state_shape =
      has_batch_first ? Dims{batch, directions, units} : Dims{directions, batch, units};
  // As [direction, batch, unit].
  const auto initial = [&](int index, const char* name) {
    View state = op.zeros(compute_type(input.dtype), {directions, batch, units});
    if (op.has(index))
      op.store(state,
               [&](Expression& e) { return e.load(swapped(op.shaped(index, state_shape, name))); });
    return state;
  };
  const View states = initial(5, "initial_h");
  const View memories = initial(6, "initial_c");
  std::optional<View> sequences;  // As [direction, time, batch, unit].
  if (op.wants(0)) {
    sequences = has_batch_first
                    ? op.output({batch, steps, directions, units}).permuted({2, 1, 0, 3})
                    : op.output({steps, directions, batch, units}).moved(1, 0);
  }
  const std::vector<ops::Activation> activations =
      activations_of(op.node, usual_activations, directions);
  const int64_t each = std::ssize(usual_activations);
  for (int64_t d = 0; d < directions; ++d) {
    const auto own = [&](const std::optional<View>& view) {
      return view ? std::optional(view->sliced(0, d, 1).permuted(axis_range(1, view->rank())))
                  : std::nullopt;
    };
    const ops::Recurrence layer{
        cell,
        input,
        *own(op.shaped(1, {directions, gates * units, input.shape[2]}, "W")),
        *own(op.shaped(2, {directions, gates * units, units}, "R")),
        own(op.optional(3, {directions, 2 * gates * units}, "B")),
        op.optional(4, {batch}, "sequence_lens"),
        own(op.optional(7, {directions, 3 * units}, "P")),
        {activations.begin() + d * each, activations.begin() + (d + 1) * each},
        direction == 1 || d == 1,
        op.node.get("linear_before_reset", 0) != 0,
        op.node.get("input_forget", 0) != 0};
    layer.run(op.backend(), *own(states), *own(memories), own(sequences));
  }
  op.give(swapped(states), 1);
  op.give(swapped(memories), 2);
}

Row recurrent_row(std::string_view type, Cell cell, int64_t gates,
                  const std::vector<std::string>& activations) {
  return {.type = type,
          .kernel = [=](Op& op) { recur(op, cell, gates, activations); },
          .kind = inference::Node::Kind::kAlone};
}

}  // namespace

Rows recurrent_rows() {
  return {
      recurrent_row("RNN", Cell::kPlain, 1, {"Tanh"}),
      recurrent_row("GRU", Cell::kGru, 3, {"Sigmoid", "Tanh"}),
      recurrent_row("LSTM", Cell::kLstm, 4, {"Sigmoid", "Tanh", "Tanh"}),
  };
}

}  // namespace samebits::onnx

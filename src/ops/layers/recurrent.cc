#include "ops/layers/recurrent.h"

#include "ops/matmul.h"
#include "platform/interruption.h"

namespace samebits::ops {
namespace {

class RecurrentSteps {
 public:
  RecurrentSteps(Backend& backend, const Recurrence& layer, const View& state, const View& memory)
      : scratch_(backend),
        layer_(layer),
        state_(state),
        memory_(memory),
        units_(state.shape[1]),
        width_(layer.state_weights.shape[0]),
        weights_(scratch_.row_major(layer.state_weights.transposed())),
        recalled_(scratch_.array(state.dtype, {state.shape[0], width_})),
        reset_state_(scratch_.array(state.dtype, state.shape)),
        fed_(scratch_.product(scratch_.row_major(layer.input), layer.input_weights.transposed())) {
    if (!layer.biases) return;
    // A GRU that resets after its product adds the candidate's second bias there.
    const int64_t joined = resets_late() ? 2 * units_ : width_;
    scratch_.store(fed_, [&](Expression& e) {
      const Value first = e.load(layer.biases->sliced(0, 0, width_));
      const Value column = e.coordinate(DType::kInt64, 2);
      const Value both = first + e.load(layer.biases->from(0, width_));
      return e.load(fed_) + select(column < parameter_like(column, joined), both, first);
    });
  }

  void step(int64_t time, const std::optional<View>& sequence) {
    now_ = fed_.sliced(0, time, 1).permuted({1, 2});
    multiply_state();
    Expression e(state_.shape);
    std::optional<Value> is_live;
    if (layer_.lengths) {
      const Value length = as_computed(e.load(layer_.lengths->expanded(1)), DType::kInt64);
      is_live = e.parameter(DType::kInt64, time) < length;
    }
    const auto update = [&](const View& view, Value fresh) {
      e.store(view, is_live ? select(*is_live, fresh, e.load(view)) : fresh);
    };
    const Value fresh = layer_.cell == Recurrence::Cell::kLstm  ? lstm(e, update)
                        : layer_.cell == Recurrence::Cell::kGru ? gru(e)
                                                                : gate(e, 0);
    update(state_, fresh);
    if (sequence) {
      e.store(sequence->sliced(0, time, 1).permuted({1, 2}),
              is_live ? select(*is_live, fresh, like(fresh, 0)) : fresh);
    }
    scratch_.backend().elementwise(e);
  }

 private:
  bool resets_late() const {
    return layer_.cell == Recurrence::Cell::kGru && layer_.resets_after_product;
  }
  View of_gate(const View& view, int index) const {
    return view.sliced(view.rank() - 1, index * units_, units_);
  }
  Value sum(Expression& e, int index) const {
    const Value fed = e.load(of_gate(now_, index));
    return fed + e.load(of_gate(recalled_, index));
  }
  Value gate(Expression& e, int index) const { return layer_.activations[0](sum(e, index)); }

  void multiply_state() {
    Backend& backend = scratch_.backend();
    if (layer_.cell != Recurrence::Cell::kGru || resets_late()) {
      contract(backend, state_, weights_, recalled_);
      return;
    }
    contract(backend, state_, weights_.sliced(1, 0, 2 * units_),
             recalled_.sliced(1, 0, 2 * units_));
    scratch_.store(reset_state_, [&](Expression& e) { return gate(e, 1) * e.load(state_); });
    contract(backend, reset_state_, of_gate(weights_, 2), of_gate(recalled_, 2));
  }

  Value gru(Expression& e) const {
    Value recalled = e.load(of_gate(recalled_, 2));
    if (resets_late() && layer_.biases) recalled = recalled + e.load(of_gate(*layer_.biases, 5));
    if (resets_late()) recalled = gate(e, 1) * recalled;
    const Value candidate = layer_.activations[1](e.load(of_gate(now_, 2)) + recalled);
    const Value kept = gate(e, 0);
    const Value old = kept * e.load(state_);
    return old + (like(kept, 1) - kept) * candidate;
  }

  Value lstm(Expression& e, const std::function<void(const View&, Value)>& update) const {
    const auto peeping_gate = [&](int index, Value memory) {
      if (!layer_.peepholes) return gate(e, index);
      const Value peeped = e.load(of_gate(*layer_.peepholes, index)) * memory;
      return layer_.activations[0](sum(e, index) + peeped);
    };
    const Value old = e.load(memory_);
    const Value admitted = peeping_gate(0, old);
    const Value kept = layer_.couples_gates ? like(old, 1) - admitted : peeping_gate(2, old);
    const Value added = admitted * layer_.activations[1](sum(e, 3));
    const Value memory = kept * old + added;
    update(memory_, memory);
    const Value shown = peeping_gate(1, memory);
    return shown * layer_.activations[2](memory);
  }

  Scratch scratch_;
  const Recurrence& layer_;
  const View& state_;
  const View& memory_;
  const int64_t units_;
  const int64_t width_;     // The units of all gates together.
  const View weights_;      // Of the state, as [unit, gate * unit].
  const View recalled_;     // The state's product.
  const View reset_state_;  // For a GRU that resets before that product.
  const View fed_;          // The input's product and the biases, for all steps.
  View now_;                // This step's part of `fed_`.
};

}  // namespace

void Recurrence::run(Backend& backend, const View& state, const View& memory,
                     const std::optional<View>& sequence) const {
  if (state.count() == 0) return;
  RecurrentSteps steps(backend, *this, state, memory);
  const int64_t count = input.shape[0];
  for (int64_t i = 0; i < count; ++i) {
    Interruption::check();
    steps.step(reverses ? count - 1 - i : i, sequence);
  }
}

}  // namespace samebits::ops

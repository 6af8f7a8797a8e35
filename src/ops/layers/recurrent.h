// One direction of a recurrent layer: a plain RNN, a GRU or an LSTM.
//
// The sum that feeds a gate is (x W + (b_w + b_r)) + h R. The states are kept in the compute type
// from one step to the next.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "ops/layers/scratch.h"

namespace samebits::ops {

using Activation = std::function<Value(Value)>;

// The views may have any strides, and the caller has checked their shapes.
struct Recurrence {
  enum class Cell : uint8_t {
    kPlain,
    kGru,   // Its gates are update, reset and candidate, in that order.
    kLstm,  // Its gates are input, output, forget and candidate.
  };

  Cell cell;
  View input;                     // [time, batch, feature]
  View input_weights;             // [gate * unit, feature]
  View state_weights;             // [gate * unit, unit]
  std::optional<View> biases;     // [2 * gate * unit]: those of the input, then of the state.
  std::optional<View> lengths;    // [batch] integers. Later steps give zeros and keep the state.
  std::optional<View> peepholes;  // [3 * unit], for an LSTM's first three gates.
  // Of the gates, of the candidate, and of an LSTM's memory on its way out.
  std::vector<Activation> activations;
  bool reverses = false;
  bool resets_after_product = false;  // Whether a GRU's reset gate acts on h R + b_r, and not on h.
  bool couples_gates = false;         // Whether an LSTM's forget gate is 1 minus its input gate.

  // `state` and an LSTM's `memory` are [batch, unit] in the compute type, and are updated in place.
  // `sequence` is [time, batch, unit].
  void run(Backend& backend, const View& state, const View& memory,
           const std::optional<View>& sequence) const;
};

}  // namespace samebits::ops

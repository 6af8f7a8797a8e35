// Linear attention, whose memory of earlier tokens is one matrix for each head.
#pragma once

#include <optional>

#include "ops/layers/scratch.h"

namespace samebits::ops {

// The tensors are [batch, head, position, channel], with any strides.
struct LinearAttention {
  View query;  // Several neighbouring heads of it may share one head of the others.
  View key;
  View value;
  std::optional<View> log_decay;  // Broadcast to the key. It fades the rows of the state.
  // Broadcast to the value. With it, only the part of a value that the state does not yet give for
  // its key is written, at this rate (the delta rule).
  std::optional<View> rate;
  double scale;

  // Takes the tokens in turn. `state` is [batch, head, key channel, value channel], in the compute
  // type, and is updated in place.
  void run(Backend& backend, const View& state, const View& output) const;
};

}  // namespace samebits::ops

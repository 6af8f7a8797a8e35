// Scaled dot-product attention, with its key-value cache and rotary positions. Tensors are viewed
// as [batch, head, position, channel], with any strides.
#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "ops/layers/scratch.h"

namespace samebits::ops {

// Views [batch, position, heads * channels] by heads. Fails unless it can be so divided.
View by_heads(const View& tensor, int64_t heads);

struct Attention {
  // What `scores` receives.
  enum class Stage : uint8_t { kScaled, kCapped, kMasked, kProbabilities };

  View query;
  View key;  // Several neighbouring heads of the query may share one head of the keys and values.
  View value;
  float scale = 0;    // 0 stands for 1 / sqrt(channels).
  float softcap = 0;  // If this is positive, a score s becomes tanh(s / softcap) * softcap.
  // Adds masks and biases to a score, in an expression over [batch, head, query, key].
  std::function<Value(Expression&, Value score)> mask = nullptr;
  // Scores of one more key, whose value is zero. They are broadcast to [batch, head, query, 1].
  std::optional<View> sinks = {};
  std::optional<View> scores = {};
  Stage stage = Stage::kScaled;

  // [batch, head, query, key]. Fails if the three tensors do not fit each other.
  Dims score_shape() const;
  // A query whose scores are all -inf gives zeros.
  void run(Scratch& scratch, const View& output) const;
};

// Which keys a query may see. Query i is at position i + `first` among the keys.
struct Visibility {
  int64_t most_before = -1;  // How many earlier positions it sees, or -1 for all.
  int64_t most_after = -1;   // 0 makes attention causal.

  // `first` is an int64. Gives `score` where the key is seen, and elsewhere -inf.
  Value apply(Expression& e, Value first, Value score) const;
};

// `score` where `is_seen`, and elsewhere -inf.
Value hide_unless(Value is_seen, Value score);

// Copies `past` to the start of the row-major `cache`, and fills the rest with zeros. Then writes
// `fresh` from position first[batch] on, an int64. If that passes the end, it `wraps` round to the
// start, or else raises an error in the name of `op`, which must outlive the work.
void write_into_cache(Scratch& scratch, std::string_view op, const std::optional<View>& past,
                      const View& fresh, const View& first, bool wraps, const View& cache);

// Turns the first pairs of channels, each by its own angle, and copies the other channels. The
// cosines and sines are broadcast to [batch, head, position, pair]. A pair is two neighbouring
// channels if `interleaves`, and otherwise has one in each half of the channels that are turned.
void rotate_pairs(Scratch& scratch, const View& input, const View& cosines, const View& sines,
                  bool interleaves, const View& output);

}  // namespace samebits::ops

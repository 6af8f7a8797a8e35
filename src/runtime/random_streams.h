// The counters of stateful random ops, in one registry so that they can be saved and restored. A
// stream is known by its function, node and seeds, never by its device.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace samebits {

class RandomStream {
 public:
  // The same in every run of a script.
  struct Name {
    std::string function;  // Empty for an eager op.
    std::string node;
    int64_t seed = 0;
    int64_t seed2 = 0;

    bool operator==(const Name&) const = default;
  };

  struct State {
    Name name;
    // The Philox key, and the two words of the counter.
    std::array<uint64_t, 3> words = {};
  };

  // As in stock TensorFlow, two zero seeds ask for unpredictable ones. A stream that is not `saved`
  // is left out of all that follows.
  RandomStream(Name name, bool is_saved);
  RandomStream(const RandomStream&) = delete;
  RandomStream& operator=(const RandomStream&) = delete;
  ~RandomStream();

  // The words for one call, which takes that many counters.
  std::array<uint64_t, 3> reserve(uint64_t counters);

  // Of every stream that has drawn, and every restored state that none has taken up yet.
  static std::vector<State> save();
  // Kernels are made when they first run, so a stream takes up its state at its next draw. One
  // that finds none starts again.
  static void restore(std::vector<State> states);
  // For when TensorFlow drops its kernels, which would have ended those streams.
  static void forget_restored();

 private:
  void take_up_restored();

  State state_;
  const bool is_saved_;
  uint64_t serial_ = 0;
  uint64_t era_ = 0;  // Of the last draw. Each restore begins a new one.
};

}  // namespace samebits

// The counters of stateful random ops, in one registry so that they can be saved. A stream is known
// by its node and seeds, never by its device.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

namespace samebits {

class RandomStream {
 public:
  // As in stock TensorFlow, two zero seeds ask for unpredictable ones.
  RandomStream(std::string node, int64_t seed, int64_t seed2);
  RandomStream(const RandomStream&) = delete;
  RandomStream& operator=(const RandomStream&) = delete;
  ~RandomStream();

  // The Philox key and the two words of the counter for one call, which takes that many counters.
  std::array<uint64_t, 3> reserve(uint64_t counters);

  struct State {
    std::string node;
    uint64_t seed;
    uint64_t seed2;
    uint64_t position;
  };

  // Of every stream whose kernel is alive, oldest first.
  static std::vector<State> all();

 private:
  const std::string node_;
  uint64_t seed_;
  uint64_t seed2_;
  std::atomic<uint64_t> position_ = 0;
  uint64_t serial_ = 0;
};

}  // namespace samebits

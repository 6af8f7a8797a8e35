#include "runtime/random_streams.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <random>
#include <utility>

namespace samebits {
namespace {

struct Registry {
  std::mutex mutex;  // It guards every stream's state too.
  std::map<uint64_t, const RandomStream*> streams;
  uint64_t serials = 0;
  uint64_t era = 1;
  // By `seed2`, since a seeded script's eager ops may leave thousands that differ only there.
  std::multimap<int64_t, RandomStream::State> restored;
};

Registry& registry() {
  static Registry& instance = *new Registry;  // Never destroyed: kernels may outlive main.
  return instance;
}

}  // namespace

RandomStream::RandomStream(Name name, bool is_saved)
    : state_{std::move(name)}, is_saved_(is_saved) {
  state_.words = {static_cast<uint64_t>(state_.name.seed), 0,
                  static_cast<uint64_t>(state_.name.seed2)};
  if (state_.name.seed == 0 && state_.name.seed2 == 0) {
    std::random_device entropy;
    std::uniform_int_distribution<uint64_t> any;
    state_.words = {any(entropy), 0, any(entropy)};
  }
  const std::lock_guard lock(registry().mutex);
  serial_ = registry().serials++;
  if (is_saved_) registry().streams[serial_] = this;
}

RandomStream::~RandomStream() {
  const std::lock_guard lock(registry().mutex);
  registry().streams.erase(serial_);
}

std::array<uint64_t, 3> RandomStream::reserve(uint64_t counters) {
  const std::lock_guard lock(registry().mutex);
  if (is_saved_ && std::exchange(era_, registry().era) != registry().era) take_up_restored();
  const std::array<uint64_t, 3> words = state_.words;
  state_.words[1] += counters;
  return words;
}

void RandomStream::take_up_restored() {
  auto& restored = registry().restored;
  const auto [first, last] = restored.equal_range(state_.name.seed2);
  const auto found = std::find_if(
      first, last, [&](const auto& entry) { return entry.second.name == state_.name; });
  state_.words[1] = 0;
  if (found == last) return;
  state_.words = found->second.words;
  restored.erase(found);
}

std::vector<RandomStream::State> RandomStream::save() {
  const std::lock_guard lock(registry().mutex);
  std::vector<State> states;
  for (const auto& [serial, stream] : registry().streams) {
    if (stream->era_ == registry().era) states.push_back(stream->state_);
  }
  for (const auto& [seed2, state] : registry().restored) states.push_back(state);
  return states;
}

void RandomStream::restore(std::vector<State> states) {
  const std::lock_guard lock(registry().mutex);
  ++registry().era;
  registry().restored.clear();
  for (State& state : states) registry().restored.emplace(state.name.seed2, std::move(state));
}

void RandomStream::forget_restored() {
  const std::lock_guard lock(registry().mutex);
  registry().restored.clear();
}

}  // namespace samebits

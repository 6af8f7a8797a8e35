#include "runtime/random_streams.h"

#include <map>
#include <mutex>
#include <random>
#include <utility>

namespace samebits {
namespace {

struct Registry {
  std::mutex mutex;
  std::map<uint64_t, const RandomStream*> streams;
  uint64_t serials = 0;
};

Registry& registry() {
  static Registry& instance = *new Registry;  // Never destroyed: kernels may outlive main.
  return instance;
}

}  // namespace

RandomStream::RandomStream(std::string node, int64_t seed, int64_t seed2)
    : node_(std::move(node)), seed_(seed), seed2_(seed2) {
  if (seed == 0 && seed2 == 0) {
    std::random_device entropy;
    std::uniform_int_distribution<uint64_t> any;
    seed_ = any(entropy);
    seed2_ = any(entropy);
  }
  const std::lock_guard lock(registry().mutex);
  serial_ = registry().serials++;
  registry().streams[serial_] = this;
}

RandomStream::~RandomStream() {
  const std::lock_guard lock(registry().mutex);
  registry().streams.erase(serial_);
}

std::array<uint64_t, 3> RandomStream::reserve(uint64_t counters) {
  return {seed_, position_.fetch_add(counters), seed2_};
}

std::vector<RandomStream::State> RandomStream::all() {
  const std::lock_guard lock(registry().mutex);
  std::vector<State> states;
  for (const auto& [serial, stream] : registry().streams) {
    states.push_back({stream->node_, stream->seed_, stream->seed2_, stream->position_});
  }
  return states;
}

}  // namespace samebits

// The plans of one region or loop, kept by the signature of its inputs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <utility>

namespace samebits::graph {

// Which plan a full cache drops to make room.
enum class Drop : uint8_t {
  // What the cache holds then depends on the latest calls alone.
  kLeastRecentlyUsed,
  // For plans that are slow to make. In a cycle through a few more shapes than there is room for,
  // the other rule would drop each plan just before its turn.
  kAtRandom,
};

// Any thread may call.
template <class Plan, Drop kDrop>
class PlanCache {  // NOLINT(bugprone-random-generator-seed): its choices should repeat.
 public:
  // A null plan says that nothing can be fused for such inputs, which is remembered too.
  using Shared = std::shared_ptr<const Plan>;

  // Returns the plan for this signature, or else keeps and returns what `make` gives. Other threads
  // wait meanwhile, so a plan is made once. If `make` throws, nothing is kept. A plan's
  // `most_to_keep` says how many plans of its size there is room for.
  Shared find_or_make(const std::string& signature, const std::function<Shared()>& make) {
    const std::lock_guard lock(mutex_);
    ++calls_;
    if (const auto found = plans_.find(signature); found != plans_.end()) {
      found->second.last_call = calls_;
      return found->second.plan;
    }
    Shared plan = make();
    if (plan != nullptr) most_ = plan->most_to_keep();
    while (plans_.size() >= most_) plans_.erase(next_to_drop());
    plans_.emplace(signature, Kept{plan, calls_});
    return plan;
  }

 private:
  struct Kept {
    Shared plan;
    uint64_t last_call;
  };
  using Plans = std::map<std::string, Kept>;

  typename Plans::iterator next_to_drop() {
    if (kDrop == Drop::kAtRandom)
      return std::next(plans_.begin(), static_cast<ptrdiff_t>(chance_() % plans_.size()));
    return std::ranges::min_element(plans_, {},
                                    [](const auto& entry) { return entry.second.last_call; });
  }

  std::mutex mutex_;
  Plans plans_;
  size_t most_ = 64;
  uint64_t calls_ = 0;
  std::minstd_rand chance_;
};

}  // namespace samebits::graph

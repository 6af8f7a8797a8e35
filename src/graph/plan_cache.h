// The plans of one region or loop, kept by the signature of its inputs.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <utility>

namespace samebits::graph {

// Any thread may call.
template <class Plan>
class PlanCache {  // NOLINT(bugprone-random-generator-seed): its choices should repeat.
 public:
  // A null plan says that nothing can be fused for such inputs, which is remembered too.
  using Shared = std::shared_ptr<const Plan>;

  // Returns the plan for this signature, or else keeps and returns what `make` gives. Other threads
  // wait meanwhile, so a plan is made once. If `make` throws, nothing is kept. A plan's
  // `most_to_keep` says how many plans of its size there is room for.
  Shared find_or_make(const std::string& signature, const std::function<Shared()>& make) {
    const std::lock_guard lock(mutex_);
    if (const auto found = plans_.find(signature); found != plans_.end()) return found->second;
    Shared plan = make();
    if (plan != nullptr) most_ = plan->most_to_keep();
    // Dropping the least recently used plan would drop each one just before its turn, in a program
    // that cycles through a few more shapes than there is room for. So any one is dropped.
    while (plans_.size() >= most_)
      plans_.erase(std::next(plans_.begin(), static_cast<ptrdiff_t>(chance_() % plans_.size())));
    plans_.emplace(signature, plan);
    return plan;
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Shared> plans_;
  size_t most_ = 64;
  std::minstd_rand chance_;
};

}  // namespace samebits::graph

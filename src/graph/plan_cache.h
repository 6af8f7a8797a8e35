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

inline constexpr size_t kMostPlans = 64;

// Any thread may call.
template <class Plan>
class PlanCache {  // NOLINT(bugprone-random-generator-seed): its choices should repeat.
 public:
  // A null plan says that nothing can be fused for such inputs, which is remembered too.
  using Shared = std::shared_ptr<const Plan>;

  // Returns the plan for this signature, and whether `make` had to be called for it. Other threads
  // wait meanwhile, so a plan is made once. If `make` throws, nothing is kept.
  std::pair<Shared, bool> find_or_make(std::string signature, const std::function<Shared()>& make) {
    const std::lock_guard lock(mutex_);
    if (const auto found = plans_.find(signature); found != plans_.end())
      return {found->second, false};
    Shared plan = make();
    // Dropping the least recently used plan would drop each one just before its turn, in a program
    // that cycles through a few more shapes than there is room for. So any one is dropped.
    if (plans_.size() == kMostPlans)
      plans_.erase(std::next(plans_.begin(), static_cast<ptrdiff_t>(chance_() % kMostPlans)));
    plans_.emplace(std::move(signature), plan);
    return {std::move(plan), true};
  }

 private:
  std::mutex mutex_;
  std::map<std::string, Shared> plans_;
  std::minstd_rand chance_;
};

}  // namespace samebits::graph

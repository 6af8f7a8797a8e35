// The dependencies among a program's steps, with a topological order that is kept valid while
// passes add dependencies and merge steps.
#pragma once

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

#include "fusion/program.h"

namespace samebits::fusion {

class StepGraph {
 public:
  explicit StepGraph(const Program& program)
      : earlier_(program.dependencies()),
        later_(earlier_.size()),
        order_(earlier_.size()),
        marks_(earlier_.size()) {
    std::iota(order_.begin(), order_.end(), 0);
    places_ = order_;
    for (const int step : order_) {
      for (const int other : earlier_[step]) later_[other].push_back(step);
    }
  }

  const std::vector<int>& order() const { return order_; }
  int place(int step) const { return places_[step]; }
  const std::vector<int>& earlier(int step) const { return earlier_[step]; }
  const std::vector<int>& later(int step) const { return later_[step]; }

  // Whether some third step must run after `first` and before `second`.
  bool has_step_between(int first, int second) {
    mark_followers(first, second);
    return std::any_of(earlier_[second].begin(), earlier_[second].end(),
                       [&](int step) { return step != first && marks_[step] == round_; });
  }

  // Makes `second` depend on `first`, unless that would make a cycle.
  void try_to_order(int first, int second) {
    if (first == second) return;
    if (places_[second] < places_[first]) {
      if (has_step_between(second, first) || contains(earlier_[first], second)) return;
      move_followers_after(second, first);
    }
    link(first, second);
  }

  // Merges `first` into `second`, which takes over its dependencies and dependants.
  // `has_step_between` must be false for the two.
  void absorb(int first, int second) {
    mark_followers(first, second);
    move_followers_after(first, second);
    for (const int step : std::exchange(earlier_[first], {})) {
      std::erase(later_[step], first);
      link(step, second);
    }
    for (const int step : std::exchange(later_[first], {})) {
      std::erase(earlier_[step], first);
      if (step != second) link(second, step);
    }
  }

 private:
  static bool contains(const std::vector<int>& steps, int step) {
    return std::find(steps.begin(), steps.end(), step) != steps.end();
  }

  void link(int first, int second) {
    if (contains(earlier_[second], first)) return;
    earlier_[second].push_back(first);
    later_[first].push_back(second);
  }

  // Marks `first`, and every step before `limit` in the order that depends on it, directly or not.
  void mark_followers(int first, int limit) {
    marks_[first] = ++round_;
    SmallVector<int, 64> pending = {first};
    while (!pending.empty()) {
      const int step = pending.back();
      pending.pop_back();
      for (const int next : later_[step]) {
        if (marks_[next] == round_ || places_[next] >= places_[limit]) continue;
        marks_[next] = round_;
        pending.push_back(next);
      }
    }
  }

  // Moves the steps that `mark_followers` marked to just after `limit`, keeping their order.
  void move_followers_after(int first, int limit) {
    const int begin = places_[first];
    const int end = places_[limit] + 1;
    std::stable_partition(order_.begin() + begin, order_.begin() + end,
                          [&](int step) { return marks_[step] != round_; });
    for (int place = begin; place < end; ++place) places_[order_[place]] = place;
  }

  std::vector<std::vector<int>> earlier_;  // For each step, the steps that it directly depends on.
  std::vector<std::vector<int>> later_;    // For each step, the steps that directly depend on it.
  std::vector<int> order_;
  std::vector<int> places_;  // For each step, its index in `order_`.
  std::vector<int> marks_;   // A step is marked if its entry equals `round_`.
  int round_ = 0;            // Raised by each `mark_followers`, which thus clears the old marks.
};

}  // namespace samebits::fusion

// A plan is a packed plan that is ready to run on one back end. It can be run again and again on
// new inputs, by several threads at once.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "fusion/packed_plan.h"

namespace samebits::fusion {

// The error of a step, with the caller's number for the op that the step came from.
class StepError : public Error {
 public:
  StepError(const Error& error, int origin) : Error(error), origin(origin) {}
  int origin;
};

// How to run a plan several times over, as the iterations of a loop.
struct Repetition {
  // How one buffer's address changes from each round to the next.
  struct Motion {
    int64_t bytes = 0;
    bool alternates = false;  // Whether every other round goes back to the first address.
  };

  int count = 1;
  // By buffer number, or empty if nothing moves. They must be the same whenever `count` is.
  std::span<const Motion> motions = {};
};

class Plan {
 public:
  // Uploads the constants to `backend`, which must outlive the plan.
  Plan(std::shared_ptr<const PackedPlan> packed, Backend& backend);
  Plan(Program program, const Target& target, Backend& backend)
      : Plan(std::make_shared<const PackedPlan>(std::move(program), target, backend), backend) {}
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan();

  const PackedPlan& packed() const { return *packed_; }

  // Runs the steps. `addresses` has an entry for each buffer, of which the caller sets those of the
  // inputs and outputs. If `seconds` is not empty, each step is waited for, and its time is added
  // to seconds[step.origin]. Otherwise the back end may replay the steps from an earlier run. A
  // step that fails throws StepError.
  void run(Backend& backend, std::span<void*> addresses, std::span<void* const> arenas,
           std::span<double> seconds = {}, const Repetition& repetition = {}) const;

 private:
  class Copy;

  std::unique_ptr<Copy> take_copy() const;

  const std::shared_ptr<const PackedPlan> packed_;
  Backend& backend_;
  std::list<Array> constants_;  // In the order of the packed plan's.
  mutable std::mutex mutex_;
  mutable std::vector<std::unique_ptr<Copy>> idle_copies_;
};

}  // namespace samebits::fusion

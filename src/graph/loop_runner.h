// Runs a loop: by its plan where the lists and shapes allow that, and otherwise one iteration at a
// time, each as a region. Both ways give the same bits.
#pragma once

#include <functional>
#include <utility>

#include "graph/loop.h"
#include "graph/loop_plan.h"
#include "graph/region_runner.h"

namespace samebits::graph {

// Several threads may run it at once, always on the same device.
class LoopRunner {
 public:
  // Is told of each iteration, for an observer. If the loop ran by its plan, that comes at the end,
  // and the first iteration has the time of all.
  using Report = std::function<void(const RunSummary&)>;

  // `host` is as for RegionRunner.
  LoopRunner(Loop loop, Region body, Backend& host)
      : loop_(std::move(loop)), body_(std::move(body), host), host_(host) {}

  const Region& body() const { return body_.region(); }

  // Returns the plan, or null if the loop ran without one. An op's error comes as an OpFailure.
  std::shared_ptr<const LoopPlan> run(LoopValues& values, TensorAllocator& allocator,
                                      Backend& backend, const Report& report = nullptr,
                                      bool is_timed = false);

 private:
  const Loop loop_;
  RegionRunner body_;
  Backend& host_;
  PlanCache<LoopPlan, Drop::kAtRandom> plans_;
};

}  // namespace samebits::graph

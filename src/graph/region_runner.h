// Runs a region: finds or makes the plan for its inputs, gives the plan memory, and hands out
// results.
#pragma once

#include <utility>
#include <vector>

#include "graph/plan_cache.h"
#include "graph/region_plan.h"

namespace samebits::graph {

// What an observer may want to know of one run.
struct RunSummary {
  // Null if the ops ran one by one, or by the plan of a loop.
  std::shared_ptr<const RegionPlan> plan;
  bool made_plan = false;
  // For each op, whether the host computed it while the plan was made. Null if there was no plan.
  const std::vector<bool>* is_folded = nullptr;
  std::vector<double> seconds = {};  // For each op, if the run was timed and had a plan.
};

// Several threads may run it at once, always on the same device.
class RegionRunner {
 public:
  // `host` is a back end in host memory that outlives the runner. It does the small work that is
  // folded into a plan.
  RegionRunner(Region region, Backend& host) : region_(std::move(region)), host_(host) {}

  const Region& region() const { return region_; }

  // The results go to `context`. The caller must hold the locks of the variables that the region
  // writes. `is_timed` makes the host wait for each kernel. An op's error comes as an OpFailure.
  RunSummary run(const RegionInputs& inputs, RunContext& context, Backend& backend,
                 bool is_timed = false);

 private:
  const Region region_;
  Backend& host_;
  PlanCache<RegionPlan, Drop::kAtRandom> plans_;
  PlanCache<ReadyPlan, Drop::kLeastRecentlyUsed> ready_plans_;
};

}  // namespace samebits::graph

// Divides a model's nodes into regions, which are fused, and nodes that run alone.
#pragma once

#include <memory>
#include <vector>

#include "graph/region_runner.h"
#include "inference/model.h"

namespace samebits::inference {

// Which values follow from shapes and small constants alone, and so can be computed while a plan is
// made. Also sets `must_fold` on the nodes that compute those of them that a kernel reads on the
// host.
std::vector<bool> find_shape_arithmetic(Model& model);

struct Schedule {
  struct Step {
    int node = -1;  // The node that runs alone, if there is no region.
    std::unique_ptr<graph::RegionRunner> region = nullptr;
    // Numbers of the model's values. Those of a region are in the region's order.
    std::vector<int> inputs = {};
    std::vector<int> outputs = {};
    std::vector<int> spent = {};  // The values that no later step reads.
  };

  // `is_known` comes from `find_shape_arithmetic`. `runs_alone` has an entry for each node, which
  // must be true for those that cannot be fused. `host` must outlive the schedule.
  Schedule(const Model& model, const std::vector<bool>& is_known, std::vector<bool> runs_alone,
           Backend& host);

  const std::vector<bool> runs_alone;
  std::vector<Step> steps;
};

}  // namespace samebits::inference

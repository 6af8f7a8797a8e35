// A region's fused plan for one set of input shapes.
//
// It is made by calling the region's ordinary kernels on a back end that only records their
// primitives, so no op needs a fused form of its own.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "fusion/plan.h"
#include "graph/region.h"
#include "graph/run_context.h"

namespace samebits::graph {

// It holds nothing on a device, and is small, so that a region can keep one for each of many
// shapes. Buffers are known here by their numbers in `steps`.
struct RegionPlan {
  // An output of the region, or a variable's new value.
  struct Result {
    DType dtype;
    Dims shape;
    int buffer = -1;    // -1 if the value was computed once and for all while recording.
    int constant = -1;  // If so, its index in `constants`.
  };

  struct Constant {
    DType dtype;
    Dims shape;
    bool is_for_host;
    std::vector<std::byte> contents;
  };

  // A buffer that holds results, and needs memory in each run.
  struct NewBuffer {
    int buffer;
    DType dtype;
    Dims shape;
    int reusable_input = -1;  // The input that the steps allow it to overwrite, or -1.
  };

  // For PlanCache.
  size_t most_to_keep() const;

  std::shared_ptr<const fusion::PackedPlan> steps;
  std::vector<int> input_buffers;  // For each input and variable; -1 if it needs no buffer.
  std::vector<NewBuffer> new_buffers;
  std::vector<Result> outputs;
  std::vector<std::optional<Result>> variables;  // Empty for a variable that does not change.
  std::vector<Constant> constants;
  std::vector<bool> is_folded;  // For each op, whether the host computed it while recording.
};

// `backend` will run the plan. `host` is a back end in host memory that outlives the plan, and does
// the small work on known values. Throws OpFailure if an op refuses these inputs.
RegionPlan plan_region(const Region& region, const RegionInputs& inputs, TensorAllocator& allocator,
                       Backend& backend, Backend& host);

// A plan with its steps unpacked and its constants on the device. That is far quicker to make than
// the plan, but takes many times its memory.
struct ReadyPlan {
  // The back ends are those of `plan_region`.
  ReadyPlan(std::shared_ptr<const RegionPlan> kept, TensorAllocator& allocator, Backend& backend,
            Backend& host);

  // For PlanCache.
  size_t most_to_keep() const;

  const std::shared_ptr<const RegionPlan> plan;
  const fusion::Plan steps;
  const bool is_for_gpu;
  std::vector<Tensor> constants;
};

}  // namespace samebits::graph

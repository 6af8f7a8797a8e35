// Calls a region's ordinary kernels on a back end that only records their primitives. It is the
// first half of making a plan, for a region (region_plan.h) or for a loop (loop_plan.h).
#pragma once

#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "fusion/plan.h"
#include "fusion/recorder.h"
#include "graph/evaluation.h"

namespace samebits::graph {

// The back end that holds a plan's constants. A CPU back end lasts for one call, and the plan for
// longer, so for the CPU this is `host`.
inline Backend& keeper_of_constants(Backend& backend, Backend& host) {
  return backend.is_gpu() ? backend : host;
}

class Recording : public Evaluation {
 public:
  // `backend` will run the plan. `host` does the small work on known values.
  Recording(const Region& region, const RegionInputs& inputs, TensorAllocator& allocator,
            Backend& backend, Backend& host);

 protected:
  // Gives every value of the region its buffer. Throws OpFailure.
  void record_ops();
  fusion::Target fusion_target() const;
  // The elements of a host input become part of the plan. Other inputs are given to each run.
  View take_input(int index, const Tensor& tensor) override;

  Backend& target_;
  Backend& keeper_;  // The `keeper_of_constants`.
  fusion::Recorder recorder_;
  std::vector<int> input_buffers_;  // For each input and variable; -1 if it needs no buffer.
  std::vector<bool> is_folded_;     // For each op, whether the host computed it.

 private:
  Backend& backend() override { return recorder_; }
  View make_value(DType dtype, const Dims& shape) override {
    return recorder_.temporary(dtype, shape);
  }
  View on_host(const View& value) override;
  void record(int index);

  // The number of the first output of each op recorded so far, by the op's key and the buffers,
  // types and shapes of its inputs.
  std::unordered_map<std::string, size_t> outputs_of_work_;
};

// Everything that a recording depends on: which variables are the same, each input's type and
// shape, and the elements of the host inputs.
std::string signature_of(const Region& region, const RegionInputs& inputs);

// Calls `make`, which throws if the user's arguments are wrong. An internal error is assumed to be
// a limit of fusion, such as an op that must read a computed value, and is dropped, so that the
// caller goes on without a plan. If the error is a real bug, that run raises it again.
void try_to_plan(const std::function<void()>& make);

// Calls `run`, and turns the error of a plan's step into the failure of the op that it came from.
template <class Run>
void blaming_ops(const Region& region, const Run& run) {
  try {
    run();
  } catch (const fusion::StepError& error) {
    if (error.origin < 0) throw;
    throw OpFailure(region.ops()[error.origin], std::current_exception());
  }
}

}  // namespace samebits::graph

// The fused plan of a loop for one set of shapes. It serves any number of iterations.
//
// The body is recorded once, and fusion/split_loop.h divides its steps into phases. What an
// iteration reads or writes is a slot of an array that is allocated before the loop starts, so
// between iterations only addresses change.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "fusion/plan.h"
#include "fusion/split_loop.h"
#include "graph/region.h"
#include "graph/sequence.h"

namespace samebits::graph {

// A loop in which every input of the body follows a rule.
struct RegularLoop {
  struct Input {
    Sequence values;
    // If this is not -1, only the first of `values` counts, and each later iteration gets this
    // output of the one before.
    int carried_output = -1;
  };

  std::vector<Input> inputs;  // For each of the body's inputs, and then for each variable.
  std::vector<RegionInputs::Variable> variables;
  // For each output, whether every iteration's value is wanted, or only the last one's.
  std::vector<bool> keeps_all;

  // Equal for two loops with one body if a plan serves both.
  std::string signature(const Region& body) const;
};

class LoopPlan {
 public:
  // Returns null if a carried value changes its shape. Throws as `plan_region` does.
  static std::shared_ptr<const LoopPlan> make(const Region& body, const RegularLoop& loop,
                                              TensorAllocator& allocator, Backend& backend,
                                              Backend& host);

  // Returns the values of each output. If only the last is wanted, that is the sequence's first.
  // `seconds` is as for `fusion::Plan::run`, and so are the errors.
  std::vector<Sequence> run(const RegularLoop& loop, int64_t iterations, TensorAllocator& allocator,
                            Backend& backend, std::span<double> seconds) const;

  // For each op, whether the host computed it while recording.
  const std::vector<bool>& is_folded() const { return recorded_.is_folded; }
  // The steps that run in every iteration.
  std::vector<fusion::Step> steps_of_an_iteration() const { return each_.packed().unpack_steps(); }
  // For PlanCache. One plan serves every length of sequence, so a loop needs few.
  static size_t most_to_keep() { return 64; }

  // What recording the body gives besides its steps. Buffers are known by their numbers there.
  struct Recorded {
    struct Output {
      int buffer = -1;
      Sequence value;  // Has the type and shape, and is the value itself if `buffer` is -1.
    };

    std::vector<int> input_buffers;  // -1 for an input that needs no buffer.
    std::vector<Output> outputs;
    std::vector<bool> is_folded;
  };

  LoopPlan(Recorded recorded, fusion::LoopBody body, const fusion::Target& target, Backend& keeper);

 private:
  class Run;
  // The plans that run before and after a chunk of iterations.
  using ChunkPlans = std::array<std::unique_ptr<const fusion::Plan>, 2>;

  const ChunkPlans& plans_for_chunk(int64_t count) const;

  const Recorded recorded_;
  const fusion::Target target_;
  Backend& keeper_;  // Holds the constants, and compiles the kernels.
  const fusion::SplitLoop split_;
  const fusion::Plan once_;
  const fusion::Plan each_;
  mutable std::mutex mutex_;
  mutable std::map<int64_t, ChunkPlans> chunk_plans_;  // By the chunk's number of iterations.
};

}  // namespace samebits::graph

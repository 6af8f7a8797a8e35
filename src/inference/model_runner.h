// Runs a model again and again.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "inference/growth.h"
#include "inference/schedule.h"
#include "inference/single_op.h"

namespace samebits::inference {

// Several threads may run it at once on the CPU.
class ModelRunner {
 public:
  // The model must have been simplified, and every run must have the same GPU as that did, if any.
  // `host` must outlive the runner. Without `fuses`, every node runs alone.
  ModelRunner(Model model, Backend& host, bool fuses);

  // An error names its node. `allocate`, if given, offers host memory for the model's outputs. It
  // is asked at most once for each, and perhaps not at all.
  Data run(const Data& inputs, const Devices& devices, const OutputAllocator& allocate = nullptr);

 private:
  class Run;

  // The schedule for these inputs. `growth` is set if the run should be traced.
  std::shared_ptr<const Schedule> choose(const Data& inputs, std::optional<Growth>& growth);
  void learn(const Growth& growth, std::vector<size_t> trace);
  std::shared_ptr<const Schedule> schedule(std::vector<bool> runs_alone) const;

  Model model_;
  Backend& host_;
  const bool fuses_;
  std::vector<bool> is_known_;
  std::shared_ptr<const Schedule> usual_;

  std::mutex mutex_;  // Guards what follows, which growth.h explains.
  std::vector<Dims> last_shapes_;
  Growth traced_growth_;
  std::vector<size_t> trace_;
  Growth learnt_growth_;
  std::shared_ptr<const Schedule> for_growth_;
};

}  // namespace samebits::inference

#include "fusion/plan.h"

#include <chrono>
#include <map>

#include "platform/interruption.h"

namespace samebits::fusion {
namespace {

double time_step(const Routine& routine, int step, Backend& backend) {
  const auto started = std::chrono::steady_clock::now();
  routine.run_step(step, backend);
  backend.finish();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - started).count();
}

}  // namespace

// A copy of the steps, whose views one run points at real memory. Runs that overlap in time each
// take their own copy.
class Plan::Copy final : public Routine {
 public:
  explicit Copy(const Plan& plan)
      : packed_(plan.packed()), steps_(packed_.unpack_steps()), backend_(plan.backend_) {
    const int arena_count = static_cast<int>(packed_.arena_bytes().size());
    const auto add = [&](View& view) {
      const int block = buffer_of(view);
      const int buffer = block < arena_count ? -1 : packed_.block_buffers()[block - arena_count];
      uses_.push_back({&view, buffer, block, offset_in_buffer(view.base)});
    };
    for (Step& step : steps_) edit_views(step, add);
  }

  // Prepares a run, and returns its blocks.
  std::span<void* const> start(std::span<void* const> addresses, std::span<void* const> arenas,
                               const Repetition& repetition) {
    repetition_ = repetition;
    blocks_.assign(arenas.begin(), arenas.end());
    for (const int buffer : packed_.block_buffers()) blocks_.push_back(addresses[buffer]);
    return blocks_;
  }
  Replayer* replayer() {
    if (!backend_.is_gpu()) return nullptr;
    std::unique_ptr<Replayer>& replayer = replayers_[repetition_.count];
    if (replayer == nullptr) replayer = backend_.make_replayer(*this);
    return replayer.get();
  }
  int origin_of(int step) const { return steps_[step % steps_.size()].origin; }

  // The steps of all the rounds count as one list, and must be run in its order.
  int step_count() const override { return static_cast<int>(steps_.size()) * repetition_.count; }
  void point_at(std::span<void* const> blocks) override {
    pointed_at_ = blocks;
    point_at_round(0);
  }
  void run_step(int step, Backend& backend) const override {
    const int round = step / static_cast<int>(steps_.size());
    const size_t index = step % steps_.size();
    if (index == 0 && round > 0) point_at_round(round);
    steps_[index].run(backend);
  }

 private:
  void point_at_round(int round) const {
    for (const auto& [view, buffer, block, offset] : uses_) {
      int64_t moved = offset;
      if (round > 0 && buffer >= 0 && buffer < std::ssize(repetition_.motions)) {
        const auto [bytes, alternates] = repetition_.motions[buffer];
        moved += bytes * (alternates ? round % 2 : round);
      }
      view->base = static_cast<std::byte*>(pointed_at_[block]) + moved;
    }
  }

  struct Use {
    View* view;
    int buffer;  // -1 for a temporary.
    int block;
    int64_t offset;
  };

  const PackedPlan& packed_;
  std::vector<Step> steps_;
  std::vector<Use> uses_;  // One for each view in `steps_`.
  std::vector<void*> blocks_;
  Backend& backend_;
  Repetition repetition_;
  std::span<void* const> pointed_at_;
  std::map<int, std::unique_ptr<Replayer>> replayers_;  // By the number of rounds.
};

Plan::Plan(std::shared_ptr<const PackedPlan> packed, Backend& backend)
    : packed_(std::move(packed)), backend_(backend) {
  for (const auto& [buffer, contents] : packed_->constants())
    constants_.emplace_back(backend, DType::kUint8, Dims{std::ssize(contents)}, contents.data());
}

Plan::~Plan() = default;

std::unique_ptr<Plan::Copy> Plan::take_copy() const {
  {
    const std::lock_guard lock(mutex_);
    if (!idle_copies_.empty()) {
      std::unique_ptr<Copy> copy = std::move(idle_copies_.back());
      idle_copies_.pop_back();
      return copy;
    }
  }
  return std::make_unique<Copy>(*this);
}

void Plan::run(Backend& backend, std::span<void*> addresses, std::span<void* const> arenas,
               std::span<double> seconds, const Repetition& repetition) const {
  auto constant = packed_->constants().begin();
  for (const Array& memory : constants_) addresses[constant++->buffer] = memory.view().base;
  if (const std::optional<View> flag = backend.fault_flag(); flag && packed_->fault_flag() >= 0)
    addresses[packed_->fault_flag()] = flag->base;
  std::unique_ptr<Copy> copy = take_copy();
  const auto blocks =
      copy->start(addresses, arenas.first(packed_->arena_bytes().size()), repetition);
  Replayer* replayer = seconds.empty() && &backend == &backend_ ? copy->replayer() : nullptr;
  int step = 0;
  try {
    if (replayer == nullptr || !replayer->replay(blocks, step)) {
      copy->point_at(blocks);
      for (step = 0; step < copy->step_count(); ++step) {
        Interruption::check();
        const int origin = copy->origin_of(step);
        if (seconds.empty() || origin < 0) {
          copy->run_step(step, backend);
        } else {
          seconds[origin] += time_step(*copy, step, backend);
        }
      }
    }
  } catch (const Error& error) {
    throw StepError(error, step < copy->step_count() ? copy->origin_of(step) : -1);
  }
  const std::lock_guard lock(mutex_);
  idle_copies_.push_back(std::move(copy));
}

}  // namespace samebits::fusion

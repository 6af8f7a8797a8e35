// The scheduling pass: orders the steps so that few temporaries are alive at once. A step runs when
// a later step needs it, or sooner if running it takes next to no further memory.

#include <algorithm>

#include "fusion/passes.h"
#include "fusion/step_graph.h"

namespace samebits::fusion {
namespace {

constexpr int64_t kNegligibleBytes = 16384;

class Scheduler {
 public:
  explicit Scheduler(const Program& program)
      : program_(program),
        graph_(program),
        buffers_(program.steps.size()),
        users_(program.buffers.size()),
        is_live_(program.buffers.size()) {
    for (int step = 0; step < std::ssize(program.steps); ++step) {
      for (const Access& access : accesses_of(program.steps[step])) {
        if (buffers_[step].contains(access.buffer)) continue;
        buffers_[step].push_back(access.buffer);
        users_[access.buffer].push_back(step);
      }
    }
    std::vector<int> checks;
    for (int step = 0; step < std::ssize(program.steps); ++step) {
      if (program.steps[step].can_fault()) checks.push_back(step);
    }
    // An output can overwrite the input that it replaces only after every other reader of that
    // input and every step that can fault. So those are ordered first, where the dependencies
    // allow.
    for (size_t buffer = 0; buffer < users_.size(); ++buffer) {
      const int replaced = program.buffers[buffer].replaces;
      if (replaced < 0 || users_[buffer].empty()) continue;
      for (const int reader : users_[replaced]) graph_.try_to_order(reader, users_[buffer][0]);
      for (const int check : checks) graph_.try_to_order(check, users_[buffer][0]);
    }
    depths_.resize(program.steps.size());
    waits_.resize(program.steps.size());
    for (const int step : graph_.order()) {
      waits_[step] = static_cast<int>(graph_.earlier(step).size());
      if (waits_[step] == 0) ready_.push_back(step);
      for (const int other : graph_.earlier(step))
        depths_[step] = std::max(depths_[step], depths_[other] + 1);
    }
  }

  std::vector<int> run() {
    run_what_is_free();
    for (const int goal : graph_.order()) {
      if (!graph_.later(goal).empty()) continue;
      std::vector<int> path = {goal};
      while (!path.empty()) {
        const int step = path.back();
        if (waits_[step] > 0) {
          path.push_back(deepest_awaited_by(step));
          continue;
        }
        path.pop_back();
        if (waits_[step] == kDone) continue;
        take(step);
        run_what_is_free();
      }
    }
    return order_;
  }

 private:
  static constexpr int kDone = -1;

  // Of the steps that `step` still waits for, returns the one with the longest chain of
  // dependencies.
  int deepest_awaited_by(int step) const {
    int deepest = -1;
    for (const int other : graph_.earlier(step)) {
      if (waits_[other] != kDone && (deepest < 0 || depths_[other] > depths_[deepest]))
        deepest = other;
    }
    return deepest;
  }

  // By how much running the step would grow the temporaries that are alive.
  int64_t added_bytes(int step) const {
    int64_t bytes = 0;
    for (const int index : buffers_[step]) {
      const Buffer& buffer = program_.buffers[index];
      if (buffer.kind != Buffer::Kind::kTemporary) continue;
      if (!is_live_[index]) bytes += buffer.bytes;
      if (users_[index].size() == 1) bytes -= buffer.bytes;
    }
    return bytes;
  }

  void run_what_is_free() {
    while (true) {
      // The step that became ready last is tried first, since its inputs are still in the cache.
      const auto free = std::find_if(ready_.rbegin(), ready_.rend(), [&](int step) {
        return added_bytes(step) <= kNegligibleBytes;
      });
      if (free == ready_.rend()) return;
      take(*free);
    }
  }

  void take(int step) {
    order_.push_back(step);
    waits_[step] = kDone;
    std::erase(ready_, step);
    for (const int buffer : buffers_[step]) {
      is_live_[buffer] = true;
      std::erase(users_[buffer], step);
    }
    for (const int next : graph_.later(step)) {
      if (--waits_[next] == 0) ready_.push_back(next);
    }
  }

  const Program& program_;
  StepGraph graph_;
  std::vector<SmallVector<int, 8>> buffers_;  // The buffers that each step touches.
  std::vector<std::vector<int>> users_;       // The steps that have yet to touch each buffer.
  std::vector<bool> is_live_;  // For each buffer, whether a step that has run has touched it.
  std::vector<int> depths_;    // For each step, the length of its longest chain of dependencies.
  // For each step, how many of its dependencies have yet to run, or kDone once it has run.
  std::vector<int> waits_;
  std::vector<int> ready_;  // The steps that wait for nothing and have not run.
  std::vector<int> order_;
};

}  // namespace

void schedule(Program& program) {
  std::vector<Step> steps;
  steps.reserve(program.steps.size());
  for (const int step : Scheduler(program).run()) steps.push_back(std::move(program.steps[step]));
  program.steps = std::move(steps);
}

}  // namespace samebits::fusion

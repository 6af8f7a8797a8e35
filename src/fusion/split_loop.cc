#include "fusion/split_loop.h"

#include <algorithm>

#include "fusion/batching.h"
#include "fusion/splicer.h"

namespace samebits::fusion {
namespace {

// How much memory a chunk should hold between its phases. The CPU gains from staying within its
// caches, and a GPU from having few chunks.
constexpr int64_t kCpuChunkBytes = int64_t{4} << 20;
constexpr int64_t kGpuChunkBytes = int64_t{64} << 20;
// A chunk has this many iterations even if they hold more than that.
constexpr int64_t kShortestCpuChunk = 4;
constexpr int64_t kShortestGpuChunk = 16;
constexpr int64_t kLongestChunk = 128;
// No work is batched if one iteration would hold more than this. Its kernels are then long enough.
constexpr int64_t kMostBytesOfIteration = int64_t{16} << 20;

View words_of(int buffer, int64_t bytes) {
  const DType dtype = bytes % 4 == 0 ? DType::kInt32 : DType::kUint8;
  return View::row_major(dtype, base_of(buffer), {bytes / size_of(dtype)});
}

int add_temporary(Program& program, int64_t bytes) {
  program.buffers.push_back({.bytes = bytes});
  return static_cast<int>(program.buffers.size()) - 1;
}

}  // namespace

SplitLoop::SplitLoop(LoopBody body, const Target& target) : body_(std::move(body)) {
  body_.program.drop_unused();
  // Slices, fills and the like become part of their readers, and so need no phase and no memory.
  inline_producers(body_.program, target);
  list_accesses();
  for (int carry = 0; carry < std::ssize(body_.carries); ++carry) {
    if (const std::optional<Sum> sum = as_sum(carry, target)) sums_.push_back(*sum);
  }
  assign_phases(true);
  if (bytes_held_for_each_iteration() > kMostBytesOfIteration) assign_phases(false);
  copy_carries_that_are_read_after();
  chunk_ = std::clamp((target.compiles ? kGpuChunkBytes : kCpuChunkBytes) /
                          std::max<int64_t>(1, bytes_held_for_each_iteration()),
                      target.compiles ? kShortestGpuChunk : kShortestCpuChunk, kLongestChunk);
  chunk_ -= chunk_ % 2;
}

void SplitLoop::list_accesses() {
  body_.strides.resize(buffers().size());
  readers_.assign(buffers().size(), {});
  writers_.assign(buffers().size(), {});
  for (int step = 0; step < std::ssize(body_.program.steps); ++step) {
    for (const Access& access : accesses_of(body_.program.steps[step]))
      (access.writes ? writers_ : readers_)[access.buffer].push_back(step);
  }
}

std::optional<SplitLoop::Sum> SplitLoop::as_sum(int carry, const Target& target) const {
  const Program& program = body_.program;
  const auto [input, next, is_exposed] = body_.carries[carry];
  if (is_exposed || readers_[input].size() != 1 || writers_[next] != readers_[input] ||
      is_read(next)) {
    return {};
  }
  const Step& step = program.steps[writers_[next][0]];
  if (step.kind != Step::Kind::kElementwise || step.expressions[0].stores().size() != 1) return {};
  const Expression& e = step.expressions[0];
  const View& total = e.views()[e.stores()[0].view];
  const Node& add = e.nodes()[e.stores()[0].node];
  // A 16-bit sum is rounded after each term, which only the loop itself does.
  if (add.kind != NodeKind::kCall || add.function != Function::kAdd || total.dtype != add.type ||
      !program.is_whole(total)) {
    return {};
  }
  const auto whole_buffer_loaded_by = [&](int node) {
    if (e.nodes()[node].kind != NodeKind::kLoad) return -1;
    const View& view = e.views()[e.nodes()[node].view()];
    return view.dtype == total.dtype && program.is_whole(view) ? buffer_of(view) : -1;
  };
  const int side = whole_buffer_loaded_by(add.operands[0]) == input ? 0 : 1;
  const int so_far = add.operands[side];
  int64_t uses = 0;
  for (const Node& node : e.nodes())
    uses += std::count(node.operands.begin(), node.operands.begin() + node.arity, so_far);
  if (whole_buffer_loaded_by(so_far) != input || uses != 1) return {};

  Sum sum{carry, writers_[next][0], add.operands[1 - side]};
  const int term = whole_buffer_loaded_by(sum.term);
  if (term >= 0 && buffers()[term].kind == Buffer::Kind::kTemporary && readers_[term].size() == 1 &&
      writers_[term].size() == 1) {
    const Step& writer = program.steps[writers_[term][0]];
    if (writer.kind == Step::Kind::kDot && writer.expressions.back().plain_view() != nullptr)
      sum.dot = writers_[term][0];
  }
  // Any other term is stored for a whole chunk and then scanned. That saves only launches.
  return sum.dot >= 0 || target.compiles ? std::optional(sum) : std::nullopt;
}

// The steps that read or write a buffer which is written again later. They must stay together and
// in order, so they run in each iteration.
std::vector<bool> SplitLoop::pinned_steps() const {
  std::vector<bool> is_pinned(body_.program.steps.size());
  for (size_t buffer = 0; buffer < writers_.size(); ++buffer) {
    if (writers_[buffer].empty()) continue;
    for (const int reader : readers_[buffer]) {
      if (reader > writers_[buffer].back()) continue;
      is_pinned[reader] = true;
      for (const int writer : writers_[buffer]) is_pinned[writer] = true;
    }
  }
  return is_pinned;
}

// Puts each step no earlier than the buffers that it touches, and each buffer no earlier than its
// writers. `may_leave` marks the steps that can be batched. Returns whether anything changed.
bool SplitLoop::raise_phases(const std::vector<bool>& may_leave) {
  bool has_changed = false;
  const auto raise = [&](Phase& phase, Phase least) {
    has_changed = has_changed || phase < least;
    phase = std::max(phase, least);
  };
  for (int step = 0; step < std::ssize(step_phases_); ++step) {
    const auto accesses = accesses_of(body_.program.steps[step]);
    Phase& phase = step_phases_[step];
    for (const Access& access : accesses) raise(phase, buffer_phases_[access.buffer]);
    if (phase == Phase::kBefore && !may_leave[step]) raise(phase, Phase::kEach);
    for (const Access& access : accesses) {
      if (access.writes) raise(buffer_phases_[access.buffer], phase);
    }
  }
  return has_changed;
}

void SplitLoop::assign_phases(bool may_batch) {
  const std::vector<Step>& steps = body_.program.steps;
  const std::vector<bool> is_pinned = pinned_steps();
  step_phases_.assign(steps.size(), Phase::kOnce);
  buffer_phases_.assign(buffers().size(), Phase::kOnce);
  for (size_t step = 0; step < steps.size(); ++step) {
    if (is_pinned[step]) step_phases_[step] = Phase::kEach;
  }
  for (size_t buffer = 0; buffer < buffers().size(); ++buffer) {
    if (body_.strides[buffer] != 0) buffer_phases_[buffer] = Phase::kBefore;
  }
  for (const Carry& carry : body_.carries)
    buffer_phases_[carry.input] = buffer_phases_[carry.next] = Phase::kEach;

  // The first round finds the buffers that vary, on which it depends what can be batched.
  std::vector<bool> may_leave(steps.size(), true);
  while (raise_phases(may_leave)) continue;
  const std::vector<int64_t> strides = batch_strides();
  for (size_t step = 0; step < steps.size(); ++step)
    may_leave[step] = may_batch && !is_pinned[step] && can_batch(steps[step], strides);
  while (raise_phases(may_leave)) continue;

  // A step cannot wait for the end of its chunk if a step that stays in the loop needs its result.
  std::vector<bool> is_needed(buffers().size());
  for (const Carry& carry : body_.carries) is_needed[carry.next] = true;
  for (const Sum& sum : sums_) is_needed[body_.carries[sum.carry].next] = false;
  std::vector<bool> can_wait = may_leave;
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (size_t step = steps.size(); step-- > 0;) {
      const auto accesses = accesses_of(steps[step]);
      for (const Access& access : accesses)
        can_wait[step] = can_wait[step] && !(access.writes && is_needed[access.buffer]);
      for (const Access& access : accesses) {
        if (can_wait[step] || is_needed[access.buffer]) continue;
        is_needed[access.buffer] = has_changed = true;
      }
    }
  }
  // Elementwise work stays where it is, since it merges into other kernels for nothing.
  for (size_t step = 0; step < steps.size(); ++step) {
    if (can_wait[step] && step_phases_[step] != Phase::kOnce &&
        steps[step].kind != Step::Kind::kElementwise) {
      step_phases_[step] = Phase::kAfter;
    }
  }
  while (raise_phases(may_leave)) continue;
  std::erase_if(sums_, [&](const Sum& sum) { return step_phases_[sum.step] != Phase::kAfter; });
  for (const Sum& sum : sums_) buffer_phases_[body_.carries[sum.carry].input] = Phase::kAfter;
}

// A carried value keeps only its latest two states, so what is read after the chunk needs a copy.
void SplitLoop::copy_carries_that_are_read_after() {
  Program& program = body_.program;
  for (const Carry& carry : body_.carries) {
    for (const int buffer : {carry.input, carry.next}) {
      if (!is_read_after(buffer)) continue;
      const int64_t bytes = buffers()[buffer].bytes;
      const int copy = add_temporary(program, bytes);
      for (const int reader : readers_[buffer]) {
        if (step_phases_[reader] != Phase::kAfter) continue;
        edit_views(program.steps[reader], [&](View& view) {
          if (buffer_of(view) == buffer) view.base = base_of(copy);
        });
      }
      program.steps.push_back(Step::copying(words_of(buffer, bytes), words_of(copy, bytes)));
      step_phases_.push_back(Phase::kEach);
      buffer_phases_.push_back(Phase::kEach);
    }
  }
  list_accesses();
}

bool SplitLoop::is_read_after(int buffer) const {
  return phase_of(buffer) != Phase::kAfter &&
         std::any_of(readers_[buffer].begin(), readers_[buffer].end(),
                     [&](int step) { return step_phases_[step] == Phase::kAfter; });
}

bool SplitLoop::leaves_its_phase(int buffer) const {
  return !writers_[buffer].empty() &&
         (buffers()[buffer].kind == Buffer::Kind::kOutput ||
          std::any_of(readers_[buffer].begin(), readers_[buffer].end(),
                      [&](int step) { return step_phases_[step] != phase_of(buffer); }));
}

int64_t SplitLoop::bytes_held_for_each_iteration() const {
  int64_t bytes = 0;
  for (int buffer = 0; buffer < std::ssize(buffers()); ++buffer) {
    const Phase phase = phase_of(buffer);
    if (writers_[buffer].empty() || phase == Phase::kOnce) continue;
    if (phase != Phase::kEach || is_read_after(buffer)) bytes += buffers()[buffer].bytes;
  }
  for (const Sum& sum : sums_) {
    if (sum.dot >= 0) bytes -= 2 * buffers()[body_.carries[sum.carry].next].bytes;
  }
  return bytes;
}

std::vector<int64_t> SplitLoop::batch_strides() const {
  std::vector<int64_t> strides = body_.strides;
  for (int buffer = 0; buffer < std::ssize(strides); ++buffer) {
    if (strides[buffer] == 0 && phase_of(buffer) != Phase::kOnce) strides[buffer] = 1;
  }
  return strides;
}

// Stores the sum so far and the terms of `count` iterations in rows, and scans down those.
void SplitLoop::add_summing(const Sum& sum, int64_t count, Program& program) const {
  const Carry& carry = body_.carries[sum.carry];
  const Step& step = body_.program.steps[sum.step];
  const std::vector<int64_t> strides = batch_strides();
  const Batcher batcher(buffers(), strides, count);
  if (sum.dot >= 0) {
    program.steps.push_back(batcher.summed(body_.program.steps[sum.dot], carry.input, carry.next));
    return;
  }
  const Expression all = batcher.batched(step).expressions[0];
  const DType dtype = all.nodes()[sum.term].type;
  const int64_t bytes = buffers()[carry.next].bytes;
  const int64_t width = bytes / size_of(dtype);
  const View rows = View::row_major(dtype, base_of(add_temporary(program, (count + 1) * bytes)),
                                    {count + 1, width});
  Splicer splicer(all.shape());
  Fragment fragment(all, all.views());
  const int term = splicer.copy(fragment, sum.term).node;
  Expression terms = splicer.take_expression();
  terms.store(rows.from(0, 1).reshaped(all.shape()), {&terms, term, dtype});

  const auto row_in = [&](int buffer) {
    return View::row_major(dtype, base_of(buffer), {1, width});
  };
  for (Step each :
       {Step::copying(row_in(carry.input), rows.sliced(0, 0, 1)), Step{.expressions = {terms}},
        Step::of(Scan{Function::kAdd, rows.expanded(0), count + 1}),
        Step::copying(rows.from(0, count), row_in(carry.next))}) {
    each.origin = step.origin;
    program.steps.push_back(std::move(each));
  }
}

Program SplitLoop::program(Phase phase, int64_t count) const {
  const bool is_batched = phase == Phase::kBefore || phase == Phase::kAfter;
  const auto is_here = [&](int step) { return step_phases_[step] == phase; };
  Program program;
  for (int index = 0; index < std::ssize(buffers()); ++index) {
    const Buffer& buffer = buffers()[index];
    if (buffer.kind == Buffer::Kind::kConstant &&
        std::any_of(readers_[index].begin(), readers_[index].end(), is_here)) {
      program.buffers.push_back(buffer);
    } else if (writers_[index].empty() || phase_of(index) != phase) {
      program.buffers.push_back({Buffer::Kind::kInput, buffer.bytes * (is_batched ? count : 1)});
    } else {
      program.buffers.push_back(
          {leaves_its_phase(index) ? Buffer::Kind::kOutput : Buffer::Kind::kTemporary,
           buffer.bytes * (is_batched ? count : 1)});
    }
  }
  for (const Carry& carry : body_.carries) {
    for (const int buffer : {carry.input, carry.next})
      program.buffers[buffer].bytes = buffers()[buffer].bytes;
    if (phase == Phase::kEach && !carry.is_exposed)
      program.buffers[carry.next].replaces = carry.input;
  }

  const std::vector<int64_t> strides = batch_strides();
  const Batcher batcher(buffers(), strides, count);
  for (int index = 0; index < std::ssize(step_phases_); ++index) {
    if (!is_here(index)) continue;
    const Step& step = body_.program.steps[index];
    const auto sum = std::find_if(sums_.begin(), sums_.end(), [&](const Sum& each) {
      return each.step == index || each.dot == index;
    });
    if (sum == sums_.end()) {
      program.steps.push_back(is_batched ? batcher.batched(step) : step);
    } else if (sum->step == index) {
      add_summing(*sum, count, program);
    }
  }
  return program;
}

}  // namespace samebits::fusion

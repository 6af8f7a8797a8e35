#include "fusion/packed_plan.h"

#include <algorithm>

#include "core/encoding.h"
#include "fusion/memory_layout.h"

namespace samebits::fusion {
namespace {

// Calls `visit` on every view of the step, with memory or without.
template <class Visit>
void for_each_view(Step& step, const Visit& visit) {
  for (Expression& expression : step.expressions) {
    for (View& view : expression.editable_views()) visit(view);
  }
  for (View& view : step.views) visit(view);
}

}  // namespace

PackedPlan::PackedPlan(Program program, const Target& target, Backend& backend) {
  program.drop_unused();
  inline_producers(program, target);
  merge_steps(program, target);
  batch_alike_reductions(program, target);
  schedule(program);
  backend.prepare([&](Backend& rehearsal) {
    for (const Step& step : program.steps) step.run(rehearsal);
  });
  move_into_blocks(program);
  pack(program.steps);
}

void PackedPlan::move_into_blocks(Program& program) {
  const MemoryLayout layout(program);
  buffer_count_ = static_cast<int>(program.buffers.size());
  arena_bytes_ = layout.arena_bytes;
  fault_flag_ = program.fault_flag;
  for (int buffer = 0; buffer < buffer_count_; ++buffer) {
    if (layout.donors[buffer] >= 0) donors_.emplace_back(buffer, layout.donors[buffer]);
  }

  std::vector<int> blocks(buffer_count_, -1);
  const auto move = [&](View& view) {
    const int index = buffer_of(view);
    Buffer& buffer = program.buffers[index];
    if (buffer.kind == Buffer::Kind::kTemporary) {
      // A temporary has no place if no step accesses it.
      const auto [arena, offset] = layout.places[index];
      view.base = arena < 0 ? nullptr : base_of(arena, offset);
      return;
    }
    if (blocks[index] < 0) {
      blocks[index] = static_cast<int>(arena_bytes_.size() + block_buffers_.size());
      block_buffers_.push_back(index);
      if (buffer.kind == Buffer::Kind::kConstant)
        constants_.push_back({index, std::move(buffer.contents)});
    }
    view.base = base_of(blocks[index]);
  };
  for (Step& step : program.steps) edit_views(step, move);
}

void PackedPlan::pack(std::vector<Step>& steps) {
  Encoder out;
  for (Step& step : steps) {
    out.number(step.kind);
    out.number(step.expressions.size());
    for (const Expression& expression : step.expressions) {
      out.expression(expression);
      if (expression.fault_message()) fault_messages_.push_back(expression.fault_message());
    }
    out.number(step.views.size());
    for (const View& view : step.views) out.view(view);
    for_each_view(step, [&](const View& view) {
      out.number(buffer_of(view));
      out.number(offset_in_buffer(view.base));
    });
    out.number(step.call != nullptr);
    if (step.call) calls_.push_back(std::move(step.call));
    out.number(step.function);
    out.dims(step.axes);
    out.number(step.windows.size());
    for (const auto& [position_axis, tap_axis, stride, dilation, padding, extent] : step.windows)
      out.dims({position_axis, tap_axis, stride, dilation, padding, extent});
    for (const int rank : step.ranks) out.number(rank);
    out.number(step.has_many_zeros);
    out.number(to_scalar(step.least_right));
    out.number(step.origin);
  }
  step_count_ = static_cast<int>(steps.size());
  steps_ = std::move(out.bytes);
  steps_.shrink_to_fit();
}

std::vector<Step> PackedPlan::unpack_steps() const {
  Decoder in(steps_);
  auto call = calls_.begin();
  auto message = fault_messages_.begin();
  const std::function<FaultMessage()> next_message = [&] { return *message++; };
  const auto integer = [&] { return static_cast<int>(in.number()); };

  std::vector<Step> steps(step_count_);
  for (Step& step : steps) {
    step.kind = in.up_to(Step::Kind::kOther);
    const int expressions = in.count();
    step.expressions.reserve(expressions);
    for (int i = 0; i < expressions; ++i) step.expressions.push_back(in.expression(next_message));
    step.views.resize(in.count());
    for (View& view : step.views) view = in.view();
    for_each_view(step, [&](View& view) {
      const int block = integer();
      view.base = base_of(block, in.number());
    });
    if (in.number() != 0) step.call = *call++;
    step.function = in.up_to(kFunctions.back().function);
    step.axes = in.dims();
    for (int left = in.count(); left > 0; --left) {
      const Dims w = in.dims();
      step.windows.push_back(
          {static_cast<int>(w[0]), static_cast<int>(w[1]), w[2], w[3], w[4], w[5]});
    }
    for (int& rank : step.ranks) rank = integer();
    step.has_many_zeros = in.number() != 0;
    step.least_right = from_scalar<float>(in.number());
    step.origin = integer();
  }
  return steps;
}

int PackedPlan::donor_of(int output) const {
  const auto found = std::ranges::lower_bound(donors_, std::pair(output, -1));
  return found != donors_.end() && found->first == output ? found->second : -1;
}

int64_t PackedPlan::bytes() const {
  int64_t total = std::ssize(steps_);
  for (const Constant& constant : constants_) total += std::ssize(constant.contents);
  return total;
}

}  // namespace samebits::fusion

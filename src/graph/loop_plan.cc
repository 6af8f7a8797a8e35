// Makes a loop's plan. loop_plan_run.cc runs it.

#include "graph/loop_plan.h"

#include <algorithm>

#include "core/encoding.h"
#include "graph/recording.h"
#include "ops/elementwise.h"

namespace samebits::graph {
namespace {

// The body's inputs as one iteration has them. Only the host inputs come with their elements.
RegionInputs first_inputs(const RegularLoop& loop) {
  RegionInputs inputs{{}, loop.variables};
  for (const RegularLoop::Input& input : loop.inputs) {
    std::optional<Tensor>& tensor = inputs.tensors.emplace_back();
    if (input.values.is_absent()) continue;
    tensor = {input.values.first.dtype, input.values.first.shape,
              const_cast<char*>(input.values.known.data()), nullptr};
  }
  return inputs;
}

class LoopPlanner final : public Recording {
 public:
  LoopPlanner(const Region& body, const RegularLoop& loop, const RegionInputs& inputs,
              TensorAllocator& allocator, Backend& backend, Backend& host)
      : Recording(body, inputs, allocator, backend, host), loop_(loop) {}

  std::shared_ptr<const LoopPlan> plan() {
    record_ops();
    std::vector<View> outputs;
    for (const int number : region_.outputs()) outputs.push_back(values_[number]);
    fusion::LoopBody body;
    for (size_t i = 0; i < loop_.inputs.size(); ++i) {
      const int output = loop_.inputs[i].carried_output;
      if (output < 0) continue;
      View& next = outputs[output];
      if (next.dtype != values_[i].dtype || next.shape != values_[i].shape) return nullptr;
      if (next.count() == 0) continue;
      next = in_own_buffer(next, body.carries);
      body.carries.push_back({input_buffers_[i], fusion::buffer_of(next)});
    }

    for (View& output : outputs) {
      if (is_reshaped_counter(output)) output = copied(output);
    }

    LoopPlan::Recorded recorded{input_buffers_, {}, is_folded_};
    for (const View& output : outputs) {
      const std::byte* known = recorder_.known_values(output);
      if (known != nullptr || output.count() == 0) {
        recorded.outputs.push_back({-1, Sequence::of_host(output.dtype, output.shape, known)});
      } else {
        recorded.outputs.push_back(
            {fusion::buffer_of(output), Sequence::zeros(output.dtype, output.shape)});
      }
    }
    body.program = recorder_.take_program();
    mark_buffers(recorded, body);
    fusion::Target target = fusion_target();
    // In a loop, one launch fewer is worth having whatever the size of the steps.
    if (target.compiles) target.most_small_elements = INT64_MAX;
    return std::make_shared<const LoopPlan>(std::move(recorded), std::move(body), target, keeper_);
  }

 private:
  View take_input(int index, const Tensor& tensor) override {
    const RegularLoop::Input& input = loop_.inputs[index];
    if (input.values.rule != Sequence::Rule::kZeros || input.carried_output >= 0)
      return Recording::take_input(index, tensor);
    View zeros = recorder_.temporary(tensor.dtype, tensor.shape);
    ops::fill(recorder_, zeros, 0);
    return zeros;
  }

  // Each carried value needs a buffer that the body computes, and that no other carried value has.
  View in_own_buffer(const View& value, const std::vector<fusion::Carry>& carries) {
    const int buffer = fusion::buffer_of(value);
    const auto has_it = [&](const fusion::Carry& carry) { return carry.next == buffer; };
    if (recorder_.known_values(value) == nullptr && std::ranges::none_of(carries, has_it) &&
        std::ranges::count(input_buffers_, buffer) == 0) {
      return value;
    }
    return copied(value);
  }

  // A counter's values follow a rule only as the scalars that they are.
  bool is_reshaped_counter(const View& value) const {
    const auto found = std::ranges::find(input_buffers_, fusion::buffer_of(value));
    if (value.base == nullptr || found == input_buffers_.end()) return false;
    const Sequence& values = loop_.inputs[found - input_buffers_.begin()].values;
    return values.rule == Sequence::Rule::kKnown && values.step != 0 &&
           (value.rank() != 0 || value.dtype != values.first.dtype);
  }

  View copied(const View& value) {
    // The copy is made as an input, so that the recorder cannot fold it.
    View copy = recorder_.input(value.dtype, value.shape);
    recorder_.start_op(-1, false);
    recorder_.copy(value, copy);
    return copy;
  }

  void mark_buffers(const LoopPlan::Recorded& recorded, fusion::LoopBody& body) const {
    body.strides.resize(body.program.buffers.size());
    for (size_t i = 0; i < loop_.inputs.size(); ++i) {
      const auto& [values, carried_output] = loop_.inputs[i];
      if (input_buffers_[i] < 0 || carried_output >= 0 || values.step == 0) continue;
      // A counter's values are written into an array, in their order.
      body.strides[input_buffers_[i]] = values.rule == Sequence::Rule::kStored ? values.step : 1;
    }
    for (size_t i = 0; i < recorded.outputs.size(); ++i) {
      const int buffer = recorded.outputs[i].buffer;
      if (buffer < 0) continue;
      if (std::ranges::count(input_buffers_, buffer) == 0)
        body.program.buffers[buffer].kind = fusion::Buffer::Kind::kOutput;
      for (fusion::Carry& carry : body.carries) {
        if (buffer == carry.input || (buffer == carry.next && loop_.keeps_all[i]))
          carry.is_exposed = true;
      }
    }
  }

  const RegularLoop& loop_;
};

}  // namespace

std::string RegularLoop::signature(const Region& body) const {
  Encoder signature{signature_of(body, first_inputs(*this))};
  for (const auto& [values, carried_output] : inputs) {
    signature.number(carried_output);
    if (carried_output >= 0) continue;
    signature.number(values.rule);
    signature.number(values.step);
  }
  for (const bool keeps : keeps_all) signature.number(keeps);
  return std::move(signature.bytes);
}

std::shared_ptr<const LoopPlan> LoopPlan::make(const Region& body, const RegularLoop& loop,
                                               TensorAllocator& allocator, Backend& backend,
                                               Backend& host) {
  const RegionInputs inputs = first_inputs(loop);
  return LoopPlanner(body, loop, inputs, allocator, backend, host).plan();
}

LoopPlan::LoopPlan(Recorded recorded, fusion::LoopBody body, const fusion::Target& target,
                   Backend& keeper)
    : recorded_(std::move(recorded)),
      target_(target),
      keeper_(keeper),
      split_(std::move(body), target),
      once_(split_.program(fusion::SplitLoop::Phase::kOnce), target, keeper),
      each_(split_.program(fusion::SplitLoop::Phase::kEach), target, keeper) {}

const LoopPlan::ChunkPlans& LoopPlan::plans_for_chunk(int64_t count) const {
  const auto plan = [&](fusion::SplitLoop::Phase phase) {
    return std::make_unique<const fusion::Plan>(split_.program(phase, count), target_, keeper_);
  };
  const std::lock_guard lock(mutex_);
  ChunkPlans& plans = chunk_plans_[count];
  if (plans[0] == nullptr)
    plans = {plan(fusion::SplitLoop::Phase::kBefore), plan(fusion::SplitLoop::Phase::kAfter)};
  return plans;
}

}  // namespace samebits::graph

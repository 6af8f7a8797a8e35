#include "graph/region_runner.h"

#include "graph/recording.h"
#include "graph/unfused.h"

namespace samebits::graph {
namespace {

Tensor copy_of(const Tensor& tensor, RunContext& context, Backend& backend) {
  Tensor copy = context.allocate(tensor.dtype, tensor.shape);
  backend.copy(tensor.view(), copy.view());
  return copy;
}

// One run of a plan.
class PlannedRun {
 public:
  PlannedRun(const Region& region, const ReadyPlan& ready, const RegionInputs& inputs,
             RunContext& context, Backend& backend)
      : region_(region),
        ready_(ready),
        plan_(*ready.plan),
        inputs_(inputs),
        context_(context),
        backend_(backend),
        tensors_(plan_.steps->buffer_count()),
        addresses_(tensors_.size()) {}

  void run(std::span<double> seconds) {
    give_memory();
    blaming_ops(region_, [&] { ready_.steps.run(backend_, addresses_, arenas_, seconds); });
    hand_out_results();
  }

 private:
  void assign(int buffer, const Tensor& tensor) {
    tensors_[buffer] = &tensor;
    addresses_[buffer] = tensor.data;
  }

  void give_memory() {
    for (size_t i = 0; i < inputs_.tensors.size(); ++i) {
      if (plan_.input_buffers[i] >= 0) assign(plan_.input_buffers[i], *inputs_.tensors[i]);
    }
    // `tensors_` points into this vector, so it must never grow past what is reserved.
    allocated_.reserve(plan_.new_buffers.size() + plan_.steps->arena_bytes().size());
    for (const auto& [buffer, dtype, shape, input] : plan_.new_buffers) {
      assign(buffer, input >= 0 && context_.may_overwrite(input, dtype, shape)
                         ? *inputs_.tensors[input]
                         : allocated_.emplace_back(context_.allocate(dtype, shape)));
    }
    for (const int64_t bytes : plan_.steps->arena_bytes())
      arenas_.push_back(allocated_.emplace_back(context_.allocate(DType::kUint8, {bytes})).data);
  }

  // A result is copied if it would otherwise share memory with a variable that needs its own.
  void hand_out_results() {
    for (int i = 0; i < region_.variable_count(); ++i) {
      if (inputs_.variables[i].needs_own_memory)
        unshareable_.push_back(plan_.input_buffers[region_.first_variable() + i]);
    }
    for (int i = 0; i < region_.variable_count(); ++i) {
      const std::optional<RegionPlan::Result>& result = plan_.variables[i];
      if (!result) continue;
      const std::optional<Tensor>& old = inputs_.tensors[region_.first_variable() + i];
      const bool is_in_place = old && result->buffer >= 0 && tensors_[result->buffer] == &*old;
      const bool needs_own_memory = inputs_.variables[i].needs_own_memory;
      context_.set_variable(i, tensor_of(*result, needs_own_memory && !is_in_place));
      if (needs_own_memory && is_in_place) unshareable_.push_back(result->buffer);
    }
    for (int i = 0; i < std::ssize(plan_.outputs); ++i)
      context_.set_output(i, tensor_of(plan_.outputs[i], false));
  }

  Tensor tensor_of(const RegionPlan::Result& result, bool must_copy) {
    const bool is_constant = result.buffer < 0;
    Tensor tensor = is_constant ? ready_.constants[result.constant]
                                : tensors_[result.buffer]->viewed_as(result.dtype, result.shape);
    if (must_copy || (!is_constant && unshareable_.contains(result.buffer)))
      tensor = copy_of(tensor, context_, backend_);
    return tensor;
  }

  const Region& region_;
  const ReadyPlan& ready_;
  const RegionPlan& plan_;
  const RegionInputs& inputs_;
  RunContext& context_;
  Backend& backend_;
  std::vector<const Tensor*> tensors_;  // The memory of each buffer that is an input or a result.
  std::vector<void*> addresses_;        // Of each buffer.
  std::vector<void*> arenas_;
  std::vector<Tensor> allocated_;
  SmallVector<int, 4> unshareable_;  // The buffers of variables that need their own memory.
};

// A variable that needs its own memory is copied on the way in and on the way out.
void run_without_plan(const Region& region, RegionInputs inputs, RunContext& context,
                      Backend& backend) {
  for (int i = 0; i < region.variable_count(); ++i) {
    std::optional<Tensor>& value = inputs.tensors[region.first_variable() + i];
    if (value && inputs.variables[i].needs_own_memory) value = copy_of(*value, context, backend);
  }
  const RegionResults results = run_unfused(region, inputs, context, backend);
  for (int i = 0; i < std::ssize(results.outputs); ++i) context.set_output(i, results.outputs[i]);
  for (int i = 0; i < region.variable_count(); ++i) {
    const std::optional<Tensor>& value = results.variables[i];
    if (!value) continue;
    context.set_variable(
        i, inputs.variables[i].needs_own_memory ? copy_of(*value, context, backend) : *value);
  }
}

}  // namespace

RunSummary RegionRunner::run(const RegionInputs& inputs, RunContext& context, Backend& backend,
                             bool is_timed) {
  ensure(std::ssize(inputs.variables) == region_.variable_count() &&
             std::ssize(inputs.tensors) == region_.first_variable() + region_.variable_count(),
         "a region was given the wrong number of inputs");
  const std::string signature = signature_of(region_, inputs);
  bool is_new = false;
  const auto make_plan = [&] {
    std::shared_ptr<const RegionPlan> made;
    try_to_plan([&] {
      made = std::make_shared<RegionPlan>(plan_region(region_, inputs, context, backend, host_));
    });
    is_new = true;
    return made;
  };
  const auto ready = ready_plans_.find_or_make(signature, [&]() -> std::shared_ptr<ReadyPlan> {
    const auto plan = plans_.find_or_make(signature, make_plan);
    return plan ? std::make_shared<ReadyPlan>(plan, context, backend, host_) : nullptr;
  });
  if (ready == nullptr) {
    run_without_plan(region_, inputs, context, backend);
    return {};
  }
  RunSummary summary{ready->plan, is_new, &ready->plan->is_folded};
  if (is_timed) summary.seconds.resize(region_.ops().size());
  PlannedRun(region_, *ready, inputs, context, backend).run(summary.seconds);
  return summary;
}

}  // namespace samebits::graph

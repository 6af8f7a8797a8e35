#include "inference/model_runner.h"

#include <algorithm>

#include "platform/interruption.h"

namespace samebits::inference {
namespace {

// Throws `cause` again, as an Error that names the op.
[[noreturn]] void blame(const graph::Op& op, const std::exception_ptr& cause) {
  const std::string label = label_of(op.traits.type, op.name);
  try {
    std::rethrow_exception(cause);
  } catch (const Error& error) {
    if (std::string_view(error.what()).starts_with(label)) throw;
    fail(error.code(), label, ": ", error.what());
  } catch (const std::bad_alloc&) {
    fail(Code::kResourceExhausted, label, ": out of memory");
  } catch (const std::exception& error) {
    fail(Code::kInternal, label, ": ", error.what());
  }
}

std::string_view name_of(Side side) { return side == Side::kGpu ? "GPU" : "CPU"; }

}  // namespace

class ModelRunner::Run final : public graph::RunContext {
 public:
  Run(const ModelRunner& runner, const Devices& devices, const OutputAllocator& allocate_output)
      : model_(runner.model_),
        host_(runner.host_),
        devices_(devices),
        allocate_output_(allocate_output),
        values_(model_.constants.size()) {}

  // If there is a `trace`, it gets an entry for each node that runs alone.
  Data of(const Schedule& schedule, const Data& inputs, std::vector<size_t>* trace) {
    for (size_t i = 0; i < inputs.size(); ++i) values_[model_.inputs[i]] = inputs[i];
    for (const Schedule::Step& step : schedule.steps) {
      step_ = &step;
      if (step.region != nullptr) {
        run_region();
      } else {
        const Node& node = model_.nodes[step.node];
        const Data operands = data_of(step.inputs);
        run_alone(node, operands);
        if (trace != nullptr) trace->push_back(trace_of(node, operands));
      }
      for (const int value : step.spent) values_[value] = nullptr;
    }
    return data_of(model_.outputs);
  }

 private:
  const std::shared_ptr<Datum>& datum_of(int value) const {
    return model_.constants[value] != nullptr ? model_.constants[value] : values_[value];
  }

  Data data_of(const std::vector<int>& values) const {
    Data data;
    data.reserve(values.size());
    for (const int value : values) data.push_back(datum_of(value));
    return data;
  }

  void run_alone(const Node& node, const Data& operands) {
    Interruption::check();
    const bool is_for_host =
        node.kind == Node::Kind::kOnHost || node.needs_host || node.op.must_fold;
    const Side side = is_for_host ? Side::kHost : devices_.main_side();
    const auto allocate = [&](int index, DType dtype, const Dims& shape) {
      return memory_for(node.outputs[index], side, dtype, shape);
    };
    try {
      Data results = node.control
                         ? node.control(operands, devices_)
                         : run_single_op(node, operands, devices_, side, std::cref(allocate));
      for (size_t i = 0; i < node.outputs.size(); ++i)
        values_[node.outputs[i]] = std::move(results.at(i));
    } catch (const std::exception&) {
      blame(node.op, std::current_exception());
    }
    const graph::OpTraits& traits = node.op.traits;
    if (devices_.observer != nullptr && !traits.listed_type.empty()) {
      devices_.observer->observe(
          {node.op.name, traits.type, traits.listed_type, name_of(devices_.main_side())},
          devices_.backend(side));
    }
  }

  Tensor memory_for(int value, Side side, DType dtype, const Dims& shape) const {
    if (side == Side::kHost && allocate_output_ && !shape.contains(0)) {
      const auto output = std::ranges::find(model_.outputs, value);
      if (output != model_.outputs.end())
        return allocate_output_(static_cast<int>(output - model_.outputs.begin()), dtype, shape);
    }
    return devices_.allocate(side, dtype, shape);
  }

  void run_region() {
    const graph::Region& region = step_->region->region();
    const Side side = devices_.main_side();
    graph::RegionInputs inputs;
    inputs.tensors.reserve(step_->inputs.size());
    for (const int value : step_->inputs) {
      const bool is_for_host = std::ssize(inputs.tensors) < region.host_inputs();
      inputs.tensors.emplace_back(
          devices_.fetch(*datum_of(value), is_for_host ? Side::kHost : side));
    }
    try {
      const graph::RunSummary summary = step_->region->run(inputs, *this, devices_.backend(side));
      if (summary.made_plan && devices_.plan_count != nullptr) ++*devices_.plan_count;
      if (devices_.observer != nullptr)
        observe_region(*devices_.observer, region, summary, name_of(side), devices_.backend(side),
                       host_);
    } catch (const graph::OpFailure& failure) {
      blame(failure.op, failure.cause);
    }
  }

  Tensor allocate(DType dtype, const Dims& shape) override {
    return devices_.allocate(devices_.main_side(), dtype, shape);
  }
  Tensor allocate_on_host(DType dtype, const Dims& shape) override {
    return host_tensor(dtype, shape);
  }
  bool may_overwrite(int /*input*/, DType /*dtype*/, const Dims& /*shape*/) override {
    return false;
  }
  void set_output(int index, const Tensor& value) override {
    const bool is_on_host = step_->region->region().is_host_output(index);
    values_[step_->outputs[index]] =
        Datum::of(value, is_on_host ? Side::kHost : devices_.main_side());
  }
  void set_variable(int /*index*/, const Tensor& /*value*/) override {}

  const Model& model_;
  const Backend& host_;
  const Devices& devices_;
  const OutputAllocator& allocate_output_;
  Data values_;  // Null for constants, and for values that are not yet or no longer needed.
  const Schedule::Step* step_ = nullptr;
};

ModelRunner::ModelRunner(Model model, Backend& host, bool fuses)
    : model_(std::move(model)), host_(host), fuses_(fuses) {
  is_known_ = find_shape_arithmetic(model_);
  std::vector<bool> runs_alone;
  runs_alone.reserve(model_.nodes.size());
  for (const Node& node : model_.nodes) runs_alone.push_back(!fuses || !node.is_fusible());
  usual_ = schedule(std::move(runs_alone));
}

Data ModelRunner::run(const Data& inputs, const Devices& devices, const OutputAllocator& allocate) {
  require(inputs.size() == model_.inputs.size(), "the graph takes ", model_.inputs.size(),
          " inputs, but got ", inputs.size());
  std::optional<Growth> growth;
  const std::shared_ptr<const Schedule> chosen = choose(inputs, growth);
  std::vector<size_t> trace;
  Data outputs = Run(*this, devices, allocate).of(*chosen, inputs, growth ? &trace : nullptr);
  if (growth) learn(*growth, std::move(trace));
  return outputs;
}

std::shared_ptr<const Schedule> ModelRunner::choose(const Data& inputs,
                                                    std::optional<Growth>& growth) {
  if (!fuses_) return usual_;
  const std::vector<Dims> shapes = extents_of(inputs);
  const std::lock_guard lock(mutex_);
  const std::vector<Dims> before = std::exchange(last_shapes_, shapes);
  if (before == shapes) return usual_;
  if (for_growth_ != nullptr && fits(learnt_growth_, shapes)) return for_growth_;
  growth = growth_between(before, shapes);
  return growth ? schedule(std::vector<bool>(model_.nodes.size(), true)) : usual_;
}

void ModelRunner::learn(const Growth& growth, std::vector<size_t> trace) {
  const std::lock_guard lock(mutex_);
  if (growth == traced_growth_) {
    std::vector<bool> runs_alone = usual_->runs_alone;
    for (size_t i = 0; i < trace.size(); ++i)
      runs_alone[i] = runs_alone[i] || trace[i] != trace_[i];
    if (for_growth_ == nullptr || for_growth_->runs_alone != runs_alone)
      for_growth_ = schedule(std::move(runs_alone));
    learnt_growth_ = growth;
  }
  traced_growth_ = growth;
  trace_ = std::move(trace);
}

std::shared_ptr<const Schedule> ModelRunner::schedule(std::vector<bool> runs_alone) const {
  return std::make_shared<const Schedule>(model_, is_known_, std::move(runs_alone), host_);
}

}  // namespace samebits::inference

#include "tensorflow/regions/trace.h"

#include <cstring>
#include <map>

#include "fusion/recorder.h"
#include "tensorflow/engine.h"
#include "tensorflow/tensor_view.h"

namespace samebits::plugin {
namespace {

using fusion::Buffer;
using fusion::buffer_of;

// The state of a recording.
struct Values {
  fusion::Recorder recorder;
  std::vector<View> numbered;
  std::vector<std::optional<View>> variables;
};

class RecordedCall final : public Call {
 public:
  RecordedCall(Values& values, const Region& region, const RegionInputs& inputs, const RegionOp& op)
      : Call(values.recorder, op.fusible.op),
        values_(values),
        region_(region),
        firsts_(inputs.firsts),
        op_(op),
        outputs_(op.fusible.output_types.size()) {}

  std::vector<View> run() {
    switch (op_.fusible.kind) {
      case Fusible::Kind::kConstant: {
        const View view = output(0, dims_of(op_.constant.shape().dim_sizes()));
        backend().upload(view.base, op_.constant.data(), view.count() * size_of(view.dtype));
        break;
      }
      case Fusible::Kind::kReadsVariable:
        outputs_[0] = value_of(0);
        require(outputs_[0].dtype == output_type(0),
                "Trying to read variable with wrong dtype. Expected ", output_type(0), " got ",
                outputs_[0].dtype);
        break;
      case Fusible::Kind::kAssignsVariable:
        assign(variable(0), input(1));
        break;
      default:
        op_.kernel(*this);
    }
    return outputs_;
  }

  int input_count() const override { return static_cast<int>(op_.inputs.size()); }
  int output_count() const override { return static_cast<int>(outputs_.size()); }
  DType output_type(int index) const override { return op_.fusible.output_types[index]; }

  View input(int index) const override {
    const View& view = values_.numbered[op_.inputs[index]];
    return op_.fusible.is_host_input[index] ? on_host(view) : view;
  }

  void alias(int output_index, int input_index, const Dims& shape) override {
    tensor_shape(shape);
    outputs_[output_index] = View::row_major(output_type(output_index),
                                             values_.numbered[op_.inputs[input_index]].base, shape);
  }

  void read_variable(int index, const std::function<void(const View&)>& use) override {
    use(value_of(index));
  }

  void update_variables(int count, const std::function<void(Views, Views)>& update) override {
    std::vector<View> old;
    std::vector<View> fresh;
    for (int i = 0; i < count; ++i) {
      old.push_back(value_of(i));
      fresh.push_back(values_.recorder.temporary(old[i].dtype, old[i].shape));
    }
    update(old, fresh);
    for (int i = 0; i < count; ++i) variable(i) = fresh[i];
  }

 private:
  View make_output(int index, const Dims& shape, std::initializer_list<int> /*reusable*/) override {
    tensor_shape(shape);
    return outputs_[index] = values_.recorder.temporary(output_type(index), shape);
  }

  View make_host_output(int index, const Dims& shape) override {
    return on_host(output(index, shape));
  }

  View on_host(View view) const {
    view.base = values_.recorder.known_values(view);
    ensure(view.base != nullptr || view.count() == 0, "a fused op needs a value that is not known");
    return view;
  }

  std::optional<View>& variable(int index) const {
    return values_.variables[firsts_[op_.inputs[index] - region_.first_variable()]];
  }

  View value_of(int index) const {
    const std::optional<View>& value = variable(index);
    if (!value) fail(Code::kFailedPrecondition, "the variable has no value yet");
    return *value;
  }

  void assign(std::optional<View>& variable, const View& value) const {
    if (variable) {
      require(variable->dtype == value.dtype,
              "Trying to assign variable with wrong dtype. Expected ", variable->dtype, " got ",
              value.dtype);
      require(!op_.checks_shape || variable->shape == value.shape,
              "Trying to assign to variable with tensor with wrong shape. Expected ",
              variable->shape, " got ", value.shape);
    }
    variable = value;
  }

  Values& values_;
  const Region& region_;
  const std::vector<int>& firsts_;
  const RegionOp& op_;
  std::vector<View> outputs_;
};

class Tracer {
 public:
  Tracer(const Region& region, const RegionInputs& inputs, const Backend& target)
      : region_(region), inputs_(inputs), values_{{target, plain_host()}, {}, {}} {
    for (int i = 0; i < std::ssize(inputs.tensors); ++i) add_input(i);
    initial_ = values_.variables;
    for (int i = 0; i < std::ssize(region.ops); ++i) {
      const RegionOp& op = region.ops[i];
      values_.recorder.start_op(i, op.must_know);
      throw_if_error(at_op(guarded(op.fusible.op, [&] { record(op); }), op));
    }
  }

  Trace finish(Backend& keeper, const fusion::Target& target,
               const std::function<tf::Tensor(const tf::Tensor&)>& to_device) {
    for (int i = 0; i < std::ssize(region_.results); ++i) {
      trace_.outputs.push_back(result_of(values_.numbered[region_.results[i]],
                                         i < region_.host_outputs ? nullptr : to_device));
    }
    for (size_t i = 0; i < initial_.size(); ++i) {
      const std::optional<View>& now = values_.variables[i];
      const bool is_changed = now && (!initial_[i] || now->base != initial_[i]->base ||
                                      now->shape != initial_[i]->shape);
      trace_.variables.push_back(is_changed ? std::optional(result_of(*now, to_device))
                                            : std::nullopt);
    }
    fusion::Program program = values_.recorder.take_program();
    mark_outputs(program);
    trace_.plan = std::make_unique<fusion::Plan>(std::move(program), target, keeper);
    const std::vector<int>& inputs = trace_.input_buffers;
    for (auto& [result, donor] : trace_.fresh) {
      const int buffer = trace_.plan->donor_of(result.buffer);
      if (buffer >= 0)
        donor = static_cast<int>(std::find(inputs.begin(), inputs.end(), buffer) - inputs.begin());
    }
    return std::move(trace_);
  }

 private:
  void add_input(int index) {
    const tf::Tensor* tensor = inputs_.tensors[index];
    const int variable = index - region_.first_variable();
    std::optional<View> view;
    if (tensor != nullptr && (variable < 0 || inputs_.firsts[variable] == variable)) {
      const View given = view_of(*tensor);
      if (index < region_.host_inputs) {
        view = values_.recorder.temporary(given.dtype, given.shape);
        values_.recorder.upload(view->base, given.base, given.count() * size_of(given.dtype));
      } else {
        view = values_.recorder.input(given.dtype, given.shape);
      }
    }
    trace_.input_buffers.push_back(view && index >= region_.host_inputs ? buffer_of(*view) : -1);
    values_.numbered.push_back(view.value_or(View()));
    if (variable >= 0) values_.variables.push_back(view);
  }

  // An op that repeats an earlier one, as each variable's Adam update does, shares its results.
  void record(const RegionOp& op) {
    std::vector<int64_t> key = {op.twins};
    bool uses_variable = false;
    for (const int number : op.inputs) {
      const View& view = values_.numbered[number];
      uses_variable = uses_variable ||
                      (number >= region_.first_variable() && number < std::ssize(inputs_.tensors));
      key.insert(key.end(), {buffer_of(view), static_cast<int64_t>(view.dtype), view.rank()});
      key.insert(key.end(), view.shape.begin(), view.shape.end());
    }
    const auto twin = uses_variable ? recorded_.end() : recorded_.find(key);
    const std::vector<View> outputs =
        twin != recorded_.end() ? twin->second : RecordedCall(values_, region_, inputs_, op).run();
    recorded_.emplace(std::move(key), outputs);
    values_.numbered.insert(values_.numbered.end(), outputs.begin(), outputs.end());
    trace_.is_folded.push_back(!outputs.empty() &&
                               values_.recorder.known_values(outputs[0]) != nullptr);
  }

  Trace::Result result_of(const View& view,
                          const std::function<tf::Tensor(const tf::Tensor&)>& to_device) {
    Trace::Result result{data_type(view.dtype), tensor_shape(view.shape), buffer_of(view), {}};
    const std::byte* known = values_.recorder.known_values(view);
    if (known == nullptr && view.count() > 0) {
      ensure(to_device != nullptr, "a fused op's output is needed on the host, but is not known");
      return result;
    }
    result.buffer = -1;
    result.constant = tf::Tensor(result.type, result.shape);
    if (known != nullptr) std::memcpy(result.constant.data(), known, result.constant.TotalBytes());
    if (to_device) result.constant = to_device(result.constant);
    return result;
  }

  void mark_outputs(fusion::Program& program) {
    std::vector<bool> is_given_out(program.buffers.size());
    for (const Trace::Result& result : trace_.outputs) {
      if (result.buffer >= 0) is_given_out[result.buffer] = true;
    }
    for (const std::optional<Trace::Result>& result : trace_.variables) {
      if (result && result->buffer >= 0) is_given_out[result->buffer] = true;
    }
    for (int i = 0; i < region_.first_variable(); ++i) {
      const int buffer = trace_.input_buffers[i];
      if (buffer >= 0) program.buffers[buffer].is_spare = !is_given_out[buffer];
    }
    const auto mark = [&](const Trace::Result& result, int variable) {
      if (result.buffer < 0 || program.buffers[result.buffer].kind != Buffer::Kind::kTemporary)
        return;
      Buffer& buffer = program.buffers[result.buffer];
      buffer.kind = Buffer::Kind::kOutput;
      const int old = variable < 0 ? -1 : trace_.input_buffers[region_.first_variable() + variable];
      if (old >= 0 && !is_given_out[old]) buffer.replaces = old;
      trace_.fresh.emplace_back(result, -1);
    };
    for (int i = 0; i < std::ssize(trace_.variables); ++i) {
      if (const std::optional<Trace::Result>& result = trace_.variables[i]) mark(*result, i);
    }
    for (const Trace::Result& result : trace_.outputs) mark(result, -1);
  }

  const Region& region_;
  const RegionInputs& inputs_;
  Values values_;
  std::vector<std::optional<View>> initial_;
  std::map<std::vector<int64_t>, std::vector<View>> recorded_;
  Trace trace_;
};

}  // namespace

Trace trace_region(const Region& region, const RegionInputs& inputs, Backend& keeper,
                   const fusion::Target& target,
                   const std::function<tf::Tensor(const tf::Tensor&)>& to_device) {
  return Tracer(region, inputs, keeper).finish(keeper, target, to_device);
}

}  // namespace samebits::plugin

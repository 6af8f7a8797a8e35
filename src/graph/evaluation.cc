#include "graph/evaluation.h"

#include "ops/updates.h"

namespace samebits::graph {

// The Call that an op's kernel gets inside a region.
class Evaluation::OpCall final : public Call {
 public:
  OpCall(Evaluation& evaluation, const Op& op)
      : Call(evaluation.backend(), op.traits.type),
        evaluation_(evaluation),
        op_(op),
        outputs_(op.traits.output_types.size()) {}

  std::vector<View> run() {
    if (op_.traits.kind == OpTraits::Kind::kReadsVariable) {
      outputs_[0] = value_of(0);
      require(outputs_[0].dtype == output_type(0),
              "Trying to read variable with wrong dtype. Expected ", output_type(0), " got ",
              outputs_[0].dtype);
    } else if (op_.traits.kind == OpTraits::Kind::kAssignsVariable) {
      assign(variable(0), input(1));
    } else {
      op_.kernel(*this);
    }
    for (const int index : host_outputs_) evaluation_.note_written_on_host(outputs_[index]);
    return std::move(outputs_);
  }

  int input_count() const override { return static_cast<int>(op_.inputs.size()); }
  int output_count() const override { return static_cast<int>(outputs_.size()); }
  DType output_type(int index) const override { return op_.traits.output_types[index]; }

  View input(int index) const override {
    const View& view = evaluation_.values_[op_.inputs[index]];
    return op_.traits.is_host_input[index] ? evaluation_.on_host(view) : view;
  }

  void alias(int output_index, int input_index, const Dims& shape) override {
    evaluation_.allocator_.check_shape(shape);
    outputs_[output_index] = View::row_major(
        output_type(output_index), evaluation_.values_[op_.inputs[input_index]].base, shape);
  }

  void read_variable(int index, const std::function<void(const View&)>& use) override {
    use(value_of(index));
  }

  void update_variables(int count, const std::function<void(Views, Views)>& update) override {
    std::vector<View> old;
    std::vector<View> fresh;
    for (int i = 0; i < count; ++i) {
      old.push_back(value_of(i));
      fresh.push_back(evaluation_.make_value(old[i].dtype, old[i].shape));
    }
    update(old, fresh);
    for (int i = 0; i < count; ++i) variable(i) = fresh[i];
  }

 private:
  View make_output(int index, const Dims& shape, std::initializer_list<int> /*reusable*/) override {
    evaluation_.allocator_.check_shape(shape);
    return outputs_[index] = evaluation_.make_value(output_type(index), shape);
  }

  View make_host_output(int index, const Dims& shape) override {
    host_outputs_.push_back(index);
    return evaluation_.on_host(output(index, shape));
  }

  // The variable that the op's input `index` refers to.
  std::optional<View>& variable(int index) const {
    const int passed_as = evaluation_.region_.variable_of(op_.inputs[index]);
    require(passed_as >= 0, "input ", index, " is not a variable");
    return evaluation_.variables_[evaluation_.inputs_.variables[passed_as].first_index];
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
      require(!op_.keeps_shape || variable->shape == value.shape,
              "Trying to assign to variable with tensor with wrong shape. Expected ",
              variable->shape, " got ", value.shape);
    }
    variable = value;
  }

  Evaluation& evaluation_;
  const Op& op_;
  std::vector<View> outputs_;
  std::vector<int> host_outputs_;
};

void Evaluation::take_inputs() {
  for (int i = 0; i < std::ssize(inputs_.tensors); ++i) {
    const int variable = region_.variable_of(i);
    const bool is_repeat = variable >= 0 && inputs_.variables[variable].first_index != variable;
    std::optional<View> view;
    if (inputs_.tensors[i] && !is_repeat) view = take_input(i, *inputs_.tensors[i]);
    values_.push_back(view.value_or(View()));
    if (variable >= 0) variables_.push_back(view);
  }
  initial_variables_ = variables_;
}

std::vector<View> Evaluation::call(const Op& op) {
  try {
    return OpCall(*this, op).run();
  } catch (const std::exception&) {
    throw OpFailure(op, std::current_exception());
  }
}

std::optional<View> Evaluation::changed_value(int variable) const {
  const std::optional<View>& now = variables_[variable];
  const std::optional<View>& initial = initial_variables_[variable];
  const bool is_same = now && initial && now->base == initial->base && now->shape == initial->shape;
  return is_same ? std::nullopt : now;
}

void Evaluation::keep_variables_if_faulted(const View& flag) {
  for (int i = 0; i < region_.variable_count(); ++i) {
    const std::optional<View> changed = changed_value(i);
    const std::optional<View>& initial = initial_variables_[i];
    if (!changed || !initial || changed->shape != initial->shape) continue;
    const View kept = make_value(changed->dtype, changed->shape);
    ops::copy_unless_faulted(backend(), flag, *changed, *initial, kept);
    variables_[i] = kept;
  }
}

}  // namespace samebits::graph

#include "tensorflow/call.h"

#include <list>
#include <map>

#include "core/storage.h"
#include "tensorflow/bridge.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/framework/resource_var.h"
#include "tensorflow/core/util/strided_slice_op.h"
#include "tensorflow/tensor_view.h"

namespace samebits::plugin {
namespace {

// Fails on a negative extent or too many elements, where TensorShape's constructor would abort.
tf::TensorShape tensor_shape(const Dims& shape) {
  tf::TensorShape result;
  throw_if_error(tf::TensorShape::BuildTensorShape(
      absl::Span<const int64_t>(shape.begin(), shape.size()), &result));
  return result;
}

template <class T>
T attribute(tf::OpKernelConstruction& construction, const char* name) {
  T value{};
  throw_if_error(construction.GetAttr(name, &value));
  return value;
}

tf::core::RefCountPtr<tf::Var> find_variable(tf::OpKernelContext& context, int index) {
  const tf::Tensor& handle = context.input(index);
  require(handle.NumElements() > 0, "the resource handle is empty");
  tf::core::RefCountPtr<tf::Var> variable;
  throw_if_error(tf::LookupResource(&context, handle.flat<tf::ResourceHandle>()(0), &variable));
  return variable;
}

void require_value(tf::Var& variable) {
  if (!variable.is_initialized) fail(Code::kFailedPrecondition, "the variable has no value yet");
}

}  // namespace

std::string Attributes::op() const { return construction_.def().op(); }
std::string Attributes::node_name() const { return construction_.def().name(); }
bool Attributes::has(const char* name) const { return construction_.HasAttr(name); }
int64_t Attributes::integer(const char* name) const {
  return attribute<int64_t>(construction_, name);
}
float Attributes::real(const char* name) const { return attribute<float>(construction_, name); }
std::string Attributes::string(const char* name) const {
  return attribute<std::string>(construction_, name);
}
Dims Attributes::integers(const char* name) const {
  return dims_of(attribute<std::vector<int64_t>>(construction_, name));
}
std::vector<float> Attributes::reals(const char* name) const {
  return attribute<std::vector<float>>(construction_, name);
}
bool Attributes::flag(const char* name, bool fallback) const {
  return has(name) ? attribute<bool>(construction_, name) : fallback;
}

int Call::input_count() const { return context_.num_inputs(); }
int Call::output_count() const { return context_.num_outputs(); }
View Call::input(int index) const { return view_of(context_.input(index)); }
DType Call::output_type(int index) const { return dtype_of(context_.expected_output_dtype(index)); }

Dims Call::integers(int index) const {
  const int64_t count = context_.input(index).NumElements();
  require(count < (1 << 20), "input ", index, " has ", count, " elements");
  return dims_of(integer_list(index));
}

std::vector<int64_t> Call::integer_list(int index) const {
  const View view = input(index);
  std::vector<int64_t> values(view.count());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    values[i] = integer_of(view.dtype, load_element(view.dtype, view.address(i)));
  }
  return values;
}

Dims Call::integer_vector(int index, const char* name) const {
  require(context_.input(index).dims() == 1, name, " must be a vector, but has shape ",
          input(index).shape);
  return integers(index);
}

int64_t Call::integer_scalar(int index, const char* name) const {
  require(context_.input(index).dims() == 0, name, " must be a scalar, but has shape ",
          input(index).shape);
  return integers(index)[0];
}

SliceRanges Call::slice_ranges(const Dims& shape, int begin_index, const SliceMasks& masks) const {
  tf::TensorShape extent;
  tf::TensorShape result;
  bool is_identity = true;
  bool is_simple = true;
  bool slices_first_axis = true;
  absl::InlinedVector<int64_t, 4> first;
  absl::InlinedVector<int64_t, 4> last;
  absl::InlinedVector<int64_t, 4> step;
  throw_if_error(tf::ValidateStridedSliceOp(
      &context_.input(begin_index), &context_.input(begin_index + 1),
      context_.input(begin_index + 2), tensor_shape(shape), masks.begin, masks.end, masks.ellipsis,
      masks.new_axis, masks.shrink_axis, &extent, &result, &is_identity, &is_simple,
      &slices_first_axis, &first, &last, &step));
  return {dims_of(first), dims_of(extent.dim_sizes()), dims_of(step), dims_of(result.dim_sizes())};
}

View Call::output(int index, const Dims& shape, std::initializer_list<int> reusable) {
  tf::Tensor* tensor = nullptr;
  throw_if_error(context_.forward_input_or_allocate_output(
      absl::Span<const int>(reusable.begin(), reusable.size()), index, tensor_shape(shape),
      &tensor));
  return view_of(*tensor);
}

void Call::alias(int output_index, int input_index, const Dims& shape) {
  tf::Tensor tensor;
  throw_if_error(tensor.BitcastFrom(context_.input(input_index),
                                    context_.expected_output_dtype(output_index),
                                    tensor_shape(shape)));
  context_.set_output(output_index, std::move(tensor));
}

void Call::output_integers(int index, const Dims& shape, const Dims& values) {
  const View view = output(index, shape);
  for (int i = 0; i < values.size(); ++i) {
    require(view.dtype != DType::kInt32 || values[i] <= INT32_MAX, values[i],
            " does not fit in int32");
    store_element(view.dtype, view.address(i), lane_of(view.dtype, values[i]));
  }
}

void Call::read_variable(int index, const std::function<void(const View&)>& use) {
  const tf::core::RefCountPtr<tf::Var> variable = find_variable(context_, index);
  const tf::tf_shared_lock lock(*variable->mu());
  require_value(*variable);
  use(view_of(*variable->tensor()));
}

void Call::update_variables(int count, const std::function<void(Views, Views)>& update) {
  SmallVector<tf::Var*, 4> given;
  // Locked in order of address, as TensorFlow's own kernels do.
  std::map<tf::Var*, tf::core::RefCountPtr<tf::Var>> variables;
  for (int i = 0; i < count; ++i) {
    tf::core::RefCountPtr<tf::Var> variable = find_variable(context_, i);
    given.push_back(variable.get());
    variables[given.back()] = std::move(variable);
  }
  std::list<tf::mutex_lock> locks;
  for (const auto& [variable, reference] : variables) locks.emplace_back(*variable->mu());

  SmallVector<View, 4> old;
  SmallVector<View, 4> fresh;
  std::map<tf::Var*, tf::Tensor> replacements;
  for (tf::Var* variable : given) {
    require_value(*variable);
    const tf::Tensor& value = *variable->tensor();
    old.push_back(view_of(value));
    if (!value.RefCountIsOne() && !replacements.contains(variable)) {
      throw_if_error(context_.allocate_temp(value.dtype(), value.shape(), &replacements[variable]));
    }
    fresh.push_back(replacements.contains(variable) ? view_of(replacements[variable]) : old.back());
  }
  update({old.begin(), old.end()}, {fresh.begin(), fresh.end()});
  for (auto& [variable, value] : replacements) *variable->tensor() = std::move(value);
}

void Call::update_variable(const std::function<void(const View&, const View&)>& update) {
  update_variables(1, [&](Views old, Views fresh) { update(old[0], fresh[0]); });
}

void Call::change_variable(const std::function<void(const View&)>& change) {
  update_variable([&](const View& old, const View& fresh) {
    if (fresh.base != old.base) backend_.copy(old, fresh);
    change(fresh);
  });
}

View Call::output_from(int index, int input_index) {
  const View start = input(input_index);
  View view = output(index, start.shape, {input_index});
  if (view.base != start.base) backend_.copy(start, view);
  return view;
}

}  // namespace samebits::plugin

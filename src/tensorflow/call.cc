#include "tensorflow/call.h"

#include "core/storage.h"
#include "tensorflow/bridge.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/resource_mgr.h"
#include "tensorflow/core/framework/resource_var.h"
#include "tensorflow/core/util/strided_slice_op.h"

namespace samebits::plugin {
namespace {

template <class Range>
Dims dims_of(const Range& values) {
  Dims dims;
  dims.append(values);
  return dims;
}

View view_of(const tf::Tensor& tensor) {
  return View::row_major(dtype_of(tensor.dtype()),
                         tensor.NumElements() == 0 ? nullptr : tensor.data(),
                         dims_of(tensor.shape().dim_sizes()));
}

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

std::string Attributes::node_name() const { return construction_.def().name(); }
bool Attributes::has(const char* name) const { return construction_.HasAttr(name); }
int64_t Attributes::integer(const char* name) const {
  return attribute<int64_t>(construction_, name);
}
float Attributes::real(const char* name) const { return attribute<float>(construction_, name); }
std::string Attributes::string(const char* name) const {
  return attribute<std::string>(construction_, name);
}
bool Attributes::flag(const char* name, bool fallback) const {
  return has(name) ? attribute<bool>(construction_, name) : fallback;
}

int Call::input_count() const { return context_.num_inputs(); }
int Call::output_count() const { return context_.num_outputs(); }
View Call::input(int index) const { return view_of(context_.input(index)); }
DType Call::output_type(int index) const { return dtype_of(context_.expected_output_dtype(index)); }

Dims Call::integers(int index) const {
  const View view = input(index);
  require(view.count() < (1 << 20), "input ", index, " has ", view.count(), " elements");
  Dims values;
  for (int64_t i = 0; i < view.count(); ++i) {
    values.push_back(integer_of(view.dtype, load_element(view.dtype, view.address(i))));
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

void Call::update_variable(int index, const std::function<void(const View&, const View&)>& update) {
  const tf::core::RefCountPtr<tf::Var> variable = find_variable(context_, index);
  const tf::mutex_lock lock(*variable->mu());
  require_value(*variable);
  tf::Tensor& value = *variable->tensor();
  if (value.RefCountIsOne()) {
    update(view_of(value), view_of(value));
    return;
  }
  tf::Tensor fresh;
  throw_if_error(context_.allocate_temp(value.dtype(), value.shape(), &fresh));
  update(view_of(value), view_of(fresh));
  value = std::move(fresh);
}

}  // namespace samebits::plugin

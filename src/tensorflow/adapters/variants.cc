// AddN and ZerosLike of TensorLists and optionals, which the gradients of loops and branches need.

#include "numerics/numerics.h"
#include "ops/elementwise.h"
#include "tensorflow/adapters/adapters.h"
#include "tensorflow/core/framework/op_kernel.h"
#include "tensorflow/core/framework/variant_op_registry.h"
#include "tensorflow/core/kernels/data/optional_ops_util.h"
#include "tensorflow/core/kernels/tensor_list.h"
#include "tensorflow/core/kernels/tensor_list_util.h"
#include "tensorflow/engine.h"
#include "tensorflow/state.h"
#include "tensorflow/tensor_call.h"
#include "tensorflow/tensor_view.h"

namespace samebits::plugin {
namespace {

using tf::TensorList;
using tf::data::OptionalVariant;

bool is_on_cpu(const TensorCall& call) {
  return call.context().device()->attributes().device_type() == tf::DEVICE_CPU;
}

// A variant stays on the host, wherever the tensors in it are.
tf::Tensor allocate_like(const TensorCall& call, const tf::Tensor& model) {
  tf::AllocatorAttributes attributes;
  attributes.set_on_host(model.dtype() == tf::DT_VARIANT ||
                         dynamic_cast<HostBackend*>(&call.backend()) != nullptr);
  tf::Tensor tensor;
  throw_if_error(call.context().allocate_temp(model.dtype(), model.shape(), &tensor, attributes));
  return tensor;
}

// An optional holds its int32 tensors on the host, as a function's arguments are held.
TensorCall call_for(const TensorCall& call, const tf::Variant& holder, const tf::Tensor& element) {
  const bool is_on_host =
      holder.get<OptionalVariant>() != nullptr && element.dtype() == tf::DT_INT32;
  return {call.context(), is_on_host ? plain_host() : call.backend(), call.op()};
}

template <class T>
const T& same_kind(const tf::Variant& variant) {
  require(variant.get<T>() != nullptr, "the inputs hold different kinds of value; one is ",
          variant.TypeName());
  return *variant.get<T>();
}

tf::Tensor sum_of(const TensorCall& call, const tf::Tensor& a, const tf::Tensor& b);
tf::Tensor zeros_like(const TensorCall& call, const tf::Tensor& model);

tf::Variant sum_of(const TensorCall& call, const tf::Variant& a, const tf::Variant& b) {
  const auto add = [&](tf::OpKernelContext*, const tf::Tensor& x, const tf::Tensor& y,
                       tf::Tensor* sum) {
    return guarded("", [&] { *sum = sum_of(call_for(call, a, x), x, y); });
  };
  if (const auto* list = a.get<TensorList>()) {
    TensorList sum;
    throw_if_error(
        tf::TensorListBinaryAdd(&call.context(), *list, same_kind<TensorList>(b), &sum, add));
    return sum;
  }
  if (const auto* optional = a.get<OptionalVariant>()) {
    OptionalVariant sum;
    throw_if_error(tf::data::OptionalBinaryAdd(&call.context(), *optional,
                                               same_kind<OptionalVariant>(b), &sum, add));
    return sum;
  }
  if (!is_on_cpu(call))
    fail(Code::kUnimplemented, "a ", a.TypeName(), " can only be added on the CPU");
  report_outside("AddN", a.TypeName());
  tf::Variant sum;
  throw_if_error(tf::BinaryOpVariants<Eigen::ThreadPoolDevice>(
      &call.context(), tf::ADD_VARIANT_BINARY_OP, a, b, &sum));
  return sum;
}

tf::Tensor sum_of(const TensorCall& call, const tf::Tensor& a, const tf::Tensor& b) {
  // An element of a list that was never set counts as zeros.
  if (a.dtype() == tf::DT_INVALID) return b;
  if (b.dtype() == tf::DT_INVALID) return a;
  require(a.dtype() == b.dtype() && a.shape() == b.shape(), "cannot add ",
          tf::DataTypeString(a.dtype()), a.shape().DebugString(), " and ",
          tf::DataTypeString(b.dtype()), b.shape().DebugString());
  tf::Tensor sum = allocate_like(call, a);
  if (a.dtype() == tf::DT_VARIANT) {
    for (int64_t i = 0; i < a.NumElements(); ++i) {
      sum.flat<tf::Variant>()(i) = sum_of(call, a.flat<tf::Variant>()(i), b.flat<tf::Variant>()(i));
    }
    return sum;
  }
  // A complex number is two reals.
  const auto reals = [](const tf::Tensor& tensor) {
    if (!tf::DataTypeIsComplex(tensor.dtype())) return view_of(tensor);
    return View::row_major(tensor.dtype() == tf::DT_COMPLEX64 ? DType::kFloat32 : DType::kFloat64,
                           tensor.data(), {2 * tensor.NumElements()});
  };
  const View output = reals(sum);
  if (call.backend().computes(output.dtype)) {
    ops::add_all(call.backend(), std::array{reals(a), reals(b)}, output);
    return sum;
  }
  report_fallback("AddN", "lists of float64");
  std::array<std::vector<double>, 2> terms = {std::vector<double>(output.count()),
                                              std::vector<double>(output.count())};
  const int64_t bytes = output.count() * size_of(output.dtype);
  call.backend().download(terms[0].data(), a.data(), bytes);
  call.backend().download(terms[1].data(), b.data(), bytes);
  for (int64_t i = 0; i < output.count(); ++i)
    terms[0][i] = numerics::add(terms[0][i], terms[1][i]);
  call.backend().upload(output.base, terms[0].data(), bytes);
  return sum;
}

tf::Variant zeros_like(const TensorCall& call, const tf::Variant& model) {
  const auto zeros = [&](tf::OpKernelContext*, const tf::Tensor& x, tf::Tensor* result) {
    return guarded("", [&] { *result = zeros_like(call_for(call, model, x), x); });
  };
  if (const auto* list = model.get<TensorList>()) {
    TensorList result;
    throw_if_error(tf::TensorListZerosLike(&call.context(), *list, &result, zeros));
    return result;
  }
  const auto* optional = model.get<OptionalVariant>();
  if (optional == nullptr)
    fail(Code::kUnimplemented, "zeros like a ", model.TypeName(), " can only be made on the CPU");
  OptionalVariant result;
  throw_if_error(tf::data::OptionalZerosLike(&call.context(), *optional, &result, zeros));
  return result;
}

tf::Tensor zeros_like(const TensorCall& call, const tf::Tensor& model) {
  if (model.dtype() == tf::DT_INVALID) return model;
  tf::Tensor zeros = allocate_like(call, model);
  if (model.dtype() != tf::DT_VARIANT) {
    require(tf::DataTypeCanUseMemcpy(model.dtype()), "a GPU cannot hold ",
            tf::DataTypeString(model.dtype()));
    ops::fill(call.backend(), bytes_at(zeros.data(), zeros.TotalBytes()), 0);
    return zeros;
  }
  for (int64_t i = 0; i < model.NumElements(); ++i) {
    zeros.flat<tf::Variant>()(i) = zeros_like(call, model.flat<tf::Variant>()(i));
  }
  return zeros;
}

}  // namespace

Kernel add_variants(const Attributes& /*attributes*/) {
  return [](Call& any) {
    const auto& call = dynamic_cast<const TensorCall&>(any);
    tf::Tensor sum = call.context().input(0);
    for (int i = 1; i < call.input_count(); ++i) sum = sum_of(call, sum, call.context().input(i));
    call.context().set_output(0, std::move(sum));
  };
}

Kernel zeros_like_variant(const Attributes& /*attributes*/) {
  return [](Call& any) {
    const auto& call = dynamic_cast<const TensorCall&>(any);
    call.context().set_output(0, zeros_like(call, call.context().input(0)));
  };
}

}  // namespace samebits::plugin

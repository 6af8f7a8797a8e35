#include "graph/recording.h"

#include <stdexcept>

#include "core/encoding.h"
#include "platform/environment.h"

namespace samebits::graph {
namespace {

// On a GPU, a step of up to this many elements takes about as long as its launch.
constexpr int64_t kMostSmallGpuElements = int64_t{1} << 20;

// Whether the error is the engine's own, rather than caused by the user's arguments or by a lack of
// memory.
bool is_internal(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const OpFailure& failure) {
    return is_internal(failure.cause);
  } catch (const Error& own) {
    return own.code() == Code::kInternal;
  } catch (const std::length_error&) {
    return false;  // A container was asked for too much memory.
  } catch (const std::logic_error&) {
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

Recording::Recording(const Region& region, const RegionInputs& inputs, TensorAllocator& allocator,
                     Backend& backend, Backend& host)
    : Evaluation(region, inputs, allocator),
      target_(backend),
      keeper_(keeper_of_constants(backend, host)),
      recorder_(keeper_, host),
      input_buffers_(inputs.tensors.size(), -1) {}

void Recording::record_ops() {
  size_t count = inputs_.tensors.size();
  for (const Op& op : region_.ops()) count += op.traits.output_types.size();
  values_.reserve(count);
  outputs_of_work_.reserve(region_.ops().size());
  take_inputs();
  for (int i = 0; i < std::ssize(region_.ops()); ++i) record(i);
}

fusion::Target Recording::fusion_target() const {
  fusion::Target target{target_.is_gpu(), target_.kernel_limits()};
  if (target.compiles) target.most_small_elements = kMostSmallGpuElements;
  return target;
}

View Recording::take_input(int index, const Tensor& tensor) {
  if (index < region_.host_inputs()) {
    View known = recorder_.temporary(tensor.dtype, tensor.shape);
    recorder_.upload(known.base, tensor.data, tensor.bytes());
    return known;
  }
  View given = recorder_.input(tensor.dtype, tensor.shape);
  input_buffers_[index] = fusion::buffer_of(given);
  return given;
}

View Recording::on_host(const View& value) {
  View view = value;
  view.base = recorder_.known_values(value);
  ensure(view.base != nullptr || view.count() == 0, "a fused op needs a value that is not known");
  return view;
}

// An op that repeats an earlier one on the same values shares that op's outputs. Adam, for one,
// computes the same step size again for each variable.
void Recording::record(int index) {
  const Op& op = region_.ops()[index];
  recorder_.start_op(index, op.must_fold);
  Encoder work;
  work.number(region_.first_with_same_key(index));
  bool uses_variable = false;
  for (const int number : op.inputs) {
    const View& view = values_[number];
    uses_variable = uses_variable || region_.variable_of(number) >= 0;
    work.number(fusion::buffer_of(view));
    work.number(view.dtype);
    work.dims(view.shape);
  }
  const size_t first = values_.size();
  const size_t earlier =
      uses_variable ? first
                    : outputs_of_work_.try_emplace(std::move(work.bytes), first).first->second;
  if (earlier == first) {
    for (View& output : call(op)) values_.push_back(std::move(output));
  } else {
    for (size_t i = 0; i < op.traits.output_types.size(); ++i)
      values_.push_back(values_[earlier + i]);
  }
  is_folded_.push_back(first < values_.size() && recorder_.known_values(values_[first]) != nullptr);
}

std::string signature_of(const Region& region, const RegionInputs& inputs) {
  Encoder signature;
  for (const RegionInputs::Variable& variable : inputs.variables)
    signature.number(variable.first_index);
  for (int i = 0; i < std::ssize(inputs.tensors); ++i) {
    const std::optional<Tensor>& tensor = inputs.tensors[i];
    signature.number(tensor ? static_cast<int>(tensor->dtype) : -1);
    if (!tensor) continue;
    signature.dims(tensor->shape);
    if (i < region.host_inputs() && tensor->data != nullptr)
      signature.bytes.append(static_cast<const char*>(tensor->data), tensor->bytes());
  }
  return std::move(signature.bytes);
}

void try_to_plan(const std::function<void()>& make) {
  // Tests set this to send whole models down the unfused path.
  if (!environment("_SAMEBITS_REFUSE_PLANS").empty()) return;
  try {
    make();
  } catch (const std::exception&) {
    if (!is_internal(std::current_exception())) throw;
  }
}

}  // namespace samebits::graph

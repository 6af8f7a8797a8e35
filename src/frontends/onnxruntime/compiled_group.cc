#include "frontends/onnxruntime/compiled_group.h"

#include <algorithm>
#include <map>

#include "frontends/onnxruntime/reading.h"

namespace samebits::onnx {
namespace {

using inference::Side;

// Weights may be copied into panels up to this many bytes, or up to this share of them all.
constexpr int64_t kFreePanelBytes = int64_t{48} << 20;
constexpr int64_t kPanelShare = 4;

// Null if the caller does not want that output.
void* output_memory(const Ort::KernelContext& context, size_t index, const Dims& shape) {
  Ort::UnownedValue value = context.GetOutput(index, shape.begin(), shape.size());
  return value == nullptr ? nullptr : value.GetTensorMutableRawData();
}

}  // namespace

CompiledGroup::CompiledGroup(Graph graph, Session& session, const inference::Devices& devices,
                             bool fuses, std::function<void(const Work&)> with_devices)
    : OrtNodeComputeInfo{}, with_devices_(std::move(with_devices)), outputs_(graph.outputs) {
  std::map<const void*, size_t> input_at;
  int64_t weight_bytes = 0;
  const std::vector<Node::Port> inputs = std::exchange(graph.inputs, {});
  for (size_t i = 0; i < inputs.size(); ++i) {
    const auto& constant = graph.values[inputs[i].value].constant;
    if (constant != nullptr && constant->on_host) {
      input_at[constant->on_host->data] = i;
      weight_bytes += constant->bytes();
    } else {
      graph.inputs.push_back(inputs[i]);
      changing_inputs_.push_back(i);
    }
  }
  const auto lender = [&](const std::shared_ptr<inference::Datum>& constant) {
    const auto found = input_at.find(constant->on_host ? constant->on_host->data : nullptr);
    if (found != input_at.end()) loans_.push_back({constant, found->second});
    return found != input_at.end();
  };
  int64_t panel_budget = std::max(kFreePanelBytes, weight_bytes / kPanelShare);
  runner_ = translate(std::move(graph), {session, devices, fuses, lender, panel_budget});

  ort_version_supported = ORT_API_VERSION;
  CreateState = [](OrtNodeComputeInfo*, OrtNodeComputeContext*, void** state) -> OrtStatus* {
    *state = nullptr;
    return nullptr;
  };
  ReleaseState = [](OrtNodeComputeInfo*, void*) {};
  Compute = [](OrtNodeComputeInfo* self, void*, OrtKernelContext* context) {
    return guarded([&] { static_cast<CompiledGroup*>(self)->run(Ort::KernelContext(context)); });
  };
}

void CompiledGroup::run(const Ort::KernelContext& context) {
  std::call_once(has_found_loans_, [&] {
    for (const auto& [constant, input] : loans_)
      constant->on_host =
          tensor_of(context.GetInput(input)).viewed_as(constant->dtype, constant->shape);
  });
  inference::Data inputs;
  for (const size_t input : changing_inputs_)
    inputs.push_back(inference::Datum::of(tensor_of(context.GetInput(input)), Side::kHost));
  const auto allocate = [&](int index, DType dtype, const Dims& shape) {
    const bool fits =
        outputs_[index].type == ElementType{dtype, static_cast<int>(8 * size_of(dtype))};
    void* data = fits ? output_memory(context, index, shape) : nullptr;
    return data == nullptr ? inference::host_tensor(dtype, shape)
                           : graph::Tensor{dtype, shape, data, nullptr};
  };
  with_devices_([&](const inference::Devices& devices) {
    const inference::Data results = runner_->run(inputs, devices, std::cref(allocate));
    for (size_t i = 0; i < results.size(); ++i) give_output(context, devices, i, *results[i]);
  });
}

void CompiledGroup::give_output(const Ort::KernelContext& context,
                                const inference::Devices& devices, size_t index,
                                inference::Datum& result) const {
  const ElementType type = outputs_[index].type;
  require(result.dtype == type.dtype, "an output is ", result.dtype, " and not ", type.dtype);
  void* data = output_memory(context, index, result.shape);
  if (data == nullptr || result.bytes() == 0) return;
  if (result.on_gpu && !result.on_host && !type.is_packed()) {
    devices.gpu->download(data, result.on_gpu->data, result.bytes());
    return;
  }
  const graph::Tensor& tensor = devices.fetch(result, Side::kHost);
  if (tensor.data != data) write_elements(tensor, type, data);
}

}  // namespace samebits::onnx

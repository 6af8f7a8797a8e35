// The rows for the ops of quantisation-aware training.

#include "frontends/tensorflow/kernels/rows/rows.h"

namespace samebits::tf_plugin::rows {
namespace {

template <auto kAdapter, Ranges kRanges>
OpRow fake(std::string_view name) {
  return only_in(DType::kFloat32, {name, with<kAdapter, kRanges>});
}

}  // namespace

Table quantisation() {
  using enum Ranges;
  return {
      fake<fake_quantise, kInAttributes>("FakeQuantWithMinMaxArgs"),
      fake<fake_quantise, kInScalars>("FakeQuantWithMinMaxVars"),
      fake<fake_quantise, kForEachChannel>("FakeQuantWithMinMaxVarsPerChannel"),
      fake<fake_quantise_gradient, kInAttributes>("FakeQuantWithMinMaxArgsGradient"),
      fake<fake_quantise_gradient, kInScalars>("FakeQuantWithMinMaxVarsGradient"),
      fake<fake_quantise_gradient, kForEachChannel>("FakeQuantWithMinMaxVarsPerChannelGradient"),
      {"QuantizeAndDequantizeV2", quantise_and_back, {{"T", kFloats}}},
      {"QuantizeAndDequantizeV3", quantise_and_back, {{"T", kFloats}}, {"num_bits"}},
      {"QuantizeAndDequantizeV4", quantise_and_back, {{"T", kFloats}}},
      {"QuantizeAndDequantizeV4Grad", quantise_and_back_gradient, {{"T", kFloats}}},
  };
}

}  // namespace samebits::tf_plugin::rows

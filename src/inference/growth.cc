#include "inference/growth.h"

#include <algorithm>

#include "core/encoding.h"
#include "core/storage.h"

namespace samebits::inference {

std::vector<Dims> extents_of(const Data& inputs) {
  std::vector<Dims> extents;
  extents.reserve(inputs.size());
  for (const auto& input : inputs) {
    const DType dtype = input->dtype;
    if (input->shape.empty() && input->on_host &&
        (dtype == DType::kInt32 || dtype == DType::kInt64)) {
      extents.push_back(
          {-1, integer_of(dtype, load_element(dtype, input->on_host->view().address()))});
    } else {
      extents.push_back(input->shape);
    }
  }
  return extents;
}

std::optional<Growth> growth_between(const std::vector<Dims>& before,
                                     const std::vector<Dims>& now) {
  if (before.size() != now.size() || before == now) return {};
  Growth growth(now.size());
  bool has_steady_input = false;
  for (size_t i = 0; i < now.size(); ++i) {
    if (!std::ranges::equal(before[i], now[i], std::less_equal())) return {};
    if (before[i] != now[i]) continue;
    growth[i] = now[i];
    has_steady_input = has_steady_input || (!now[i].empty() && now[i][0] >= 0);
  }
  return has_steady_input ? std::optional(growth) : std::nullopt;
}

bool fits(const Growth& growth, const std::vector<Dims>& shapes) {
  return std::ranges::equal(growth, shapes, [](const auto& steady, const Dims& shape) {
    return !steady || *steady == shape;
  });
}

size_t trace_of(const Node& node, const Data& inputs) {
  const bool reads_elements = node.op.traits.kind != graph::OpTraits::Kind::kReadsShape;
  Encoder trace;
  for (size_t i = 0; i < inputs.size(); ++i) {
    trace.dims(inputs[i]->shape);
    const std::optional<Tensor>& tensor = inputs[i]->on_host;
    const bool is_read = node.op.traits.is_host_input[i] || (node.op.must_fold && reads_elements);
    if (is_read && tensor && tensor->data != nullptr)
      trace.bytes.append(static_cast<const char*>(tensor->data), tensor->bytes());
  }
  return std::hash<std::string>()(trace.bytes);
}

}  // namespace samebits::inference

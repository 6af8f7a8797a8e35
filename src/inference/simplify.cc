// The work that is done once, when a model is opened.

#include <algorithm>
#include <cstring>

#include "inference/model.h"
#include "inference/single_op.h"

namespace samebits::inference {
namespace {

// A node is not folded if an output would be larger than this and than twice the inputs. So
// quantised weights stay small.
constexpr int64_t kFreelyFoldedBytes = int64_t{1} << 20;
// With a GPU, a constant of more bytes than this keeps no copy on the host.
constexpr int64_t kMostBytesOnBothSides = 8192;

// Drops the nodes that no output needs, and returns how often each value is still read.
std::vector<int> drop_unused_nodes(Model& model) {
  std::vector<int> reads(model.constants.size());
  for (const int value : model.outputs) ++reads[value];
  std::vector<Node> kept;
  for (auto node = model.nodes.rbegin(); node != model.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, [&](int value) { return reads[value] > 0; })) continue;
    for (const int value : node->op.inputs) ++reads[value];
    kept.push_back(std::move(*node));
  }
  model.nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  return reads;
}

// Makes the node's outputs constants, if it can, and says whether it did.
bool fold(const Node& node, Data& constants, const Devices& devices) {
  if (node.kind == Node::Kind::kRandom || node.kind == Node::Kind::kControl) return false;
  Data inputs;
  int64_t bytes = 0;
  for (const int value : node.op.inputs) {
    if (constants[value] == nullptr) return false;
    bytes += inputs.emplace_back(constants[value])->bytes();
  }
  const auto allocate = [&](int /*index*/, DType dtype, const Dims& shape) {
    require(element_count(shape) <= std::max(2 * bytes, kFreelyFoldedBytes) / size_of(dtype),
            "too large to keep");
    return host_tensor(dtype, shape);
  };
  try {
    const Data outputs = run_single_op(node, inputs, devices, Side::kHost, allocate);
    for (size_t i = 0; i < outputs.size(); ++i) constants[node.outputs[i]] = outputs[i];
    return true;
  } catch (const Error&) {
    // A node that is at fault raises its error when it is run. In a branch, that may be never.
    return false;
  }
}

void give_lasting_memory(const std::shared_ptr<Datum>& shared, const Devices& devices,
                         const Lender& lender) {
  Datum& constant = *shared;
  if (devices.gpu != nullptr && constant.bytes() > kMostBytesOnBothSides &&
      devices.gpu->computes(constant.dtype)) {
    devices.fetch(constant, Side::kGpu);
    constant.on_host.reset();
  }
  if (!constant.on_host || constant.on_host->owner != nullptr || constant.bytes() == 0) return;
  if (lender && lender(shared)) return;
  const Tensor own = host_tensor(constant.dtype, constant.shape);
  devices.cpu.copy(constant.on_host->view(), own.view());
  constant.on_host = own;
}

}  // namespace

void simplify(Model& model, const Devices& devices, const Lender& lender) {
  std::vector<int> reads = drop_unused_nodes(model);
  std::vector<Node> kept;
  for (Node& node : model.nodes) {
    if (!fold(node, model.constants, devices)) {
      kept.push_back(std::move(node));
      continue;
    }
    for (const int value : node.op.inputs) {
      if (--reads[value] == 0) model.constants[value] = nullptr;
    }
  }
  model.nodes = std::move(kept);
  for (size_t value = 0; value < reads.size(); ++value) {
    if (reads[value] == 0) model.constants[value] = nullptr;
    if (model.constants[value] != nullptr)
      give_lasting_memory(model.constants[value], devices, lender);
  }
}

}  // namespace samebits::inference

#include "backends/cpu/evaluator.h"

#include <algorithm>
#include <cstring>

#include "core/storage.h"

namespace samebits::cpu {
namespace {

template <class Integer>
void fill_indices(std::byte* lanes, int64_t start, const Block& block) {
  auto* out = reinterpret_cast<Integer*>(lanes);
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t i = 0; i < block.columns; ++i) {
      *out++ = static_cast<Integer>(start + row * block.row_stride + i * block.column_stride);
    }
  }
}

TileKernel kernel_for(const Kernels& kernels, const Node& node, DType operand_type) {
  switch (node.kind) {
    case NodeKind::kCall:
      return kernels.call(node.function, operand_type);
    case NodeKind::kConvert:
      return kernels.convert(operand_type, node.type);
    case NodeKind::kSelect:
      return kernels.select(node.type);
    default:
      return nullptr;
  }
}

}  // namespace

int64_t cost_of(const Expression& expression) {
  int64_t cost = 1;
  for (const Node& node : expression.nodes()) {
    if (node.kind == NodeKind::kCall) {
      cost += node.function >= Function::kExp ? 6 : 1;
    }
  }
  return cost;
}

Evaluator::Evaluator(const Kernels& kernels, const Expression& expression, const Layout& layout)
    : kernels_(kernels), expression_(expression), layout_(layout) {
  const auto& nodes = expression.nodes();
  steps_.resize(nodes.size(), {});
  choose_modes();
  more_registers_.resize(std::max(0, assign_registers() - kInlineRegisters));

  const int64_t tile = std::min(kTile, element_count(layout.shape));
  for (int i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    Step& step = steps_[i];
    step.kernel = kernel_for(kernels, node, nodes[node.operands[0]].type);
    if (step.mode == Mode::kInPlace) continue;
    step.lanes = step.slot < kInlineRegisters ? registers_[step.slot].bytes
                                              : more_registers_[step.slot - kInlineRegisters].bytes;
    if (step.mode != Mode::kFixed) continue;
    Lane value = node.payload;
    if (node.kind == NodeKind::kLoad) {
      const View& view = expression.views()[node.view()];
      value = load_element(view.dtype, view.address());
    }
    kernels.storage(carrier_type(lane_size(node.type)))
        .load(step.lanes, reinterpret_cast<const std::byte*>(&value), {1, tile, 0, 0});
  }
}

bool Evaluator::holds_lanes(int view) const {
  const DType dtype = expression_.views()[view].dtype;
  return size_of(dtype) == lane_size(dtype) && layout_.is_contiguous(view);
}

void Evaluator::choose_modes() {
  const auto& nodes = expression_.nodes();
  const auto& stores = expression_.stores();
  for (int i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    ensure(node.kind != NodeKind::kResult, "only an output expression has a result");
    if (node.kind == NodeKind::kConstant || node.kind == NodeKind::kParameter ||
        (node.kind == NodeKind::kLoad && layout_.is_uniform(node.view()))) {
      steps_[i].mode = Mode::kFixed;
    } else if (node.kind == NodeKind::kLoad && holds_lanes(node.view())) {
      // A load that is stored as it is must be copied, since another store may overwrite it.
      const auto stores_it = [&](const Store& store) { return store.node == i; };
      if (std::none_of(stores.begin(), stores.end(), stores_it)) {
        steps_[i] = {Mode::kInPlace, node.view()};
      }
    }
  }
  // The last node runs after every other use of the inputs, so it may write straight to memory.
  const int last = nodes.size() - 1;
  if (stores.size() == 1 && stores[0].node == last && holds_lanes(stores[0].view) &&
      (nodes[last].kind == NodeKind::kCall || nodes[last].kind == NodeKind::kSelect)) {
    steps_[last] = {Mode::kInPlace, stores[0].view};
  }
}

int Evaluator::assign_registers() {
  const auto& nodes = expression_.nodes();
  SmallVector<int, 16> last_use(nodes.size(), -1);
  for (int i = 0; i < nodes.size(); ++i) {
    for (int j = 0; j < nodes[i].arity; ++j) last_use[nodes[i].operands[j]] = i;
  }
  for (const Store& store : expression_.stores()) last_use[store.node] = nodes.size();
  if (expression_.yielded() >= 0) last_use[expression_.yielded()] = nodes.size();

  int count = 0;
  SmallVector<int, 16> idle;
  for (int i = 0; i < nodes.size(); ++i) {
    Step& step = steps_[i];
    if (step.mode == Mode::kRegister && !idle.empty()) {
      step.slot = idle.back();
      idle.pop_back();
    } else if (step.mode != Mode::kInPlace) {
      step.slot = count++;
    }
    for (int j = 0; j < nodes[i].arity; ++j) {
      const int operand = nodes[i].operands[j];
      if (last_use[operand] == i && steps_[operand].mode == Mode::kRegister) {
        idle.push_back(steps_[operand].slot);
        last_use[operand] = -1;
      }
    }
  }
  return count;
}

void Evaluator::read(const Node& node, std::byte* lanes, int64_t first, int64_t count) const {
  const View& view = expression_.views()[node.view()];
  const auto load = kernels_.storage(view.dtype).load;
  for_each_block(layout_.shape, layout_.strides[node.view()], first, count,
                 [&](int64_t offset, const Block& block, int64_t done) {
                   std::byte* to = lanes + done * lane_size(node.type);
                   if (node.kind == NodeKind::kLoad) {
                     load(to, view.address(offset), block);
                   } else if (node.type == DType::kInt32) {
                     fill_indices<int32_t>(to, view.offset + offset, block);
                   } else {
                     fill_indices<int64_t>(to, view.offset + offset, block);
                   }
                 });
}

void Evaluator::check(const Node& node, int64_t count) const {
  const auto* valid = reinterpret_cast<const int32_t*>(steps_[node.operands[0]].lanes);
  const int64_t bad = std::find(valid, valid + count, 0) - valid;
  if (bad == count) return;
  const auto integer = [&](int operand) {
    const DType type = expression_.nodes()[node.operands[operand]].type;
    const std::byte* lane = steps_[node.operands[operand]].lanes + bad * lane_size(type);
    return integer_of(type, load_element(carrier_type(lane_size(type)), lane));
  };
  throw Error(Code::kInvalidArgument, expression_.fault_message()(integer(2), integer(1)));
}

void Evaluator::write(const Store& store, int64_t first, int64_t count) const {
  const View& view = expression_.views()[store.view];
  const auto store_block = kernels_.storage(view.dtype).store;
  for_each_block(layout_.shape, layout_.strides[store.view], first, count,
                 [&](int64_t offset, const Block& block, int64_t done) {
                   const std::byte* lanes = steps_[store.node].lanes + done * lane_size(view.dtype);
                   store_block(view.address(offset), lanes, block);
                 });
}

const void* Evaluator::run(int64_t first, int64_t count) {
  const auto& nodes = expression_.nodes();
  for (int i = 0; i < nodes.size(); ++i) {
    const Node& node = nodes[i];
    Step& step = steps_[i];
    if (step.mode == Mode::kInPlace) step.lanes = expression_.views()[step.view].address(first);
    const auto operand = [&](int j) { return steps_[node.operands[j]].lanes; };
    if (step.kernel != nullptr) {
      step.kernel(step.lanes, operand(0), operand(1), operand(2), count);
    } else if (node.kind == NodeKind::kLookup) {
      const View& table = expression_.views()[node.view()];
      kernels_.storage(table.dtype).lookup(step.lanes, table.address(), operand(0), count);
    } else if (node.arity > 0) {
      // A check and a bitcast pass one operand's bits on.
      const bool checks = node.kind == NodeKind::kCheck;
      if (checks) check(node, count);
      std::memcpy(step.lanes, operand(checks ? 1 : 0), count * lane_size(node.type));
    } else if (step.mode == Mode::kRegister) {
      read(node, step.lanes, first, count);
    }
  }
  for (const Store& store : expression_.stores()) {
    if (steps_[store.node].mode != Mode::kInPlace) write(store, first, count);
  }
  return expression_.yielded() < 0 ? nullptr : steps_[expression_.yielded()].lanes;
}

}  // namespace samebits::cpu

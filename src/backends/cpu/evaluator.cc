#include "backends/cpu/evaluator.h"

#include <algorithm>
#include <cstring>

#include "core/storage.h"

namespace samebits::cpu {
namespace {

// From this length on, rows are worth a tile each, in which strided views need no copy.
constexpr int64_t kLongRow = 192;

// Calls visit(offset, block, done) on the pieces of `count` positions from `at` on. `done` counts
// the positions before the piece.
template <class Visit>
void for_each_block(const Dims& shape, const Dims& strides, Dims at, int64_t count,
                    const Visit& visit) {
  const int last = shape.size() - 1;
  for (int64_t done = 0; done < count;) {
    Block block{1, std::min(shape[last] - at[last], count - done), 0, strides[last]};
    int axis = last;
    if (last > 0 && block.columns == shape[last]) {
      axis = last - 1;
      block.rows = shape[axis] - at[axis];
      if (block.rows * block.columns > count - done) block.rows = (count - done) / block.columns;
      block.row_stride = strides[axis];
    }
    visit(offset_at(strides, at), block, done);
    done += block.rows * block.columns;
    at[axis] += axis == last ? block.columns : block.rows;
    for (; axis > 0 && at[axis] == shape[axis]; --axis) {
      at[axis] = 0;
      ++at[axis - 1];
    }
  }
}

template <class Integer>
void fill_indices(std::byte* lanes, int64_t start, const Block& block) {
  auto* out = reinterpret_cast<Integer*>(lanes);
  for (int64_t row = 0; row < block.rows; ++row, out += block.columns) {
    const int64_t first = start + row * block.row_stride;
    if (block.column_stride == 0) {
      std::fill_n(out, block.columns, static_cast<Integer>(first));
      continue;
    }
    for (int64_t i = 0; i < block.columns; ++i) {
      out[i] = static_cast<Integer>(first + i * block.column_stride);
    }
  }
}

void repeat(const Kernels& kernels, void* lanes, DType type, const void* lane, int64_t count) {
  kernels.storage(carrier_type(lane_size(type)))
      .load(lanes, static_cast<const std::byte*>(lane), {1, count, 0, 0});
}

// Whether the node gives the same for every NaN among its operands.
bool hides_nan(const Node& node) {
  if (node.kind != NodeKind::kCall) return false;
  using enum Function;
  const Function function = node.function;
  return function != kNegate && function != kAbsolute && function != kRemainder &&
         (function <= kSquareRoot || function == kExp || function == kTanh || function == kSigmoid);
}

}  // namespace

int64_t cost_of(const Expression& expression) {
  int64_t cost = 1 + expression.views().size();
  for (const Node& node : expression.nodes()) {
    if (node.kind != NodeKind::kCall) continue;
    const bool divides =
        node.function == Function::kDivide || node.function == Function::kSquareRoot;
    cost += node.function >= Function::kExp ? 10 : (divides ? 4 : 1);
  }
  return cost;
}

Evaluator::Evaluator(const Kernels& kernels, const Expression& expression, const Layout& layout,
                     bool any_nan)
    : kernels_(kernels), expression_(expression), layout_(layout) {
  for (int view = 0; view < expression.views().size(); ++view) {
    if (layout.is_contiguous(view)) {
      access_.push_back(Access::kDense);
    } else if (layout.is_uniform(view)) {
      access_.push_back(Access::kUniform);
    } else {
      const bool repeats = layout.is_uniform(view, 0, layout.rank() - 1);
      access_.push_back(repeats ? Access::kPeriodic : Access::kStrided);
      needs_coordinates_ = true;
    }
  }
  find_uses(any_nan);
  plan_stores();
  assign_registers();
}

void Evaluator::find_uses(bool any_nan) {
  const auto& nodes = expression_.nodes();
  const int end = nodes.size();
  steps_.resize(end, {});
  for (int i = 0; i < end; ++i) {
    const Node& node = nodes[i];
    Step& step = steps_[i];
    step.origin = i;
    if (node.kind == NodeKind::kBitcast) step.origin = steps_[node.operands[0]].origin;
    if (node.kind == NodeKind::kCheck) step.origin = steps_[node.operands[1]].origin;
    if (node.kind == NodeKind::kResult) result_bytes_ = lane_size(node.type);
    if (node.kind == NodeKind::kLoad || node.kind == NodeKind::kIndex) {
      step.is_uniform = access_[node.view()] == Access::kUniform;
    } else if (node.kind != NodeKind::kResult && node.kind != NodeKind::kCheck) {
      step.is_uniform = std::all_of(node.operands.begin(), node.operands.begin() + node.arity,
                                    [&](int j) { return steps_[steps_[j].origin].is_uniform; });
    }
  }
  const auto use = [&](int node, int user, bool shows_nan) {
    Step& step = steps_[steps_[node].origin];
    step.last_use = std::max(step.last_use, user);
    step.shows_nan = step.shows_nan || shows_nan;
  };
  for (const Store& store : expression_.stores()) use(store.node, end, true);
  if (expression_.yielded() >= 0) use(expression_.yielded(), end, !any_nan);
  for (int i = end - 1; i >= 0; --i) {
    const Node& node = nodes[i];
    Step& step = steps_[i];
    if (node.kind == NodeKind::kCheck) step.last_use = i;
    if (step.last_use < 0) continue;
    for (int j = 0; j < node.arity; ++j) use(node.operands[j], i, !hides_nan(node));
    const DType operand_type = nodes[node.operands[0]].type;
    if (node.kind == NodeKind::kCall) {
      step.kernel = kernels_.call(node.function, operand_type, !step.shows_nan);
    } else if (node.kind == NodeKind::kConvert) {
      step.kernel = kernels_.convert(operand_type, node.type);
    } else if (node.kind == NodeKind::kSelect) {
      step.kernel = kernels_.select(node.type);
    }
  }
}

// Stores must seem to follow all loads, and a load may be of the memory that a store writes.
void Evaluator::plan_stores() {
  const auto& nodes = expression_.nodes();
  const auto& views = expression_.views();
  SmallVector<int, 16> loads;
  for (int i = 0; i < nodes.size(); ++i) {
    if (nodes[i].kind != NodeKind::kLoad) continue;
    steps_[i].borrows = true;
    loads.push_back(i);
  }
  for (const Store& store : expression_.stores()) {
    const int origin = steps_[store.node].origin;
    const std::byte* address = views[store.view].address();
    bool may_go_early = steps_[origin].kernel != nullptr && !steps_[origin].is_uniform;
    for (const int load : loads) {
      if (views[nodes[load].view()].address() != address) continue;
      if (steps_[load].last_use == nodes.size()) steps_[load].borrows = false;
      if (steps_[load].last_use > origin) may_go_early = false;
    }
    if (may_go_early && steps_[origin].store < 0) steps_[origin].store = store.view;
  }
}

void Evaluator::assign_registers() {
  const auto& nodes = expression_.nodes();
  const int tile = static_cast<int>(round_up(std::min(kTile, element_count(layout_.shape)), kStep));
  int bytes = tile * static_cast<int>(sizeof(Lane));
  std::array<SmallVector<int, 16>, 2> idle;  // Of narrow and of wide lanes.
  // These registers outlast a tile, or may be read again for each kStep lanes of one.
  const auto is_kept = [&](int i) {
    const Node& node = nodes[i];
    if (node.kind != NodeKind::kLoad && node.kind != NodeKind::kIndex) return steps_[i].is_uniform;
    return access_[node.view()] == Access::kPeriodic || layout_.strides[node.view()].back() == 0;
  };
  for (int i = 0; i < nodes.size(); ++i) {
    Step& step = steps_[i];
    if (step.last_use < 0) continue;
    if (!step.is_uniform) varying_.push_back(i);
    // A kernel may write over an operand of its own size, which keeps fewer registers in L1.
    for (int j = 0; j < nodes[i].arity; ++j) {
      const int operand = steps_[nodes[i].operands[j]].origin;
      auto& free = idle[lane_size(nodes[operand].type) / 8];
      if (steps_[operand].last_use == i && !is_kept(operand) &&
          !free.contains(steps_[operand].offset)) {
        free.push_back(steps_[operand].offset);
      }
    }
    if (step.origin != i) continue;
    const int size = static_cast<int>(lane_size(nodes[i].type));
    auto& free = idle[size / 8];
    if (is_kept(i) || free.empty()) {
      step.offset = bytes;
      bytes += size * (step.is_uniform ? static_cast<int>(kStep) : tile);
    } else {
      step.offset = free.back();
      free.pop_back();
    }
  }
  if (bytes > static_cast<int>(sizeof lines_)) more_lines_.resize(divide_up(bytes, sizeof(Line)));
  registers_ = (more_lines_.empty() ? lines_ : more_lines_.data())->bytes;
}

std::byte* Evaluator::lanes_in(int index, const Position& position) const {
  const View& view = expression_.views()[index];
  if (size_of(view.dtype) != lane_size(view.dtype)) return nullptr;
  if (access_[index] == Access::kDense) return view.address(position.first);
  const Dims& strides = layout_.strides[index];
  return position.is_one_row && strides.back() == 1 ? view.address(offset_at(strides, position.at))
                                                    : nullptr;
}

void Evaluator::read(const Node& node, Step& step, const Position& position) {
  if (step.borrows) {
    if (const std::byte* lanes = lanes_in(node.view(), position)) {
      step.value = {lanes};
      return;
    }
  }
  const View& view = expression_.views()[node.view()];
  std::byte* lanes = registers_ + step.offset;
  const auto read_block = [&](int64_t offset, const Block& block, int64_t done) {
    std::byte* to = lanes + done * lane_size(node.type);
    if (node.kind == NodeKind::kLoad) {
      kernels_.storage(view.dtype).load(to, view.address(offset), block);
    } else if (node.type == DType::kInt32) {
      fill_indices<int32_t>(to, view.offset + offset, block);
    } else {
      fill_indices<int64_t>(to, view.offset + offset, block);
    }
  };
  const Access access = access_[node.view()];
  const Dims& strides = layout_.strides[node.view()];
  step.value = {lanes};
  if (access == Access::kDense) {
    read_block(position.first, {1, position.count, 0, 1}, 0);
  } else if (access == Access::kUniform || (position.is_one_row && strides.back() == 0)) {
    read_block(offset_at(strides, position.at), {1, kStep, 0, 0}, 0);
    step.value.advance = 0;
  } else if (step.held_phase != position.at.back() || step.held_count < position.count) {
    for_each_block(layout_.shape, strides, position.at, position.count, read_block);
    if (access == Access::kPeriodic) {
      step.held_phase = position.at.back();
      step.held_count = position.count;
    }
  }
}

const std::byte* Evaluator::spread(int node, int64_t count) {
  const Source& value = value_of(node);
  if (value.advance != 0 || count <= kStep) return static_cast<const std::byte*>(value.lanes);
  repeat(kernels_, registers_, expression_.nodes()[node].type, value.lanes, count);
  return registers_;
}

void Evaluator::check(const Node& node, int64_t count) const {
  const Source& valid = value_of(node.operands[0]);
  const auto* flags = static_cast<const int32_t*>(valid.lanes);
  if (valid.advance == 0) count = 1;
  const int64_t bad = std::find(flags, flags + count, 0) - flags;
  if (bad == count) return;
  const auto integer = [&](int operand) {
    const DType type = expression_.nodes()[node.operands[operand]].type;
    const Source& value = value_of(node.operands[operand]);
    const auto* lanes = static_cast<const std::byte*>(value.lanes);
    return integer_of(type, load_element(carrier_type(lane_size(type)),
                                         lanes + bad * value.advance * lane_size(type)));
  };
  throw Error(Code::kInvalidArgument, expression_.fault_message()(integer(2), integer(1)));
}

void Evaluator::write(const Store& store, const Position& position) {
  const View& view = expression_.views()[store.view];
  const std::byte* lanes = spread(store.node, position.count);
  if (lanes == lanes_in(store.view, position)) return;
  const auto write_block = [&](int64_t offset, const Block& block, int64_t done) {
    kernels_.storage(view.dtype)
        .store(view.address(offset), lanes + done * lane_size(view.dtype), block);
  };
  if (access_[store.view] == Access::kDense) {
    write_block(position.first, {1, position.count, 0, 1}, 0);
  } else if (access_[store.view] == Access::kUniform) {
    write_block(0, {1, position.count, 0, 0}, 0);
  } else {
    for_each_block(layout_.shape, layout_.strides[store.view], position.at, position.count,
                   write_block);
  }
}

void Evaluator::compute(int index, const Position& position, const void* results) {
  const Node& node = expression_.nodes()[index];
  Step& step = steps_[index];
  std::byte* lanes = registers_ + step.offset;
  if (step.kernel != nullptr) {
    if (std::byte* memory = step.store < 0 ? nullptr : lanes_in(step.store, position))
      lanes = memory;
    const std::array operands = {value_of(node.operands[0]), value_of(node.operands[1]),
                                 value_of(node.operands[2])};
    step.kernel(lanes, operands.data(), position.count);
    step.value = {lanes};
  } else if (node.kind == NodeKind::kLoad || node.kind == NodeKind::kIndex) {
    read(node, step, position);
  } else if (node.kind == NodeKind::kResult) {
    ensure(results != nullptr, "only an output expression has a result");
    step.value = {results};
  } else if (node.kind == NodeKind::kCheck) {
    check(node, position.count);
  } else if (node.kind == NodeKind::kLookup) {
    const View& table = expression_.views()[node.view()];
    kernels_.storage(table.dtype)
        .lookup(lanes, table.address(), spread(node.operands[0], position.count), position.count);
    step.value = {lanes};
  } else {
    repeat(kernels_, lanes, node.type, &node.payload, kStep);
    step.value = {lanes};
  }
}

const void* Evaluator::run(int64_t first, int64_t count, const void* results) {
  if (!has_started_) {
    // Not sooner, since padding must never be read.
    has_started_ = true;
    const Position anywhere{0, kStep, {}, false};
    for (int i = 0; i < steps_.size(); ++i) {
      if (steps_[i].last_use < 0 || !steps_[i].is_uniform) continue;
      compute(i, anywhere, nullptr);
      steps_[i].value.advance = 0;
    }
  }
  Position position{first, count, {}, false};
  if (needs_coordinates_) {
    position.at = coordinates_of(first, layout_.shape);
    position.is_one_row = position.at.back() + count <= layout_.shape.back();
  }
  for (const int index : varying_) compute(index, position, results);
  for (const Store& store : expression_.stores()) write(store, position);
  return expression_.yielded() < 0 ? nullptr : spread(expression_.yielded(), count);
}

int64_t Evaluator::next_tile(int64_t first, int64_t count) const {
  if (!needs_coordinates_) return std::min(count, kTile);
  const int64_t row = layout_.shape.back();
  const int64_t phase = first % row;
  return std::min({count, kTile, (row < kLongRow ? kTile / row * row : row) - phase});
}

void Evaluator::run_all(int64_t first, int64_t count, const void* results) {
  for (int64_t done = 0, tile = 0; done < count; done += tile) {
    tile = next_tile(first + done, count - done);
    run(first + done, tile,
        results == nullptr ? nullptr
                           : static_cast<const std::byte*>(results) + done * result_bytes_);
  }
}

}  // namespace samebits::cpu

#include "backends/cpu/evaluator.h"

#include <algorithm>
#include <numeric>

#include "core/storage.h"

namespace samebits::cpu {
namespace {

// Rows of at least this length get tiles of their own. Within one row, a view that is contiguous
// along the row can be read without a copy.
constexpr int64_t kLongRow = 192;

void repeat(const Kernels& kernels, void* values, DType type, const void* value, int64_t count) {
  kernels.storage(carrier_type(compute_size(type))).load(values, value, count, 0);
}

// Whether any of the first `count` booleans is `wanted`.
bool has_flag(const Kernels& kernels, const Source& flags, int64_t count, bool wanted) {
  const auto* values = static_cast<const int32_t*>(flags.values);
  int32_t extreme = values[0];
  if ((extreme != 0) != wanted && flags.advance != 0) {
    kernels.reduce(wanted ? Function::kMaximum : Function::kMinimum, DType::kInt32)
        .reduce_rows(&extreme, values, 1, count, extreme);
  }
  return (extreme != 0) == wanted;
}

// Moves the coordinates `at` on by `steps` along loop `axis`, carrying into the outer loops. The
// steps must not pass the end of that loop.
void advance(Dims& at, const Dims& shape, int axis, int64_t steps) {
  at[axis] += steps;
  for (; axis > 0 && at[axis] == shape[axis]; --axis) {
    at[axis] = 0;
    ++at[axis - 1];
  }
}

// Whether the node hands on the bits of an operand, or all but its sign.
bool passes_bits(const Node& node) {
  if (node.kind != NodeKind::kCall) return node.kind == NodeKind::kSelect;
  return node.function == Function::kNegate || node.function == Function::kAbsolute;
}

// Whether the node reads a float by the scalar rules, to which all NaNs are alike and a subnormal
// is a zero.
bool is_arithmetic(const Node& node) {
  if (node.kind != NodeKind::kCall) return node.kind == NodeKind::kConvert;
  return !passes_bits(node) && info(node.function).domain != Domain::kFloat32;
}

}  // namespace

int64_t cost_of(const Expression& expression) {
  int64_t cost = 1 + expression.views().size();
  for (const Node& node : expression.nodes()) cost += cost_of(node);
  return cost;
}

Tiling::Tiling(const Layout& layout) : loop(layout.rank() - 1), unit(1) {
  if (layout.shape[loop] >= kLongRow) return;
  for (; loop > 0 && unit * layout.shape[loop] <= kTile; --loop) unit *= layout.shape[loop];
}

Evaluator::Evaluator(const Kernels& kernels, const Expression& expression, const Layout& layout,
                     bool for_arithmetic)
    : kernels_(kernels), expression_(expression), layout_(layout), tiling_(layout) {
  for (int i = 0; i < expression.views().size(); ++i) {
    const View& view = expression.views()[i];
    Access access = Access::kDense;
    if (!layout.is_contiguous(i)) {
      const bool repeats = layout.is_uniform(i, 0, tiling_.loop + 1);
      access = layout.is_uniform(i) ? Access::kUniform
                                    : (repeats ? Access::kPeriodic : Access::kStrided);
    }
    needs_coordinates_ = needs_coordinates_ || access >= Access::kPeriodic;
    memories_.push_back({access, size_of(view.dtype) == compute_size(view.dtype),
                         static_cast<int>(size_of(view.dtype)),
                         view.base == nullptr ? nullptr : view.address(), layout.strides[i].begin(),
                         kernels.storage(view.dtype),
                         layout.is_contiguous(i, tiling_.loop, layout.rank()),
                         layout.is_uniform(i, tiling_.loop, layout.rank())});
  }
  for (const Memory& memory : memories_) {
    if (memory.access == Access::kDense && memory.element_bytes == 4 && memory.address != nullptr &&
        !streams_.contains(memory.address))
      streams_.push_back(memory.address);
  }
  find_uses(for_arithmetic);
  if (needs_coordinates_) find_pairs();
  plan_stores();
  assign_registers();
}

// Finds which nodes are needed, which are the same at every position, and where each is last used.
void Evaluator::find_uses(bool for_arithmetic) {
  const auto& nodes = expression_.nodes();
  const int end = nodes.size();
  states_.resize(end, {});
  for (int i = 0; i < end; ++i) {
    const Node& node = nodes[i];
    NodeState& state = states_[i];
    state.origin = i;
    state.arity = node.arity;
    state.operands = node.operands;
    for (int j = 0; j < node.arity; ++j) ++states_[node.operands[j]].reads;
    const bool widens_boolean = node.kind == NodeKind::kConvert && node.type == DType::kInt32 &&
                                nodes[node.operands[0]].type == DType::kBool;
    if (node.kind == NodeKind::kBitcast || widens_boolean)
      state.origin = states_[node.operands[0]].origin;
    if (node.kind == NodeKind::kCheck) state.origin = states_[node.operands[1]].origin;
    if (node.kind == NodeKind::kResult) result_bytes_ = compute_size(node.type);
    if (node.kind == NodeKind::kLoad || node.kind == NodeKind::kIndex) {
      state.is_uniform = memories_[node.view()].access == Access::kUniform;
      state.is_uniform_in_row = layout_.strides[node.view()].back() == 0;
    } else if (node.kind != NodeKind::kResult && node.kind != NodeKind::kCheck) {
      state.is_uniform = state.is_uniform_in_row = true;
      for (int j = 0; j < node.arity; ++j) {
        const NodeState& operand = states_[states_[node.operands[j]].origin];
        state.is_uniform = state.is_uniform && operand.is_uniform;
        state.is_uniform_in_row = state.is_uniform_in_row && operand.is_uniform_in_row;
      }
    }
  }
  const auto use = [&](int node, int user, bool shows_bits) {
    NodeState& state = states_[states_[node].origin];
    state.last_use = std::max(state.last_use, user);
    // A reader that comes through a bitcast sees a float's bits, whatever it does with them.
    state.shows_bits = state.shows_bits || shows_bits || states_[node].origin != node;
  };
  const auto keep = [&](int node, bool shows_bits) {
    ++states_[node].reads;
    use(node, end, shows_bits);
  };
  for (const Store& store : expression_.stores()) keep(store.node, true);
  if (expression_.yielded() >= 0) keep(expression_.yielded(), !for_arithmetic);
  for (int i = end - 1; i >= 0; --i) {
    const Node& node = nodes[i];
    NodeState& state = states_[i];
    if (node.kind == NodeKind::kCheck) state.last_use = i;
    if (state.last_use < 0) continue;
    choose_kernel(i);
    const bool shows_bits = passes_bits(node) ? state.shows_bits : !is_arithmetic(node);
    for (int j = 0; j < state.arity; ++j) use(state.operands[j], i, shows_bits);
  }
}

// Chooses the tile kernel of a node. For a simple float32 function, the kernel may also compute the
// function of one operand, if nothing else reads that operand.
void Evaluator::choose_kernel(int index) {
  const auto& nodes = expression_.nodes();
  const Node& node = nodes[index];
  NodeState& state = states_[index];
  const DType operand_type = nodes[node.operands[0]].type;
  if (node.kind == NodeKind::kConvert) state.kernel = kernels_.convert(operand_type, node.type);
  if (node.kind == NodeKind::kSelect) state.kernel = kernels_.select(node.type);
  if (node.kind != NodeKind::kCall) return;
  for (int j = 0; node.type == DType::kFloat32 && node.arity == 2 && j < 2; ++j) {
    const Node& inner = nodes[node.operands[j]];
    const NodeState& earlier = states_[node.operands[j]];
    if (inner.kind != NodeKind::kCall || earlier.reads > 1 || earlier.is_uniform_in_row) continue;
    state.kernel = kernels_.call_pair(inner.function, node.function, j == 1, !state.shows_bits);
    if (state.kernel == nullptr) continue;
    state.arity = 3;
    state.operands = {inner.operands[0], inner.operands[1], node.operands[1 - j]};
    return;
  }
  state.kernel = kernels_.call(node.function, operand_type, !state.shows_bits);
}

// Whether the elements of two views alternate in memory, as the parts of complex numbers do.
bool Evaluator::lie_in_turn(int first_view, int second_view) const {
  const Memory& first = memories_[first_view];
  const Memory& second = memories_[second_view];
  return first.strides[layout_.rank() - 1] == 2 && first.storage.store_pairs != nullptr &&
         second.storage.store_pairs == first.storage.store_pairs &&
         second.address == first.address + first.element_bytes &&
         layout_.strides[first_view] == layout_.strides[second_view];
}

void Evaluator::find_pairs() {
  const auto is_free_load = [&](int i) {
    const Node& node = expression_.nodes()[i];
    return node.kind == NodeKind::kLoad && states_[i].last_use >= 0 &&
           states_[i].place_in_pair == 0 && memories_[node.view()].access == Access::kStrided;
  };
  for (int i = 1; i < states_.size(); ++i) {
    if (is_free_load(i - 1) && is_free_load(i) &&
        lie_in_turn(expression_.nodes()[i - 1].view(), expression_.nodes()[i].view())) {
      states_[i - 1].place_in_pair = 1;
      states_[i].place_in_pair = 2;
    }
  }
}

// Decides which loads may be read in place, and which results may be computed straight into the
// stored view. Stores must appear to follow all the loads, and a load may be of the very memory
// that a store writes.
void Evaluator::plan_stores() {
  const auto& nodes = expression_.nodes();
  SmallVector<int, 16> loads;
  for (int i = 0; i < nodes.size(); ++i) {
    if (nodes[i].kind != NodeKind::kLoad) continue;
    states_[i].borrows = true;
    loads.push_back(i);
  }
  for (const Store& store : expression_.stores()) {
    const int origin = states_[store.node].origin;
    const std::byte* address = memories_[store.view].address;
    const Node& node = nodes[origin];
    const bool widens = node.kind == NodeKind::kLoad &&
                        !memories_[node.view()].holds_compute_type &&
                        memories_[node.view()].access != Access::kPeriodic;
    bool may_go_early =
        (states_[origin].kernel != nullptr || widens) && !states_[origin].is_uniform_in_row;
    for (const int load : loads) {
      if (memories_[nodes[load].view()].address != address) continue;
      if (states_[load].last_use == nodes.size()) states_[load].borrows = false;
      if (states_[load].last_use > origin) may_go_early = false;
    }
    if (may_go_early && states_[origin].store < 0) states_[origin].store = store.view;
  }
}

void Evaluator::assign_registers() {
  const auto& nodes = expression_.nodes();
  const int tile = static_cast<int>(round_up(std::min(kTile, element_count(layout_.shape)), kStep));
  int bytes = tile * static_cast<int>(sizeof(Scalar));
  // The offsets of free registers, for 4-byte and for 8-byte values.
  std::array<SmallVector<int, 16>, 2> idle;
  // These registers are never reused. Their values outlast a tile, or may be read again for each
  // kStep positions of a tile.
  const auto is_kept = [&](int i) {
    const Node& node = nodes[i];
    const bool is_read = node.kind == NodeKind::kLoad || node.kind == NodeKind::kIndex;
    return states_[i].is_uniform || states_[i].is_uniform_in_row ||
           (is_read && memories_[node.view()].access == Access::kPeriodic);
  };
  for (int i = 0; i < nodes.size(); ++i) {
    NodeState& state = states_[i];
    if (state.last_use < 0) continue;
    if (!state.is_uniform) varying_.push_back(i);
    // A kernel may overwrite an operand of the same size as its result, which keeps fewer registers
    // in the L1 cache.
    for (int j = 0; j < state.arity; ++j) {
      const int operand = states_[state.operands[j]].origin;
      auto& free = idle[compute_size(nodes[operand].type) / 8];
      if (states_[operand].last_use == i && !is_kept(operand) &&
          !free.contains(states_[operand].offset)) {
        free.push_back(states_[operand].offset);
      }
    }
    if (state.origin != i) continue;
    const int size = static_cast<int>(compute_size(nodes[i].type));
    auto& free = idle[size / 8];
    if (is_kept(i) || free.empty()) {
      state.offset = bytes;
      bytes += size * (state.is_uniform ? static_cast<int>(kStep) : tile);
    } else {
      state.offset = free.back();
      free.pop_back();
    }
  }
  if (bytes > static_cast<int>(sizeof lines_)) more_lines_.resize(divide_up(bytes, sizeof(Line)));
  registers_ = (more_lines_.empty() ? lines_ : more_lines_.data())->bytes;
}

int64_t Evaluator::offset_in(const Memory& memory) const {
  if (memory.access == Access::kDense) return position_.first;
  int64_t offset = 0;
  for (int axis = 0; axis < position_.at.size(); ++axis)
    offset += memory.strides[axis] * position_.at[axis];
  return offset;
}

std::byte* Evaluator::values_in(const Memory& memory) const {
  const bool is_in_order = memory.access == Access::kDense ||
                           (position_.is_one_row && memory.strides[layout_.rank() - 1] == 1) ||
                           (position_.is_whole_tile && memory.is_dense_in_tile);
  return memory.holds_compute_type && is_in_order
             ? memory.address + offset_in(memory) * memory.element_bytes
             : nullptr;
}

std::byte* Evaluator::place_for(const NodeState& state) const {
  std::byte* memory = state.store < 0 ? nullptr : values_in(memories_[state.store]);
  return memory != nullptr ? memory : registers_ + state.offset;
}

template <class Visit>
void Evaluator::for_each_row_group(Memory& memory, const Visit& visit) {
  const Dims& shape = layout_.shape;
  const int last = shape.size() - 1;
  const int64_t zero = 0;
  if (memory.access <= Access::kDense || position_.is_one_row) {
    const int64_t stride = memory.access == Access::kDense ? 1 : memory.strides[last];
    visit(offset_in(memory), {&zero, 1, position_.count, stride}, 0);
    return;
  }
  const auto offset_of = [&](const Dims& at) {
    return std::inner_product(at.begin(), at.end(), memory.strides, int64_t{0});
  };
  if (position_.is_whole_tile) {
    if (memory.rows < 0) {
      memory.rows = static_cast<int>(row_offsets_.size());
      Dims at(shape.size(), 0);
      const int64_t steps = std::min(kTile / tiling_.unit, shape[tiling_.loop]);
      for (int64_t row = steps * tiling_.unit / shape[last]; row > 0; --row) {
        row_offsets_.push_back(offset_of(at));
        advance(at, shape, last - 1, 1);
      }
    }
    visit(offset_in(memory),
          {&row_offsets_[memory.rows], position_.count / shape[last], shape[last],
           memory.strides[last]},
          0);
    return;
  }
  Dims at = position_.at;
  for (int64_t done = 0, count = 0; done < position_.count; done += count) {
    count = std::min(shape[last] - at[last], position_.count - done);
    visit(offset_of(at), {&zero, 1, count, memory.strides[last]}, done);
    advance(at, shape, last, count);
  }
}

void Evaluator::read(const Node& node, NodeState& state) {
  Memory& memory = memories_[node.view()];
  if (const std::byte* values = state.borrows ? values_in(memory) : nullptr) {
    state.value = {values};
    return;
  }
  std::byte* values = place_for(state);
  const auto read_rows = [&](int64_t offset, const Rows& rows, int64_t done) {
    std::byte* to = values + done * compute_size(node.type);
    if (node.kind == NodeKind::kLoad) {
      memory.storage.load_rows(to, memory.address + offset * memory.element_bytes, rows);
    } else {
      memory.storage.count_rows(to, expression_.views()[node.view()].offset + offset, rows);
    }
  };
  state.value = {values};
  // A branch could be skipped from between the two loads of a pair.
  if (state.place_in_pair > 0 && position_.is_one_row && branches_.empty()) {
    if (state.place_in_pair == 2) return;
    memory.storage.load_pairs(values, registers_ + (&state + 1)->offset,
                              memory.address + offset_in(memory) * memory.element_bytes,
                              position_.count);
    return;
  }
  const bool repeats = memory.access == Access::kPeriodic && position_.is_whole_tile;
  if (memory.access == Access::kUniform ||
      (position_.is_one_row && memory.strides[layout_.rank() - 1] == 0) ||
      (position_.is_whole_tile && memory.is_uniform_in_tile)) {
    const int64_t zero = 0;
    read_rows(offset_in(memory), {&zero, 1, kStep, 0}, 0);
    state.value.advance = 0;
    state.held_count = 0;
  } else if (!repeats || state.held_count < position_.count) {
    for_each_row_group(memory, read_rows);
    state.held_count = repeats ? position_.count : 0;
  }
}

const std::byte* Evaluator::spread(int node) {
  const Source& value = value_of(node);
  if (value.advance != 0 || position_.count <= kStep)
    return static_cast<const std::byte*>(value.values);
  repeat(kernels_, registers_, expression_.nodes()[node].type, value.values, position_.count);
  return registers_;
}

void Evaluator::check(const Node& node) const {
  const Source& valid = value_of(node.operands[0]);
  if (!has_flag(kernels_, valid, position_.count, false)) return;
  const auto* flags = static_cast<const int32_t*>(valid.values);
  const int64_t bad = std::find(flags, flags + position_.count, 0) - flags;
  const auto integer = [&](int operand) {
    const DType type = expression_.nodes()[node.operands[operand]].type;
    const Source& value = value_of(node.operands[operand]);
    const auto* values = static_cast<const std::byte*>(value.values);
    return integer_of(type, load_element(carrier_type(compute_size(type)),
                                         values + bad * value.advance * compute_size(type)));
  };
  throw Error(Code::kInvalidArgument, expression_.fault_message()(integer(2), integer(1)));
}

void Evaluator::write(const Store& store) {
  Memory& memory = memories_[store.view];
  std::byte* target = values_in(memory);
  const Source& value = value_of(store.node);
  if (value.values == target) return;
  if (value.advance == 0 && target != nullptr) {
    memory.storage.load(target, value.values, position_.count, 0);
    return;
  }
  const std::byte* values = spread(store.node);
  const int64_t bytes = compute_size(expression_.nodes()[store.node].type);
  for_each_row_group(memory, [&](int64_t offset, const Rows& rows, int64_t done) {
    memory.storage.store_rows(memory.address + offset * memory.element_bytes, values + done * bytes,
                              rows);
  });
}

bool Evaluator::write_pairs(const Store& first, const Store& second) {
  const Memory& memory = memories_[first.view];
  if (!position_.is_one_row || !lie_in_turn(first.view, second.view)) return false;
  // There is only one register for `spread`.
  if (value_of(first.node).advance == 0 && value_of(second.node).advance == 0) return false;
  memory.storage.store_pairs(memory.address + offset_in(memory) * memory.element_bytes,
                             spread(first.node), spread(second.node), position_.count);
  return true;
}

void Evaluator::compute(int index, const void* results) {
  const Node& node = expression_.nodes()[index];
  NodeState& state = states_[index];
  std::byte* values = place_for(state);
  // A value that is the same throughout this tile is computed only kStep times.
  bool is_repeated = state.is_uniform_in_row && position_.count > kStep;
  for (int j = 0; is_repeated && j < state.arity; ++j)
    is_repeated = value_of(state.operands[j]).advance == 0;
  const int64_t count = is_repeated ? kStep : position_.count;
  if (state.kernel != nullptr) {
    // Member by member, as they were just written. One load that spans two stores would wait for
    // all the earlier stores, which include the last kernel's whole tile.
    const auto operand = [&](int j) {
      const Source& value = value_of(state.operands[j]);
      return Source{value.values, value.advance};
    };
    const std::array operands = {operand(0), operand(1), operand(2)};
    state.kernel(values, operands.data(), count);
    state.value = {values, is_repeated ? 0 : 1};
  } else if (node.kind == NodeKind::kLoad || node.kind == NodeKind::kIndex) {
    read(node, state);
  } else if (node.kind == NodeKind::kResult) {
    ensure(results != nullptr, "only an output expression has a result");
    state.value = {results};
  } else if (node.kind == NodeKind::kCheck) {
    check(node);
  } else if (node.kind == NodeKind::kLookup) {
    const Memory& table = memories_[node.view()];
    const int offsets = node.operands[0];
    table.storage.lookup(values, table.address,
                         is_repeated ? value_of(offsets).values : spread(offsets), count);
    state.value = {values, is_repeated ? 0 : 1};
  } else {
    repeat(kernels_, values, node.type, &node.payload, kStep);
    state.value = {values};
  }
}

void Evaluator::move_to(int64_t first, int64_t count) {
  const bool follows = position_.is_whole_tile && first == position_.first + position_.count;
  position_.first = first;
  position_.count = count;
  if (!needs_coordinates_) return;
  const Dims& shape = layout_.shape;
  const int64_t unit = tiling_.unit;
  Dims& at = position_.at;
  if (follows) {
    advance(at, shape, tiling_.loop, position_.steps);
  } else {
    at = coordinates_of(first, shape);
  }
  position_.steps = unit == 1 ? count : count / unit;
  position_.is_one_row = at.back() + count <= shape.back();
  position_.is_whole_tile = (follows || first % unit == 0) && position_.steps * unit == count &&
                            at[tiling_.loop] + position_.steps <= shape[tiling_.loop];
}

bool Evaluator::is_taken(const Branch& branch) const {
  const Source& condition = value_of(expression_.nodes()[branch.select].operands[0]);
  return has_flag(kernels_, condition, position_.count, branch.side == 1);
}

void Evaluator::compute_taken_branches() {
  auto branch = branches_.begin();
  int resumed = 0;  // The nodes before this one are being skipped.
  for (const int index : varying_) {
    for (; branch != branches_.end() && branch->first <= index; ++branch) {
      if (branch->first < resumed) continue;
      // The select must read some valid values in place of those that were skipped.
      const auto& given = expression_.nodes()[branch->select].operands;
      const bool skips = !is_taken(*branch);
      states_[branch->select].operands[branch->side] =
          given[skips ? 3 - branch->side : branch->side];
      if (skips) resumed = branch->end;
    }
    if (index >= resumed) compute(index, nullptr);
  }
}

// Before each node is computed, a share of a later tile is prefetched, so that memory traffic and
// arithmetic overlap.
void Evaluator::compute_tile(const void* results) {
  constexpr int64_t kWord = 4;
  constexpr int kManyNodes = 5;  // With fewer nodes, the processor's own prefetcher keeps up.
  if (!branches_.empty()) {
    compute_taken_branches();
    return;
  }
  if (position_.count < kTile / 2 || varying_.size() < kManyNodes) {
    for (const int index : varying_) compute(index, results);
    return;
  }
  const int64_t bytes = position_.count * kWord;
  const int64_t share = divide_up(bytes, varying_.size());
  int64_t due = position_.first * kWord + 2 * bytes;
  int64_t fetched = due;
  for (const int index : varying_) {
    for (due += share; fetched < due; fetched += sizeof(Line)) {
      for (const std::byte* stream : streams_) __builtin_prefetch(stream + fetched, 0, 2);
    }
    compute(index, results);
  }
}

const void* Evaluator::run(int64_t first, int64_t count, const void* results) {
  if (!has_started_) {
    // Values that are the same at every position are computed once. This waits for the first call,
    // because an evaluator that is given only padding must read nothing.
    has_started_ = true;
    position_.count = kStep;
    for (int i = 0; i < states_.size(); ++i) {
      if (states_[i].last_use < 0 || !states_[i].is_uniform) continue;
      compute(i, nullptr);
      states_[i].value.advance = 0;
    }
  }
  move_to(first, count);
  compute_tile(results);
  const auto& stores = expression_.stores();
  for (int i = 0; i < stores.size(); ++i) {
    if (i + 1 < stores.size() && write_pairs(stores[i], stores[i + 1])) {
      ++i;
    } else {
      write(stores[i]);
    }
  }
  return expression_.yielded() < 0 ? nullptr : spread(expression_.yielded());
}

int64_t Evaluator::next_tile(int64_t first, int64_t count) const {
  if (!needs_coordinates_) return std::min(count, kTile);
  const int64_t unit = tiling_.unit;
  const int64_t loop = unit * layout_.shape[tiling_.loop];
  const int64_t phase = first % loop;
  const int64_t most = std::min({count, kTile, loop - phase});
  if (phase % unit != 0) return std::min(count, unit - phase % unit);
  return most < unit ? most : most / unit * unit;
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

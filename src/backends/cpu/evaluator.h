// Runs an expression a tile at a time: each node is one call of a vector loop over a register that
// stays in L1.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "backends/cpu/kernels.h"
#include "core/layout.h"

namespace samebits::cpu {

inline constexpr int64_t kTile = 512;

// Calls visit(offset, block, done) on the pieces of positions [first, first + count) of a layout.
// `done` counts the positions before the piece.
template <class Visit>
void for_each_block(const Dims& shape, const Dims& strides, int64_t first, int64_t count,
                    const Visit& visit) {
  const int last = shape.size() - 1;
  Dims at = coordinates_of(first, shape);
  for (int64_t done = 0; done < count;) {
    Block block{1, std::min(shape[last] - at[last], count - done), 0, strides[last]};
    int axis = last;
    if (last > 0 && block.columns == shape[last]) {
      axis = last - 1;
      block.rows = std::min(shape[axis] - at[axis], (count - done) / block.columns);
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

// A rough count of simple operations per position.
int64_t cost_of(const Expression& expression);

// One per thread.
class Evaluator {
 public:
  Evaluator(const Kernels& kernels, const Expression& expression, const Layout& layout);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() = default;

  // Evaluates at most kTile positions of the layout and runs the stores. Returns the yielded
  // lanes, which last until the next call.
  const void* run(int64_t first, int64_t count);

 private:
  enum class Mode : uint8_t {
    kFixed,     // The same in every tile, so filled once.
    kInPlace,   // The lanes are a view's own memory.
    kRegister,  // Computed into a register.
  };

  struct Step {
    Mode mode = Mode::kRegister;
    int view = -1;  // For kInPlace.
    int slot = -1;
    TileKernel kernel = nullptr;
    std::byte* lanes = nullptr;
  };

  bool holds_lanes(int view) const;
  void choose_modes();
  int assign_registers();
  void read(const Node& node, std::byte* lanes, int64_t first, int64_t count) const;
  void check(const Node& node, int64_t count) const;
  void write(const Store& store, int64_t first, int64_t count) const;

  static constexpr int64_t kRegisterBytes = kTile * sizeof(Lane);
  static constexpr int kInlineRegisters = 8;

  struct alignas(64) Register {
    std::byte bytes[kRegisterBytes];
  };

  const Kernels& kernels_;
  const Expression& expression_;
  const Layout& layout_;
  SmallVector<Step, 16> steps_;
  std::vector<Register> more_registers_;
  Register registers_[kInlineRegisters];
};

}  // namespace samebits::cpu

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

// A rough count of simple operations per position.
int64_t cost_of(const Expression& expression);

// Tiles are whole runs of the innermost loops where those fit, so that a strided view lies the same
// way in each.
struct Tiling {
  explicit Tiling(const Layout& layout);

  int loop;      // A tile takes one or more steps of this loop, and stays within it.
  int64_t unit;  // The positions in one step.
};

// One per thread.
class Evaluator {
 public:
  // With `any_nan`, the NaNs that it yields need not follow rule 5.
  Evaluator(const Kernels& kernels, const Expression& expression, const Layout& layout,
            bool any_nan = false);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() = default;

  // Evaluates at most kTile positions of the layout and runs the stores. An output expression is
  // given their `results`. Returns the yielded lanes, which last until the next call.
  const void* run(int64_t first, int64_t count, const void* results = nullptr);
  // Any number of positions, in the tiles that suit the layout.
  void run_all(int64_t first, int64_t count, const void* results = nullptr);
  // How many of those positions make the next such tile.
  int64_t next_tile(int64_t first, int64_t count) const;

 private:
  // How a view lies along the positions. A periodic one is the same in every whole tile.
  enum class Access : uint8_t { kUniform, kDense, kPeriodic, kStrided };

  struct Memory {
    Access access;
    bool holds_lanes;
    int element_bytes;
    std::byte* address;
    const int64_t* strides;
    StorageKernels storage;
    bool is_dense_in_tile;
    bool is_uniform_in_tile;
    int rows = -1;  // Where the offsets of a tile's rows start in `row_offsets_`.
  };

  struct Step {
    int origin = 0;     // The node whose lanes these are; a bitcast has none of its own.
    int last_use = -1;  // Of those lanes.
    int store = -1;     // The view that they may be computed straight into.
    int offset = 0;     // Of the register.
    bool is_uniform = false;
    bool shows_nan = false;  // Some user can tell one NaN from another.
    bool borrows = false;    // A load may hand on the view's own memory.
    TileKernel kernel = nullptr;
    // The node's own, unless the kernel computes one of those on the way.
    int arity = 0;
    std::array<int, 3> operands = {};
    int reads = 0;           // By nodes, stores and the yield, dead or not.
    int64_t held_count = 0;  // Of the lanes that a periodic view has left in the register.
    Source value;
  };

  struct Position {
    int64_t first = 0;
    int64_t count = 0;
    // The rest is known only if some view is neither uniform nor dense.
    Dims at;
    int64_t steps = 0;  // Of the tiling's loop.
    bool is_one_row = false;
    bool is_whole_tile = false;
  };

  void find_uses(bool any_nan);
  void choose_kernel(int index);
  void plan_stores();
  void assign_registers();
  void move_to(int64_t first, int64_t count);
  void compute(int index, const void* results);
  void compute_tile(const void* results);
  int64_t offset_in(const Memory& memory) const;
  // Null unless the view's memory holds the lanes of the present positions in order.
  std::byte* lanes_in(const Memory& memory) const;
  // Calls visit(offset, rows, done) on the pieces of a view. `done` counts the positions before.
  template <class Visit>
  void for_each_piece(Memory& memory, const Visit& visit);
  void read(const Node& node, Step& step);
  void check(const Node& node) const;
  void write(const Store& store);
  // All the lanes, even of a value that is the same everywhere.
  const std::byte* spread(int node);
  const Source& value_of(int node) const { return steps_[steps_[node].origin].value; }

  struct alignas(64) Line {
    std::byte bytes[64];
  };
  static constexpr int kInlineLines = 640;

  const Kernels& kernels_;
  const Expression& expression_;
  const Layout& layout_;
  const Tiling tiling_;
  SmallVector<Memory, 16> memories_;
  std::vector<int64_t> row_offsets_;
  SmallVector<const std::byte*, 16> streams_;  // The dense views of words.
  Position position_;
  SmallVector<Step, 48> steps_;
  SmallVector<int, 48> varying_;  // The nodes to compute in each tile.
  bool needs_coordinates_ = false;
  bool has_started_ = false;
  int64_t result_bytes_ = 0;
  std::byte* registers_ = nullptr;  // The first is for `spread`.
  std::vector<Line> more_lines_;
  Line lines_[kInlineLines];
};

}  // namespace samebits::cpu

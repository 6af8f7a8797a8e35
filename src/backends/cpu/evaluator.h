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
  // How a view lies along the positions.
  enum class Access : uint8_t { kUniform, kDense, kPeriodic, kStrided };

  struct Step {
    int origin = 0;     // The node whose lanes these are; a bitcast has none of its own.
    int last_use = -1;  // Of those lanes.
    int store = -1;     // The view that they may be computed straight into.
    int offset = 0;     // Of the register.
    bool is_uniform = false;
    bool shows_nan = false;  // Some user can tell one NaN from another.
    bool borrows = false;    // A load may hand on the view's own memory.
    TileKernel kernel = nullptr;
    // What a periodic load's register holds.
    int64_t held_phase = -1;
    int64_t held_count = 0;
    Source value;
  };

  struct Position {
    int64_t first;
    int64_t count;
    Dims at;  // Only if some view is neither uniform nor dense.
    bool is_one_row;
  };

  void find_uses(bool any_nan);
  void plan_stores();
  void assign_registers();
  void compute(int index, const Position& position, const void* results);
  // Null unless the view's memory holds the lanes of those positions in order.
  std::byte* lanes_in(int view, const Position& position) const;
  void read(const Node& node, Step& step, const Position& position);
  void check(const Node& node, int64_t count) const;
  void write(const Store& store, const Position& position);
  // All `count` lanes, even of a value that is the same everywhere.
  const std::byte* spread(int node, int64_t count);
  const Source& value_of(int node) const { return steps_[steps_[node].origin].value; }

  struct alignas(64) Line {
    std::byte bytes[64];
  };
  static constexpr int kInlineLines = 640;

  const Kernels& kernels_;
  const Expression& expression_;
  const Layout& layout_;
  SmallVector<Access, 32> access_;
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

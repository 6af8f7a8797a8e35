// Evaluates an expression on the CPU, one tile of positions at a time. Each node is one call of a
// vector loop over the tile, whose result goes to a "register": a small array that stays in the L1
// cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "backends/cpu/branches.h"
#include "backends/cpu/kernels.h"
#include "core/layout.h"

namespace samebits::cpu {

inline constexpr int64_t kTile = 512;

// A rough count of simple operations per position.
int64_t cost_of(const Expression& expression);

// How a layout's positions are cut into tiles. A tile covers whole runs of the innermost loops
// where those fit, so that a strided view has the same pattern in every tile.
struct Tiling {
  explicit Tiling(const Layout& layout);

  int loop;      // A tile takes one or more steps of this loop, and never crosses the loop's end.
  int64_t unit;  // The number of positions in one step of that loop.
};

// An evaluator holds its registers, so each thread needs its own.
class Evaluator {
 public:
  // With `for_arithmetic`, only arithmetic reads the yielded values. A NaN among them then need not
  // be canonical, nor a subnormal flushed.
  Evaluator(const Kernels& kernels, const Expression& expression, const Layout& layout,
            bool for_arithmetic = false);
  Evaluator(const Evaluator&) = delete;
  Evaluator& operator=(const Evaluator&) = delete;
  ~Evaluator() = default;

  // Lets a tile skip these branches of the expression, which must outlive the evaluator.
  void skip_unused(std::span<const Branch> branches) { branches_ = branches; }
  // Evaluates `count` positions of the layout, at most kTile, and runs the stores. An output
  // expression is given the primitive's `results` for those positions. Returns the yielded values,
  // which are valid until the next call.
  const void* run(int64_t first, int64_t count, const void* results = nullptr);
  // Like `run` for any number of positions, which it cuts into the tiles that suit the layout.
  void run_all(int64_t first, int64_t count, const void* results = nullptr);
  // How many of the `count` positions from `first` on make up the next tile that suits the layout.
  int64_t next_tile(int64_t first, int64_t count) const;

 private:
  // How a view moves through memory from position to position: not at all, contiguously, over the
  // same elements in every whole tile, or in some other way.
  enum class Access : uint8_t { kUniform, kDense, kPeriodic, kStrided };

  struct Memory {
    Access access;
    // Whether elements are stored at the size of their compute type, so that they can be used in
    // place.
    bool holds_compute_type;
    int element_bytes;
    std::byte* address;
    const int64_t* strides;
    StorageKernels storage;
    bool is_dense_in_tile;    // Whether the view is contiguous within each whole tile.
    bool is_uniform_in_tile;  // Whether it has only one element within each whole tile.
    // Where the offsets of a tile's rows start in `row_offsets_`, or -1 until they are first
    // needed.
    int rows = -1;
  };

  // What the evaluator knows about one node.
  struct NodeState {
    // The node whose register holds this node's values. A bitcast, a check or a boolean that is
    // read as an int32 has no register of its own.
    int origin = 0;
    int last_use = -1;        // The last node that reads the values, or -1 if nothing needs them.
    int store = -1;           // The view into which the values may be computed directly, or -1.
    int offset = 0;           // Where the register starts, in bytes from `registers_`.
    bool is_uniform = false;  // Whether the node has the same value at every position.
    bool is_uniform_in_row = false;  // Whether it has one value along the innermost loop.
    // Whether some reader of the values can tell one NaN from another, or a subnormal from zero.
    bool shows_bits = false;
    bool borrows = false;  // Whether a load may return the view's own memory instead of a copy.
    // 1 or 2 for two loads in a row that may be done together, by `load_pairs`. Otherwise 0.
    uint8_t place_in_pair = 0;
    TileKernel kernel = nullptr;
    // The kernel's operands. They are the node's own, unless the kernel computes a pair of
    // functions.
    int arity = 0;
    std::array<int, 3> operands = {};
    // How many nodes, stores and yields read this node, whether those are needed or not.
    int reads = 0;
    // How many values of a periodic view are still in the register from an earlier tile.
    int64_t held_count = 0;
    Source value;  // Where the node's values for the current tile are.
  };

  // The current tile, which has `count` positions of the layout from `first` on.
  struct Position {
    int64_t first = 0;
    int64_t count = 0;
    // The members below are set only if some view is neither uniform nor dense.
    Dims at;                  // The coordinates of `first` in the layout's loops.
    int64_t steps = 0;        // How many steps of the tiling's loop the tile takes.
    bool is_one_row = false;  // Whether the tile lies within one pass of the innermost loop.
    // Whether the tile consists of whole steps of the tiling's loop, within one pass of that loop.
    bool is_whole_tile = false;
  };

  void find_uses(bool for_arithmetic);
  void choose_kernel(int index);
  bool lie_in_turn(int first_view, int second_view) const;
  void find_pairs();
  void plan_stores();
  void assign_registers();
  void move_to(int64_t first, int64_t count);
  void compute(int index, const void* results);
  bool is_taken(const Branch& branch) const;
  void compute_taken_branches();
  void compute_tile(const void* results);
  int64_t offset_in(const Memory& memory) const;
  // The address of the current tile's values in the view's own memory, if they lie there in order
  // and need no widening. Otherwise null.
  std::byte* values_in(const Memory& memory) const;
  // Where to put the node's values: in the view that stores them if that can be, or in its
  // register.
  std::byte* place_for(const NodeState& state) const;
  // Calls visit(offset, rows, done) for each group of equally long rows that the current tile has
  // in a view. `done` is the number of the tile's positions before that group.
  template <class Visit>
  void for_each_row_group(Memory& memory, const Visit& visit);
  void read(const Node& node, NodeState& state);
  void check(const Node& node) const;
  void write(const Store& store);
  // Does both stores and returns true, if that can be done by `store_pairs`.
  bool write_pairs(const Store& first, const Store& second);
  // The node's values for every position of the tile, written out in full even if they are all the
  // same.
  const std::byte* spread(int node);
  const Source& value_of(int node) const { return states_[states_[node].origin].value; }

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
  // The contiguous views of 4-byte elements, which are prefetched.
  SmallVector<const std::byte*, 16> streams_;
  Position position_;
  SmallVector<NodeState, 48> states_;
  SmallVector<int, 48> varying_;  // The nodes to compute in each tile.
  std::span<const Branch> branches_;
  bool needs_coordinates_ = false;
  bool has_started_ = false;
  int64_t result_bytes_ = 0;
  std::byte* registers_ = nullptr;  // The first register is reserved for `spread`.
  std::vector<Line> more_lines_;
  Line lines_[kInlineLines];
};

}  // namespace samebits::cpu

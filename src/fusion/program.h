// A program is a recorded list of calls of primitives, its steps, over numbered buffers that have
// no memory yet. recorder.h makes programs, and plan.h fuses and runs them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "core/backend.h"

namespace samebits::fusion {

// In a program, the `base` of a view is not an address. Its high bits hold the buffer's number plus
// one, and this many low bits are left for an offset in bytes.
inline constexpr int kOffsetBits = 42;

inline void* base_of(int buffer, int64_t offset = 0) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): nothing reads through it.
  return reinterpret_cast<void*>((static_cast<uintptr_t>(buffer + 1) << kOffsetBits) + offset);
}

inline int64_t offset_in_buffer(const void* base) {
  return static_cast<int64_t>(reinterpret_cast<uintptr_t>(base) % (uint64_t{1} << kOffsetBits));
}

// The number of the buffer that a view is in, or -1 if the view has no memory.
inline int buffer_of(const View& view) {
  return static_cast<int>(reinterpret_cast<uintptr_t>(view.base) >> kOffsetBits) - 1;
}

struct Buffer {
  enum class Kind : uint8_t { kTemporary, kInput, kOutput, kConstant };

  Kind kind = Kind::kTemporary;
  int64_t bytes = 0;
  std::vector<std::byte> contents = {};  // The bytes of a constant.
  // For an output that is the new value of a variable, the input that holds the old value.
  // Otherwise -1.
  int replaces = -1;
  // Whether any output may overwrite this input, because the caller has no further use for it.
  bool is_spare = false;
};

// One call of a primitive. packed_plan.cc lists each member that `run` needs.
struct Step {
  enum class Kind : uint8_t { kElementwise, kReduce, kWindowedReduce, kDot, kRandom, kOther };

  Kind kind = Kind::kElementwise;
  // The primitive's inputs, and then its output. An elementwise step has one expression.
  std::vector<Expression> expressions = {};
  // The arguments that the primitive takes as plain views. In a step with no expressions, the last
  // view is the one that is written.
  std::vector<View> views = {};
  // For a step of kind kRandom or kOther, calls the primitive with the step's expressions and
  // views.
  std::function<void(Backend&, const Step&)> call = nullptr;
  // For each input of a dot, a list of axes. A back end reads the input fast if at least one of
  // those axes has stride 1.
  std::vector<Dims> fast_axes = {};
  int origin = -1;  // The caller's number for the op that an error of this step is blamed on.
  bool checks_indices = false;  // Whether the step can fault on a bad index, as a gather can.
  // Marks a step that does no work. It stands for the writes to the fault flag by all the steps
  // before it, so that a step that reads the flag is ordered after those.
  bool writes_fault_flag = false;
  // The other arguments of a reduction and of a dot, which primitives.h explains.
  Function function = {};
  Dims axes = {};
  SmallVector<Window, 3> windows = {};
  std::array<int, 3> ranks = {};  // Of the rows, the depth and the columns.
  bool has_many_zeros = false;
  float least_right = 0;

  static Step of(Expression elementwise, int origin = -1);
  static Step of(const Reduce& reduce);
  static Step of(const Dot& dot);
  static Step of(const Scan& scan);
  // A step that copies between two views of one type, which the back end must compute in.
  static Step copying(const View& from, const View& to);
  // These two refer to the step's expressions.
  Reduce as_reduce() const;
  Dot as_dot() const;

  bool has_check() const { return kind == Kind::kElementwise && expressions[0].fault_message(); }
  bool can_fault() const { return checks_indices || has_check(); }
  void run(Backend& backend) const;
};

// One view through which a step touches a buffer.
struct Access {
  const View* view;
  int buffer;
  // The index of the expression in the step, or -1 for one of the step's plain views.
  int expression;
  bool writes;
  // Whether it touches exactly one element at each position of the expression, as a load or a store
  // does and a lookup does not.
  bool is_positional;
};

SmallVector<Access, 16> accesses_of(const Step& step);

// Calls `edit` on every view of the step that has memory.
template <class Edit>
void edit_views(Step& step, const Edit& edit) {
  for (Expression& expression : step.expressions) {
    for (View& view : expression.editable_views()) {
      if (view.base != nullptr) edit(view);
    }
  }
  for (View& view : step.views) {
    if (view.base != nullptr) edit(view);
  }
}

struct Program {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;  // Each step comes after those that it depends on.
  // The number of the input buffer that stands for the back end's `fault_flag`, or -1 if there is
  // none.
  int fault_flag = -1;

  // Whether the view runs through all of its buffer in row-major order.
  bool is_whole(const View& view) const;
  // Drops the steps and stores whose results nothing uses.
  void drop_unused();
  // For each step, the earlier steps that it must run after.
  std::vector<std::vector<int>> dependencies() const;
};

}  // namespace samebits::fusion

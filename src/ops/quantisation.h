// Fake quantisation, which rounds floats to the grid that a quantised model would use, and leaves
// them floats. A range is a pair of views that broadcast to the input.
#pragma once

#include <optional>
#include <string_view>

#include "core/backend.h"
#include "core/shortcuts.h"

namespace samebits::ops {

// The whole numbers that a quantised value may be.
struct Levels {
  int64_t lowest;
  int64_t highest;
};

struct Range {
  View low;
  View high;
};

// A grid whose ends are those of a float32 range, shifted so that zero is on it. The range [0, 0]
// gives zeros, and passes every gradient.
class ShiftedGrid {
 public:
  ShiftedGrid(Backend& backend, const Range& range, Levels levels);

  // A value's place on the grid is its quotient by the step if `divides`, and otherwise its product
  // with the step's inverse. Frameworks use both, and near a tie they pick different levels. The
  // views are row-major, and the range is scalar or runs along their last axis.
  void round(const View& input, bool divides, const View& output) const;
  // Passes the gradient where the input is within the grid.
  void input_gradient(const View& gradient, const View& input, const View& output) const;
  // Each end of the range gets the sum of the gradients of the inputs beyond it. `output` has the
  // rank of the input.
  void range_gradient(const View& gradient, const View& input, const Range& output) const;

 private:
  View field(GridField which) const;

  Backend& backend_;
  const Array fields_;
};

// A grid that is symmetric about zero, and just reaches the farther end of its range.
struct ScaledGrid {
  Levels levels;
  bool rounds_ties_up;  // Otherwise they go to the even level.
  // The axis along which each index has a range of its own.
  std::optional<int> axis;

  // A given range also clamps the input, and raises an error in the name of `op`, which must
  // outlive the work, if it is reversed. With none, the range is that of the input.
  void round(Backend& backend, std::string_view op, const View& input, std::optional<Range> range,
             const View& output) const;
};

// Multiplies the gradient by 1 where the input is within the range, and elsewhere by 0.
void pass_within_range(Backend& backend, const View& gradient, const View& input,
                       const Range& range, const View& output);

}  // namespace samebits::ops

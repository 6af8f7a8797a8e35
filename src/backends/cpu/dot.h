// The ways in which the CPU computes a dot. dot.cc chooses among them.
#pragma once

#include "backends/cpu/backend.h"

namespace samebits::cpu {

// Serves every dot that has terms, and that sums no batch. Defined in dot_plan.cc, as are the next
// two.
void multiply_by_plan(CpuBackend& backend, const Dot& dot);
// For a dot that sums its first batch axis, and does not run along its batch. `start` is its
// `sum_start`, in row-major order.
void sum_products(CpuBackend& backend, const Dot& dot, const View& start);
// Whether the plan reads the right input where it lies, so that widening it first gains nothing.
bool reads_right_in_place(const Dot& dot);

// Whether the input reads one view of plain matrices, which is contiguous along their first axis.
inline bool is_transposed_matrix(const Expression& input, const Dot::Groups& groups) {
  return input.views().size() == 1 && groups[1].size() == 1 && groups[2].size() == 1 &&
         input.views()[0].strides[groups[1][0]] == 1 && input.shape()[groups[1][0]] > 1;
}

}  // namespace samebits::cpu

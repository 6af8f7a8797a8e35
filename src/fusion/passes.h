// The passes that fuse a recorded program, in the order in which they run. None of them changes a
// bit of any result.
#pragma once

#include "fusion/program.h"

namespace samebits::fusion {

// What the passes need to know about the back end that will run the program.
struct Target {
  // True for a GPU, which compiles a program for each distinct step, and whose dot evaluates its
  // input expressions as it reads them. False for the CPU, whose dot would first compute such an
  // input into memory.
  bool compiles = false;
  KernelLimits limits = {};
  // Steps of up to this many elements cost more to start than to run, so they are merged even if
  // neither feeds the other.
  int64_t most_small_elements = 4096;
};

// Whether one kernel of the target can hold the step. The second asks that of the step with
// `replacement` in place of its expression `index`. Defined in limits.cc.
bool fits(const Step& step, const Target& target);
bool fits(const Step& step, size_t index, const Expression& replacement, const Target& target);

// Lets a step read the parts of buffers where they come from. Defined in joined_parts.cc, and run
// by `inline_producers`.
void read_joined_parts(Program& program);
// Computes values in the steps that read them, where that is no more work than storing them.
// Defined in inlining.cc.
void inline_producers(Program& program, const Target& target);
// Joins steps that visit the same positions into one step with several stores. Defined in
// merging.cc.
void merge_steps(Program& program, const Target& target);
// For a GPU, makes one step of reductions that differ only in their buffers. Defined in
// alike_reductions.cc.
void batch_alike_reductions(Program& program, const Target& target);
// Orders the steps so that temporaries are short-lived. Defined in scheduling.cc.
void schedule(Program& program);

}  // namespace samebits::fusion

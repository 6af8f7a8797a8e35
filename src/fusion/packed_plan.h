// A program that has been fused and given a memory layout, in a form that is cheap to keep. It
// takes a few per cent of the memory of its steps, and holds nothing on a device. plan.h runs it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "fusion/passes.h"

namespace samebits::fusion {

// A run's memory is a list of *blocks*: the arenas, and then the buffers of `block_buffers`.
class PackedPlan {
 public:
  struct Constant {
    int buffer;
    std::vector<std::byte> contents;
  };

  // Fuses `program`, and has `backend` compile the kernels.
  PackedPlan(Program program, const Target& target, Backend& backend);

  int step_count() const { return step_count_; }
  // In these steps, `buffer_of` gives a view's block and `offset_in_buffer` its place there.
  std::vector<Step> unpack_steps() const;

  int buffer_count() const { return buffer_count_; }
  // The size of each block of scratch memory that a run needs.
  const std::vector<int64_t>& arena_bytes() const { return arena_bytes_; }
  const std::vector<int>& block_buffers() const { return block_buffers_; }
  const std::vector<Constant>& constants() const { return constants_; }
  // As `Program::fault_flag`.
  int fault_flag() const { return fault_flag_; }
  // The input buffer whose memory the caller may also use for the buffer `output`, or -1.
  int donor_of(int output) const;
  // About how much memory this object holds.
  int64_t bytes() const;

 private:
  void move_into_blocks(Program& program);
  void pack(std::vector<Step>& steps);

  int step_count_ = 0;
  std::string steps_;
  // What the steps hold that cannot be written as bytes, in the order of the steps.
  std::vector<decltype(Step::call)> calls_;
  std::vector<FaultMessage> fault_messages_;

  int buffer_count_ = 0;
  std::vector<int64_t> arena_bytes_;
  std::vector<int> block_buffers_;
  std::vector<Constant> constants_;
  int fault_flag_ = -1;
  std::vector<std::pair<int, int>> donors_;  // Each output that has one, in rising order.
};

}  // namespace samebits::fusion

// A back end that records calls of primitives as a Program instead of running them. Small work on
// values that are already known, such as arithmetic on shapes, is done at once on the host and not
// recorded (constant folding).
#pragma once

#include <deque>
#include <vector>

#include "fusion/program.h"

namespace samebits::fusion {

class Recorder final : public Backend {
 public:
  // `target` is the back end that the program is for, and `host` does the constant folding.
  Recorder(const Backend& target, Backend& host) : target_(target), host_(host) {}

  std::string name() const override { return target_.name(); }
  BackendKind kind() const override { return target_.kind(); }
  bool computes(DType dtype) const override { return target_.computes(dtype); }
  void* allocate(int64_t bytes) override;
  void release(void* /*memory*/) noexcept override {}
  // The uploaded values become known values, and so part of the program.
  void upload(void* memory, const void* host, int64_t bytes) override;
  void download(void* host, const void* memory, int64_t bytes) override;
  void finish() override {}

  void elementwise(const Expression& expression) override;
  void reduce(const Reduce& reduce) override;
  void dot(const Dot& dot) override;
  void gather(const Gather& gather) override;
  void scatter(const Scatter& scatter) override;
  void sort(const Sort& sort) override;
  void scan(const Scan& scan) override;
  void random(const Random& random) override;
  void copy(const View& from, const View& to) override;
  void as_one_step(std::initializer_list<View> views, const StepWork& work) override;

  // Returns a row-major view of a new temporary buffer. A shape with no elements gets a view with
  // no buffer.
  View temporary(DType dtype, const Dims& shape);
  // Like `temporary`, but the caller supplies the buffer's contents at each run.
  View input(DType dtype, const Dims& shape);
  // A view of the target's `fault_flag`, as it will be after all the steps recorded so far.
  View final_fault_flag();
  // The contents of the view's whole buffer in host memory, or null if they depend on a run.
  std::byte* known_values(const View& view);
  // Says that the following calls belong to the op numbered `origin`. With `must_know`, work on
  // known values is folded whatever its size.
  void start_op(int origin, bool must_know);
  int step_count() const { return static_cast<int>(program_.steps.size()); }

  // Ends the recording. The caller must then mark the output buffers, and may not mark one whose
  // values are known.
  Program take_program() { return std::move(program_); }

 private:
  struct State {
    // Whether the contents come only at run time, from a recorded step, an input or a constant.
    bool is_unknown = false;
    std::vector<std::byte> values;  // The contents, while they are known.
    // The number of a constant buffer that holds `values` for recorded steps, or -1.
    int constant = -1;
  };

  void record(Step step);
  // Runs the step on the host and returns true, if it can be folded. The step is then spent.
  bool run_now(Step& step);
  int constant_for(int buffer);
  void read_constants(Step& step);

  const Backend& target_;
  Backend& host_;
  Program program_;
  std::deque<State> states_;  // By buffer number.
  int origin_ = -1;
  bool must_know_ = false;
};

}  // namespace samebits::fusion

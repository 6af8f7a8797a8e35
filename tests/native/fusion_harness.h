// Lets the tests of src/fusion/ write a small program once, and then either run it primitive by
// primitive or record it, fuse it and run the plan.
#pragma once

#include <bit>
#include <functional>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "backends/reference/backend.h"
#include "core/value.h"
#include "fusion/plan.h"
#include "fusion/recorder.h"
#include "runtime/samples.h"
#include "runtime/workspace.h"

namespace samebits::fusion::test {

inline constexpr DType kFloat = DType::kFloat32;
using Floats = std::vector<float>;

inline Bits bits_of(const Floats& values) {
  Bits bits;
  for (const float value : values) bits.push_back(std::bit_cast<uint32_t>(value));
  return bits;
}

// Returns first, first + 1, and so on. Small whole numbers keep every sum and product exact.
inline Floats counting(int64_t count, float first = 0) {
  Floats values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = first + static_cast<float>(i);
  return values;
}

// Simple ops, each of which calls one or two primitives and returns its result in a new array.
class Ops {
 public:
  Ops() = default;
  Ops(const Ops&) = delete;
  Ops& operator=(const Ops&) = delete;
  virtual ~Ops() = default;

  virtual Backend& backend() = 0;
  virtual View make(DType dtype, const Dims& shape) = 0;
  // An input array, whose values are hidden from the recorder.
  virtual View input(DType dtype, const Dims& shape, const Bits& bits) = 0;

  View floats(const Dims& shape, const Floats& values) {
    return input(kFloat, shape, bits_of(values));
  }

  // A float32 constant, whose values the recorder knows and so may fold.
  View known(const Dims& shape, const Floats& values) {
    View view = make(kFloat, shape);
    backend().upload(view.base, values.data(), view.count() * size_of(kFloat));
    return view;
  }

  // Stores formula(x, y) in the dtype of `x`, with the two broadcast against each other.
  View map(const View& x, const View& y, const std::function<Value(Value, Value)>& formula) {
    View result = make(x.dtype, broadcast_shapes(x.shape, y.shape));
    Expression e(result.shape);
    const Value first = e.load(x);
    e.store(result, formula(first, e.load(y)));
    backend().elementwise(e);
    return result;
  }

  View map(const View& x, const std::function<Value(Value)>& formula) {
    return map(x, x.dtype, formula);
  }

  View map(const View& x, DType dtype, const std::function<Value(Value)>& formula) {
    View result = make(dtype, x.shape);
    Expression e(x.shape);
    e.store(result, formula(e.load(x)));
    backend().elementwise(e);
    return result;
  }

  View add(const View& x, const View& y) { return map(x, y, std::plus<>()); }

  View copy(const View& x) {
    View result = make(x.dtype, x.shape);
    backend().copy(x, result);
    return result;
  }

  View reduce(Function function, const View& x, int axis) {
    View result = make(x.dtype, collapse_axes(x.shape, {axis}));
    backend().reduce({function, {axis}, Expression::reading(x), Expression::writing(result)});
    return result;
  }

  View matmul(const View& left, const View& right) {
    View result = make(left.dtype, {left.shape[0], right.shape[1]});
    backend().dot(
        {Expression::reading(left), Expression::reading(right), Expression::writing(result)});
    return result;
  }

  // Running sums over all the elements. A scan never fuses, so its array has to be stored.
  View running_sum(const View& x) {
    View result = copy(x);
    backend().scan({Function::kAdd, result.reshaped({1, x.count(), 1}), x.count()});
    return result;
  }

  // Copies integers, and faults with the text "negative" if any of them is.
  View require_not_negative(const View& x) {
    return map(x, [](Value value) {
      return value.expression->check(value >= 0, value,
                                     [](int64_t, int64_t) { return "negative"; });
    });
  }
};

// Runs each primitive at once on the reference back end, with no part of fusion involved.
class Unfused final : public Ops {
 public:
  Backend& backend() override { return reference_; }
  View make(DType dtype, const Dims& shape) override { return space_.make(dtype, shape); }
  View input(DType dtype, const Dims& shape, const Bits& bits) override {
    return space_.put(dtype, shape, bits);
  }
  Bits read(const View& view) const { return space_.get(view); }

 private:
  reference::ReferenceBackend reference_;
  Workspace space_{reference_};
};

// Records the primitives. A test then marks the outputs, calls `fuse` and `run`, and reads.
class Fused final : public Ops {
 public:
  // The plan runs on `host`, or else on the reference back end.
  explicit Fused(HostBackend* host = nullptr) : host_(host != nullptr ? *host : reference_) {}

  Backend& backend() override { return recorder_; }
  Recorder& recorder() { return recorder_; }
  View make(DType dtype, const Dims& shape) override { return recorder_.temporary(dtype, shape); }
  View input(DType dtype, const Dims& shape, const Bits& bits) override {
    View view = recorder_.input(dtype, shape);
    memory_[buffer_of(view)] = space_.put(dtype, shape, bits);
    return view;
  }

  View output(const View& view) {
    outputs_.emplace_back(view, -1);
    return view;
  }
  // Marks `view` as the new value of the input `variable`.
  View update(const View& variable, const View& view) {
    outputs_.emplace_back(view, buffer_of(variable));
    return view;
  }
  // Lets any output overwrite this input.
  void spare(const View& input) { spares_.push_back(buffer_of(input)); }

  const PackedPlan& fuse(const Target& target = {}) {
    Program program = recorder_.take_program();
    for (const auto& [view, replaced] : outputs_) {
      program.buffers[buffer_of(view)].kind = Buffer::Kind::kOutput;
      program.buffers[buffer_of(view)].replaces = replaced;
    }
    for (const int buffer : spares_) program.buffers[buffer].is_spare = true;
    return plan_.emplace(std::move(program), target, host_).packed();
  }

  // Runs the plan, with an output in an input's memory wherever the plan allows that. All other
  // memory starts full of NaNs, so that reading what was never written shows.
  void run() {
    for (const auto& [view, replaced] : outputs_) {
      const int donor = plan_->packed().donor_of(buffer_of(view));
      void* base =
          donor >= 0 ? memory_.at(donor).base : garbage(view.count() * size_of(view.dtype));
      memory_[buffer_of(view)] = View::row_major(view.dtype, base, view.shape);
    }
    std::vector<void*> addresses(plan_->packed().buffer_count());
    for (const auto& [buffer, view] : memory_) addresses[buffer] = view.base;
    std::vector<void*> arenas;
    for (const int64_t bytes : plan_->packed().arena_bytes()) arenas.push_back(garbage(bytes));
    plan_->run(host_, addresses, arenas);
  }

  // The present contents of an input, or of an output after `run`.
  Bits read(const View& view) const { return space_.get(memory_.at(buffer_of(view))); }

 private:
  void* garbage(int64_t bytes) {
    return space_.put(DType::kUint8, {bytes}, Bits(bytes, 0xFF)).base;
  }

  reference::ReferenceBackend reference_;
  HostBackend& host_;
  Recorder recorder_{host_, reference_};
  Workspace space_{host_};
  std::map<int, View> memory_;  // The real memory of each input and output, by buffer number.
  // Each output, with the buffer number of the variable that it updates, or -1.
  std::vector<std::pair<View, int>> outputs_;
  std::vector<int> spares_;  // The buffer numbers of the inputs that may be overwritten.
  std::optional<Plan> plan_;
};

}  // namespace samebits::fusion::test

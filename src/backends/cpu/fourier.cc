// The shortcut for Fourier transforms. A signal goes through all its stages while it is in the
// cache. Threads share the signals, or the stages' work if there are few signals.

#include <utility>

#include "backends/cpu/backend.h"

namespace samebits::cpu {
namespace {

// Whether the kernels can read or write the signals of [outer, inner, element, part] where they
// are.
bool is_direct(const View& signals) {
  const bool has_pairs = signals.shape[3] == 2 && signals.strides[3] == 1;
  return signals.strides[2] == 1 || (has_pairs && signals.strides[2] == 2);
}

// Whether each element of the signals is next to that of the following signal, as in the columns of
// a complex matrix.
bool are_side_by_side(const View& signals) {
  return signals.shape[3] == 2 && signals.strides[3] == 1 && signals.strides[1] == 2;
}

Parts parts_of(const View& signals, int64_t outer, int64_t inner) {
  const int64_t offset = outer * signals.strides[0] + inner * signals.strides[1];
  return {signals.address(offset),
          signals.shape[3] == 2 ? signals.address(offset + signals.strides[3]) : nullptr,
          signals.strides[2]};
}

// Transforms one signal, or up to `group` that are side by side, at a time, in memory of its own.
class SignalTransform {
 public:
  SignalTransform(CpuBackend& backend, std::span<const FourierStage> stages, bool is_inverse,
                  const FourierEnding& ending, DType type, int64_t length, int64_t group)
      : backend_(backend),
        stages_(stages),
        is_inverse_(is_inverse),
        ending_(ending),
        length_(length),
        kernels_(backend.kernels().fourier(type)),
        // The padding keeps the four planes off each other's cache sets.
        planes_(backend, type, {4, round_up(length * group, 16) + 80}) {}

  // Writes the first `count` results.
  void run(const Parts& input, const Parts& output, int64_t count) const {
    Parts values = input;
    int turn = 0;
    const auto next_planes = [&] {
      turn ^= 2;
      return Parts{plane(turn), plane(turn + 1)};
    };
    if (input.stride != 1 || input.im == nullptr || stages_.empty()) {
      values = next_planes();
      kernels_.read(input, length_, values);
    }
    bool is_transposed = true;
    for (const FourierStage& stage : stages_) {
      if (is_transposed && stage.positions <= stage.done) {
        is_transposed = false;
        const Parts earlier = std::exchange(values, next_planes());
        transpose(earlier, stage.done, values);
      }
      const Parts earlier = std::exchange(values, next_planes());
      run_stage({stage, is_inverse_, is_transposed, earlier, values, Range{0, stage.positions},
                 Range{0, stage.done}});
    }
    kernels_.write(values, length_, is_inverse_, ending_, output, count);
  }

  // Each signal of [1, signal, element, part] has a lane to itself, as if the stages had already
  // done that many times as much. The transform must have no ending.
  void run_side_by_side(const View& input, const View& output) const {
    const int64_t lanes = input.shape[1];
    const int64_t bytes = size_of(input.dtype);
    const auto in_tensor = [](const View& view, int64_t element) {
      const int64_t offset = element * view.strides[2];
      return Parts{view.address(offset), view.address(offset + 1), 2};
    };
    const auto in_planes = [&](int turn, int64_t element) {
      return Parts{plane(turn) + element * lanes * bytes,
                   plane(turn + 1) + element * lanes * bytes};
    };
    // The elements are far apart, so the processor would not fetch them ahead by itself.
    const auto prefetch = [&](const View& view, int64_t element) {
      constexpr int64_t kAhead = 8;
      const std::byte* first = view.address((element + kAhead) * view.strides[2]);
      for (int64_t i = 0; i < 2 * lanes * bytes; i += 64) __builtin_prefetch(first + i);
    };
    for (int64_t i = 0; i < length_; ++i) {
      prefetch(input, i);
      kernels_.read(in_tensor(input, i), lanes, in_planes(0, i));
    }
    int turn = 0;
    for (FourierStage stage : stages_) {
      stage.done *= lanes;
      kernels_.run_stage({stage, is_inverse_, false, in_planes(turn, 0), in_planes(turn ^ 2, 0),
                          Range{0, stage.positions}, Range{0, stage.done}});
      turn ^= 2;
    }
    for (int64_t i = 0; i < output.shape[2]; ++i) {
      prefetch(output, i);
      kernels_.write(in_planes(turn, i), length_, is_inverse_, {}, in_tensor(output, i), lanes);
    }
  }

 private:
  static constexpr int64_t kShare = 1 << 13;  // The elements that are worth a thread.

  std::byte* plane(int index) const {
    return planes_.view().address(index * planes_.view().strides[0]);
  }
  bool is_shared() const { return length_ > kShare && backend_.thread_count() > 1; }

  // Turns [done, position] into [position, done].
  void transpose(const Parts& from, int64_t done, const Parts& to) const {
    const DType type = planes_.view().dtype;
    const int64_t positions = length_ / done;
    for (const auto& [source, target] : {std::pair(from.re, to.re), std::pair(from.im, to.im)}) {
      if (length_ <= kShare) {
        backend_.kernels().copy_matrix(size_of(type), target, done, source,
                                       {positions, done, 1, positions});
      } else {
        backend_.copy(View::row_major(type, source, {done, positions}).transposed(),
                      View::row_major(type, target, {positions, done}));
      }
    }
  }

  void run_stage(const StageTask& whole) const {
    if (!is_shared()) {
      kernels_.run_stage(whole);
      return;
    }
    const int64_t rows = (whole.is_transposed ? whole.done : whole.positions).count;
    const bool cuts_positions = whole.is_transposed != (rows >= 16);
    const int64_t total = (cuts_positions ? whole.positions : whole.done).count;
    const int64_t grain = round_up(divide_up(kShare * total, length_), rows >= 16 ? 1 : 16);
    backend_.split(total, grain, [&](int64_t first, int64_t last) {
      StageTask task = whole;
      (cuts_positions ? task.positions : task.done) = {first, last - first};
      kernels_.run_stage(task);
    });
  }

  CpuBackend& backend_;
  const std::span<const FourierStage> stages_;
  const bool is_inverse_;
  const FourierEnding ending_;
  const int64_t length_;
  const FourierKernels kernels_;
  const Array planes_;
};

}  // namespace

void CpuBackend::transform(std::span<const FourierStage> stages, bool is_inverse,
                           const FourierEnding& ending, const View& input, const View& output) {
  // Signals that run across memory are taken a group of neighbours at a time.
  constexpr int64_t kGroup = 16;
  const bool runs_across = !is_direct(input) || !is_direct(output);
  const bool shares_vectors = runs_across && are_side_by_side(input) && are_side_by_side(output) &&
                              input.shape[1] >= kGroup / 2 &&
                              ending.kind == FourierEnding::Kind::kNothing;
  const int64_t group = runs_across ? std::min(kGroup, input.shape[1]) : 1;
  const int64_t groups = divide_up(input.shape[1], group);
  const auto run_groups = [&](CpuBackend& backend, int64_t first, int64_t last) {
    const SignalTransform transform(backend, stages, is_inverse, ending, input.dtype,
                                    input.shape[2], shares_vectors ? group : 1);
    const auto run = [&](const View& from, const View& to, int64_t outer, int64_t inner) {
      transform.run(parts_of(from, outer, inner), parts_of(to, outer, inner), to.shape[2]);
    };
    if (!runs_across) {
      for (int64_t i = first; i < last; ++i) run(input, output, i / groups, i % groups);
      return;
    }
    // The padding keeps the copies of the signals off each other's cache sets.
    const Array inputs(backend, input.dtype, {1, group, input.shape[2] + 8, input.shape[3]});
    const Array outputs(backend, input.dtype, {1, group, output.shape[2] + 8, output.shape[3]});
    const View given = inputs.view().sliced(2, 0, input.shape[2]);
    const View found = outputs.view().sliced(2, 0, output.shape[2]);
    for (int64_t i = first; i < last; ++i) {
      const Range own = Range{0, input.shape[1]}.part(i % groups * group, group);
      const auto in_tensor = [&](const View& view) {
        return view.sliced(0, i / groups, 1).sliced(1, own.first, own.count);
      };
      if (shares_vectors) {
        transform.run_side_by_side(in_tensor(input), in_tensor(output));
        continue;
      }
      backend.copy(in_tensor(input), given.sliced(1, 0, own.count));
      for (int64_t j = 0; j < own.count; ++j) run(given, found, 0, j);
      backend.copy(found.sliced(1, 0, own.count), in_tensor(output));
    }
  };
  const int64_t tasks = input.shape[0] * groups;
  if (tasks < thread_count()) {
    const FlushMode mode(true);
    run_groups(*this, 0, tasks);
    return;
  }
  constexpr int64_t kElementCost = 32;
  split_backends(tasks, divide_up(kThreadGrain, kElementCost * group * input.shape[2]), run_groups);
}

}  // namespace samebits::cpu

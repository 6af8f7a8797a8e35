// Fusion changes no bit: seeded random programs give the same results fused as they do when the
// reference back end runs them primitive by primitive.

#include <gtest/gtest.h>

#include "backends/cpu/backend.h"
#include "fusion_harness.h"

namespace samebits::fusion::test {
namespace {

// Issues a random program on matrices. The same seed issues the same primitives on any `Ops`.
class RandomProgram {
 public:
  RandomProgram(Ops& ops, uint64_t seed) : ops_(ops), sampler_(seed) {
    dtype_ = sampler_.pick(std::array{kFloat, kFloat, DType::kFloat16, DType::kBfloat16});
    for (int i = 0; i < 2; ++i) values_.push_back(new_input({extent(), extent()}));
    for (int64_t left = sampler_.between(4, 16); left > 0; --left) {
      values_.push_back(next_value());
      if (left == 1 || sampler_.one_in(4)) outputs.push_back(values_.back());
    }
  }

  std::vector<View> inputs;
  std::vector<View> outputs;

 private:
  int64_t extent() { return sampler_.pick(Dims{1, 3, 4, 4}); }

  View new_input(const Dims& shape) {
    const Bits bits = sampler_.moderate(dtype_, element_count(shape), -2, 1);
    return inputs.emplace_back(ops_.input(dtype_, shape, bits));
  }

  // Mostly the latest value, sometimes transposed, reversed or cut short.
  View operand() {
    View x = sampler_.one_in(3) ? sampler_.pick(values_) : values_.back();
    if (sampler_.one_in(5)) x = x.transposed();
    if (sampler_.one_in(8)) x = x.sliced(1, x.shape[1] - 1, x.shape[1], -1);
    if (sampler_.one_in(8) && x.shape[0] > 1) x = x.from(0, 1);
    return x;
  }

  // An operand whose shape `suits`, or else a new input of the shape `otherwise`.
  View partner(const std::function<bool(const Dims&)>& suits, const Dims& otherwise) {
    for (int attempt = 0; attempt < 4; ++attempt) {
      if (View y = operand(); suits(y.shape)) return y;
    }
    return new_input(otherwise);
  }

  View concatenated(const View& x, const View& y) {
    View both = ops_.make(dtype_, {x.shape[0], x.shape[1] + y.shape[1]});
    ops_.backend().copy(x, both.sliced(1, 0, x.shape[1]));
    ops_.backend().copy(y, both.from(1, x.shape[1]));
    return both;
  }

  View next_value() {
    using enum Function;
    const View x = operand();
    switch (sampler_.between(0, 9)) {
      case 0:
        return ops_.copy(x);
      case 1: {
        const Function function = sampler_.pick(std::array{kNegate, kAbsolute, kTanh, kSigmoid});
        return ops_.map(x, [&](Value value) { return call(function, {value}); });
      }
      case 2: {
        const Function function = sampler_.pick(std::array{kAdd, kMaximum});
        return ops_.reduce(function, x, static_cast<int>(sampler_.between(0, 1)));
      }
      case 3:
        return ops_.matmul(x, partner([&](const Dims& shape) { return shape[0] == x.shape[1]; },
                                      {x.shape[1], extent()}));
      case 4:
        return concatenated(
            x, partner([&](const Dims& shape) { return shape[0] == x.shape[0]; }, x.shape));
      case 5: {
        const View wide = ops_.map(x, kFloat, [](Value value) { return value; });
        return ops_.map(ops_.running_sum(wide), dtype_, [](Value value) { return value; });
      }
      case 6: {
        const float first = sampler_.one_in(2) ? 0.3F : -1.7F;
        const int64_t count = sampler_.one_in(2) ? 1 : x.shape[1];
        return ops_.add(x, ops_.known({count}, counting(count, first)));
      }
      default: {
        const Function function = sampler_.pick(std::array{kAdd, kSubtract, kMultiply, kMinimum});
        const View y =
            partner([&](const Dims& shape) { return can_broadcast(shape, x.shape); }, x.shape);
        return ops_.map(x, y, [&](Value a, Value b) { return call(function, {a, b}); });
      }
    }
  }

  Ops& ops_;
  Sampler sampler_;
  DType dtype_;
  std::vector<View> values_;
};

// Every input is marked as free to overwrite, so outputs take the inputs' memory wherever the plan
// allows.
void expect_unfused_bits(HostBackend* host, const Target& target, uint64_t first_seed) {
  int64_t recorded_steps = 0;
  int64_t fused_steps = 0;
  for (uint64_t seed = first_seed; seed < first_seed + 100; ++seed) {
    Unfused unfused;
    const RandomProgram expected(unfused, seed);
    Fused fused(host);
    const RandomProgram program(fused, seed);
    for (const View& input : program.inputs) fused.spare(input);
    for (const View& output : program.outputs) fused.output(output);
    recorded_steps += fused.recorder().step_count();
    fused_steps += std::ssize(fused.fuse(target).unpack_steps());
    fused.run();
    for (size_t i = 0; i < program.outputs.size(); ++i) {
      ASSERT_EQ(fused.read(program.outputs[i]), unfused.read(expected.outputs[i]))
          << "output " << i << " of seed " << seed;
    }
  }
  EXPECT_LT(fused_steps, recorded_steps * 2 / 3) << "too little was fused for this to show much";
}

TEST(FusedEqualsUnfused, OnTheReferenceBackEnd) { expect_unfused_bits(nullptr, {}, 0); }

TEST(FusedEqualsUnfused, WhenFusedAsForAGpu) {
  expect_unfused_bits(nullptr, {.compiles = true}, 100);
}

TEST(FusedEqualsUnfused, WhenKernelsTakeFewBuffers) {
  expect_unfused_bits(nullptr, {.compiles = true, .limits = {.most_buffers = 4}}, 200);
}

TEST(FusedEqualsUnfused, OnEachInstructionSetOfTheCpu) {
  ASSERT_FALSE(cpu::available_kernels().empty());
  ThreadPool threads(1);
  for (const cpu::Kernels* kernels : cpu::available_kernels()) {
    cpu::CpuBackend backend(*kernels, threads);
    expect_unfused_bits(&backend, {}, 300);
  }
}

}  // namespace
}  // namespace samebits::fusion::test

#include <memory>

#include "runtime/random_streams.h"
#include "tensorflow/adapters/adapters.h"

namespace samebits::plugin {
namespace {

// The values of tf.random.Algorithm. Outside XLA, auto-select means Philox.
constexpr int64_t kPhilox = 1;
constexpr int64_t kAutoSelect = 3;

// Three words: the key, then the counter.
class State {
 public:
  explicit State(Backend& backend) : words_(backend, DType::kUint64, {3}) {}
  void* memory() const { return words_.view().base; }
  ops::Philox philox() const {
    return {words_.view().sliced(0, 0, 1), words_.view().sliced(0, 1, 2)};
  }

 private:
  const Array words_;
};

View seed_input(const Call& call, int index) {
  View seed = call.input(index);
  require(seed.shape == Dims{2}, "seed must have shape [2], not ", seed.shape);
  return seed;
}

View random_output(Call& call) { return call.output(0, call.integer_vector(0, "shape")); }

}  // namespace

Kernel stateful_kernel(const Attributes& attributes, Draw draw) {
  const auto stream = std::make_shared<RandomStream>(
      attributes.node_name(), attributes.integer("seed"), attributes.integer("seed2"));
  return [draw, stream](Call& call) {
    const View output = random_output(call);
    const std::array<uint64_t, 3> words = stream->reserve(output.count());
    const State state(call.backend());
    call.backend().upload(state.memory(), words.data(), sizeof words);
    draw(call.backend(), state.philox(), output);
  };
}

Kernel seeded_kernel(Draw draw) {
  return [draw](Call& call) {
    const State state(call.backend());
    ops::scramble_seed(call.backend(), seed_input(call, 1), state.philox());
    draw(call.backend(), state.philox(), random_output(call));
  };
}

Kernel keyed_kernel(Draw draw) {
  return [draw](Call& call) {
    const ops::Philox philox{call.input(1), call.input(2)};
    const int64_t algorithm = call.integer_scalar(3, "alg");
    require(algorithm == kPhilox || algorithm == kAutoSelect,
            "Unsupported algorithm id: ", algorithm);
    require(philox.key.shape == Dims{1}, "key must have shape [1], not ", philox.key.shape);
    require(philox.counter.rank() == 1 && philox.counter.count() >= 2,
            "counter must be a vector with length at least 2; got shape: ", philox.counter.shape);
    draw(call.backend(), philox, random_output(call));
  };
}

Kernel key_and_counter(const Attributes& /*attributes*/) {
  return [](Call& call) {
    const View seed = seed_input(call, 0);
    ops::scramble_seed(call.backend(), seed, {call.output(0, {1}), call.output(1, {2})});
  };
}

}  // namespace samebits::plugin

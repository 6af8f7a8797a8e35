#include "ops/random.h"

#include "core/value.h"

namespace samebits::ops {

void uniform(Backend& backend, const Philox& philox, const View& output) {
  // The word's low bits become the fraction of a number in [1, 2).
  const int bits = fraction_bits(output.dtype);
  Expression e({output.count()});
  const Value fraction = (e.result(DType::kInt32) & ((1 << bits) - 1)) << (23 - bits);
  e.store(output.reshaped(e.shape()), bitcast(fraction | 0x3F800000, DType::kFloat32) - 1);
  backend.random({Distribution::kBits, philox.key, philox.counter, e});
}

void normal(Backend& backend, const Philox& philox, const View& output) {
  backend.random({Distribution::kNormal, philox.key, philox.counter,
                  Expression::writing(output.reshaped({output.count()}))});
}

void scramble_seed(Backend& backend, const View& seed, const Philox& output) {
  // One round of Philox with a fixed key and the seed as its counter gives the key, and the high
  // half of the counter.
  const Array state(backend, DType::kUint64, {5});
  const View fixed_key = state.view().sliced(0, 0, 1);
  const View wide_seed = state.view().sliced(0, 1, 2);
  const View mixed = state.view().sliced(0, 3, 2);
  Expression widen({1});
  widen.store(fixed_key, widen.constant(DType::kUint64, 0x02461E293EC8F720));
  for (int i = 0; i < 2; ++i) {
    widen.store(wide_seed.sliced(0, i, 1), cast(widen.load(seed.sliced(0, i, 1)), DType::kUint64));
  }
  backend.elementwise(widen);

  const View words = View::row_major(DType::kInt32, mixed.address(), {4});
  backend.random({Distribution::kBits, fixed_key, wide_seed, Expression::writing(words)});

  Expression split({1});
  split.store(output.key, split.load(mixed.sliced(0, 0, 1)));
  split.store(output.counter.sliced(0, 0, 1), split.constant(DType::kUint64, 0));
  split.store(output.counter.sliced(0, 1, 1), split.load(mixed.sliced(0, 1, 1)));
  backend.elementwise(split);
}

}  // namespace samebits::ops

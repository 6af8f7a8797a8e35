#include "ops/layers/linear_attention.h"

#include "ops/matmul.h"

namespace samebits::ops {

void LinearAttention::run(Backend& backend, const View& state, const View& output) const {
  for (int64_t position = 0; position < query.shape[2]; ++position) {
    Scratch scratch(backend);
    const auto now = [&](const View& view, const View& whole) {
      return view.broadcast_to(whole.shape).sliced(2, position, 1);
    };
    if (log_decay) {
      scratch.store(state, [&](Expression& e) {
        const Value fading = as_computed(e.load(now(*log_decay, key).transposed()), state.dtype);
        return e.load(state) * unary<Function::kExp>(fading);
      });
    }
    View written = now(value, value);
    if (rate) {
      const View recalled = scratch.product(now(key, key), state);
      written = scratch.map(written.shape, [&](Expression& e) {
        const Value missing = e.load(written) - e.load(recalled);
        return as_computed(e.load(now(*rate, value)), state.dtype) * missing;
      });
    }
    scratch.store(state, [&](Expression& e) {
      const Value term = e.load(now(key, key).transposed()) * e.load(written);
      return e.load(state) + term;
    });
    const View result = now(output, output).split(1, state.shape[1]);
    const View read =
        scratch.product(now(query, query).split(1, state.shape[1]), state.expanded(2));
    scratch.store(result,
                  [&](Expression& e) { return e.load(read) * e.parameter(read.dtype, scale); });
  }
}

}  // namespace samebits::ops

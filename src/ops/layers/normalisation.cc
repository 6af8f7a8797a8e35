#include "ops/layers/normalisation.h"

namespace samebits::ops {

Standardiser::Standardiser(Scratch& scratch, const View& input, const Dims& axes, float epsilon,
                           bool centres)
    : scratch_(scratch), input_(input) {
  const int64_t count = input.permuted(axes).count();
  if (centres) {
    const View total = scratch.reduce(Function::kAdd, input.shape, axes,
                                      [&](Expression& e) { return e.load(input); });
    mean_ = scratch.map(total.shape, [&](Expression& e) {
      return e.load(total) / e.parameter(total.dtype, count);
    });
  }
  const View squares = scratch.reduce(Function::kAdd, input.shape, axes, [&](Expression& e) {
    const Value distance = centred(e);
    return distance * distance;
  });
  inverse_deviation_ = scratch.map(squares.shape, [&](Expression& e) {
    const Value variance = e.load(squares) / e.parameter(squares.dtype, count);
    return like(variance, 1) /
           unary<Function::kSquareRoot>(variance + parameter_like(variance, epsilon));
  });
}

Value Standardiser::centred(Expression& e) const {
  const Value x = e.load(input_);
  return mean_ ? x - e.load(*mean_) : x;
}

void Standardiser::store(const std::optional<View>& scale, const std::optional<View>& offset,
                         const View& output) const {
  scratch_.store(output, [&](Expression& e) {
    Value y = standard(e);
    if (scale) y = y * as_computed(e.load(*scale), y.type);
    return offset ? y + as_computed(e.load(*offset), y.type) : y;
  });
}

}  // namespace samebits::ops

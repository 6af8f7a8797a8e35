// The activations that exported models have as single operators. Each is rounded after every step
// shown.
#pragma once

#include <numbers>

#include "ops/layers/scratch.h"

namespace samebits::ops {

inline Value logistic(Value x) { return unary<Function::kSigmoid>(x); }
inline Value exact_gelu(Value x) {
  return x * 0.5 * (unary<Function::kErf>(x * (std::numbers::sqrt2 / 2)) + 1);
}
inline Value tanh_gelu(Value x) {
  constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * 0.5 * (unary<Function::kTanh>((x + x * x * x * 0.044715) * kRootOfTwoOverPi) + 1);
}
inline Value swish(Value x, float alpha) { return x * logistic(x * parameter_like(x, alpha)); }
inline Value mish(Value x) { return x * unary<Function::kTanh>(unary<Function::kSoftplus>(x)); }
inline Value affine(Value x, float alpha, float beta) {
  return x * parameter_like(x, alpha) + parameter_like(x, beta);
}
inline Value hard_sigmoid(Value x, float alpha, float beta) {
  return maximum(minimum(affine(x, alpha, beta), 1), 0);
}
// x where it is not negative, and elsewhere depth * (exp(x) - 1).
inline Value scaled_elu(Value x, float depth) {
  return select(x < 0, unary<Function::kExpm1>(x) * parameter_like(x, depth), x);
}
inline Value leak(Value x, Value slope) { return select(x > 0, x, x * slope); }
inline Value thresholded(Value x, float threshold) {
  return select(x > parameter_like(x, threshold), x, like(x, 0));
}

}  // namespace samebits::ops

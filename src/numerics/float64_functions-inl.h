// The math functions in float64 other than exp, log, pow and sigmoid, which share their outer steps
// with float32. Only the CPU computes these, so they need not be inlined.

template <size_t kCount, WideReal F>
SAMEBITS_INLINE F fitted(const std::array<double, kCount>& coefficients, F x) {
  F sum(coefficients.back());
#pragma GCC unroll 40
  for (size_t i = kCount - 1; i > 0; --i) sum = fused(sum, x, F(coefficients[i - 1]));
  return sum;
}

// Below this magnitude, a function that starts as x + c x^2 or x + c x^3 rounds to x. Returning x
// keeps the higher powers, which may be subnormal, out of the result.
inline constexpr double kWideTiny = 0x1p-55;

// Returns `result` unless x is tiny or NaN.
template <WideReal F>
SAMEBITS_INLINE F unless_tiny(F x, F result) {
  return canonical_nan(choose(F(kWideTiny) <= absolute(x), result, flush(x)));
}

// The value of an odd function at x, given its value at |x|.
template <WideReal F>
SAMEBITS_INLINE F odd_function(F x, F of_magnitude) {
  return unless_tiny(x, from_bits(to_bits(of_magnitude) ^ sign_bit(x)));
}

// These two are for rare branches and long functions, which gain nothing from a copy of their own.
template <WideReal F>
[[gnu::noinline]] F called_exponential(F high, F low = F(0)) {
  return exponential_of_sum(high, low);
}

template <WideReal F>
[[gnu::noinline]] F called_logarithm(F x) {
  return logarithm(x);
}

// expm1(x), for |x| from kWideTiny on.
template <WideReal F>
SAMEBITS_INLINE F growth_of(F x) {
  const Whole<F> n = rounded_whole(x * F(std::numbers::log2e));
  const F r_high = fused(n.value, F(-kWideLn2High), x);
  const F r_low = n.value * F(-kWideLn2Low);
  const F r = r_high + r_low;
  const F scale = from_bits(to_bits(F(1)) + (n.integer << 52));
  const Extended<F> head = exact_sum(scale - F(1), scale * r_high);
  const F near = head.high + fused(scale, fused(r * r, fitted(kExpm1Fit, r), r_low), head.low);
  const auto is_far = F(37) < absolute(x);
  return any_lane(is_far) ? choose(is_far, called_exponential(x) - F(1), near) : near;
}

template <WideReal F>
SAMEBITS_INLINE F exponential_minus_one(F x) {
  return unless_tiny(x, growth_of(x));
}

template <WideReal F>
F logarithm_of_one_plus(F x) {
  const Extended<F> sum = exact_sum(F(1), x);
  const Extended<F> log = extended_logarithm(sum.high);
  return unless_tiny(
      x, with_special_logarithms(sum.high, log.high + (log.low + quotient(sum.low, sum.high))));
}

template <WideReal F>
F softplus(F x) {
  const F bend = logarithm_of_one_plus(called_exponential(negate(absolute(flush(x)))));
  return canonical_nan(choose(x < F(0), bend, x + bend));
}

// Returns `near` where x is at most 20, and elsewhere exp(x) / 2, which must not overflow on the
// way.
template <WideReal F>
F unless_half_of_exponential(F x, F near) {
  if (!any_lane(F(20) < x)) return near;
  const F factor = called_exponential(x * F(0.5));
  const F far = choose(x < F(709), called_exponential(x) * F(0.5), factor * F(0.5) * factor);
  return choose(F(20) < x, far, near);
}

template <WideReal F>
SAMEBITS_INLINE F hyperbolic_tangent(F x) {
  const F size = absolute(x);
  const F growth = growth_of(F(2) * choose(size < F(20), size, F(20)));
  return odd_function(x, quotient(growth, growth + F(2)));
}

template <WideReal F>
F hyperbolic_sine(F x) {
  const F growth = growth_of(absolute(x));
  const F near = (growth + quotient(growth, growth + F(1))) * F(0.5);
  return odd_function(x, unless_half_of_exponential(absolute(x), near));
}

template <WideReal F>
F hyperbolic_cosine(F x) {
  const F size = absolute(flush(x));
  const F growth = called_exponential(size);
  const F near = (growth + quotient(F(1), growth)) * F(0.5);
  return choose(is_nan(x), nan_of<F>(), unless_half_of_exponential(size, near));
}

// The last step of asinh and acosh: log(1 + excess), or log(2x) for a large x.
template <WideReal F>
F area_of(F x, F excess) {
  const F near = logarithm_of_one_plus(excess);
  const auto is_far = F(0x1p28) < x;
  return any_lane(is_far) ? choose(is_far, called_logarithm(x) + F(std::numbers::ln2), near) : near;
}

template <WideReal F>
F area_sine(F x) {
  const F size = absolute(x);
  const F excess = size + quotient(size * size, F(1) + root(fused(size, size, F(1))));
  return odd_function(x, area_of(size, excess));
}

template <WideReal F>
F area_cosine(F x) {
  const F above = x - F(1);
  return choose(F(1) <= x, area_of(x, above + root(fused(above, above, F(2) * above))),
                nan_of<F>());
}

template <WideReal F>
F area_tangent(F x) {
  const F size = absolute(x);
  const F result = logarithm_of_one_plus(quotient(F(2) * size, F(1) - size)) * F(0.5);
  return odd_function(x, choose(F(1) < size, nan_of<F>(), result));
}

// exp(-x^2) times the rest of erfc(x), for x of at least 1/2.
template <WideReal F>
F erfc_of_large(F x) {
  const Extended<F> square = exact_product(x, x);
  const F fit = fitted(kErfcFit, quotient(x - F(3), x + F(3)));
  const F rest = quotient(fit, x + F(0.5));
  // The relative error of that quotient is made up for in the exponent.
  const F shortfall = quotient(fused(negate(rest), F(0.5), fused(negate(rest), x, fit)), fit);
  const F decay = called_exponential(negate(square.high), shortfall - square.low);
  return choose(F(27) < x, F(0), flush_product(decay * rest));
}

template <WideReal F>
F error_function(F x) {
  const F size = absolute(x);
  F result = size * fitted(kErfFit, size * size);
  if (any_lane(F(1) <= size)) result = choose(size < F(1), result, F(1) - erfc_of_large(size));
  return choose(size < F(kWideTiny), flush(x) * F(kErfFit[0]), odd_function(x, result));
}

template <WideReal F>
F complementary_error_function(F x) {
  const auto is_large = F(0.5) <= x;
  F result = any_lane(is_large) ? erfc_of_large(x) : x;
  if (any_lane(x < F(0.5))) result = choose(is_large, result, F(1) - error_function(x));
  return choose(is_nan(x), nan_of<F>(), result);
}

template <WideReal F>
F inverse_error_function(F operand) {
  const F x = flush(operand);
  const F w = negate(called_logarithm((F(1) - x) * (F(1) + x)));
  F result = flush_product(x * fitted(kErfinvNearFit, w - F(2)));
  if (any_lane(F(4) <= w)) {
    const F s = root(w);
    // What the root's rounding lost.
    const F shortfall = quotient(fused(negate(s), s, w), F(2) * s);
    const F far = choose(s < F(3.5), fitted(kErfinvFarFit, s - F(2.75) + shortfall),
                         fitted(kErfinvFarthestFit, s - F(4.75) + shortfall));
    result = choose(w < F(4), result, x * far);
  }
  result = choose(absolute(x) == F(1), x * infinity_of<F>(), result);
  return choose(absolute(x) <= F(1), result, nan_of<F>());
}

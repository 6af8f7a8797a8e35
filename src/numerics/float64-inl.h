// The inner steps of exp, log and pow in float64, which only the CPU computes. They use Taylor
// series.

// A number type that holds float64. Its overloads take the place of those for any `Real`.
template <class F>
concept WideReal = Real<F> &&(Format<F>::kFractionBits == 52);

// ln 2 as the sum of two doubles. The first has 32 bits, so its product with an exponent is exact.
inline constexpr double kWideLn2High = 0x1.62e42feep-1;
inline constexpr double kWideLn2Low = 0x1.a39ef35793c76p-33;

// Adding this to a number below 2^51 in magnitude rounds it, and leaves it in the sum's low bits.
inline constexpr double kWideShift = 0x1.8p52;

template <WideReal F>
SAMEBITS_INLINE Whole<F> rounded_whole(F x) {
  const F shifted = x + F(kWideShift);
  return {shifted - F(kWideShift), to_bits(shifted) - to_bits(F(kWideShift))};
}

// exp(high + low), for |low| <= ulp(high). The caller must deal with NaN.
template <WideReal F>
SAMEBITS_INLINE F exponential_of_sum(F high, F low) {
  using Bits = BitsOf<F>;
  const Whole<F> n = rounded_whole(high * F(0x1.71547652b82fep+0));
  const F r_high = fused(n.value, F(-kWideLn2High), high);
  const F r_low = fused(n.value, F(-kWideLn2Low), low);
  const F r = r_high + r_low;
  F series(0.0);
  double factorial = 87178291200;
#pragma GCC unroll 13
  for (int k = 14; k >= 2; --k) {
    series = fused(series, r, F(1 / factorial));
    factorial /= k;
  }
  const Extended<F> head = ordered_sum(F(1), r_high);
  const Bits unscaled = to_bits(head.high + (head.low + fused(r * r, series, r_low)));
  const F result = from_bits(unscaled + (n.integer << 52));
  if (!any_lane(!(absolute(high) < F(700)))) return result;
  const Bits exponent = (unscaled >> 52) + n.integer;
  const F bounded = choose(signed_less(Bits(2046), exponent), infinity_of<F>(),
                           choose(signed_less(exponent, Bits(1)), F(0), result));
  return choose(F(710) < high, infinity_of<F>(), choose(F(-710) < high, bounded, F(0)));
}

// log(x) to about 64 bits, for positive normal x. With x = 2^exponent * (1 + f), it uses log(1 + f)
// = 2 atanh(s), where s = f / (2 + f).
template <WideReal F>
SAMEBITS_INLINE Extended<F> extended_logarithm(F x) {
  using Bits = BitsOf<F>;
  const Bits one = to_bits(F(1));
  const Bits biased = (to_bits(x) + (one - Bits(0x3FE6A09E667F3BCD))) >> 52;
  const F exponent = from_bits(to_bits(F(kWideShift)) + biased) - F(kWideShift + 1023);
  const F f = from_bits(to_bits(x) + one - (biased << 52)) - F(1);
  const Extended<F> divisor = ordered_sum(F(2), f);
  const F s = quotient(f, divisor.high);
  const F s_low =
      quotient(fused(negate(s), divisor.low, fused(negate(s), divisor.high, f)), divisor.high);

  const Extended<F> square = exact_product(s, s);
  const Extended<F> cube = exact_product(square.high, s);
  const F cube_low = fused(square.high * F(3), s_low, fused(square.low, s, cube.low));
  F series(0.0);
#pragma GCC unroll 12
  for (int k = 27; k >= 5; k -= 2) series = fused(series, square.high, F(2.0 / k));
  // The constant is the rounding error of 2.0 / 3.
  series = fused(series, square.high, F(0x1.5555555555555p-55));
  const F two_thirds(2.0 / 3);
  const Extended<F> term = exact_product(cube.high, two_thirds);
  const F term_low = fused(cube.high, series, fused(cube_low, two_thirds + series, term.low));

  const Extended<F> first = ordered_sum(exponent * F(kWideLn2High), s + s);
  const Extended<F> second = ordered_sum(first.high, term.high);
  const F small = fused(exponent, F(kWideLn2Low), fused(F(2), s_low, first.low + second.low));
  return ordered_sum(second.high, small + term_low);
}

template <WideReal F>
SAMEBITS_INLINE F logarithm_of_normal(F x) {
  return extended_logarithm(x).high;
}

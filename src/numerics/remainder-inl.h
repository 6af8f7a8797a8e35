// C's fmod, which is exact, for float32 and float64.

// Long division of the significands, a fixed number of bits at a time. The running remainder is a
// whole number of either sign, smaller than the divisor.
template <Real F>
SAMEBITS_INLINE F remainder_of(F dividend, F divisor) {
  using Bits = BitsOf<F>;
  using Word = typename Format<F>::Word;
  constexpr int kBits = Format<F>::kFractionBits;
  constexpr Word kBias = Format<F>::kInfinity >> (kBits + 1);
  constexpr Word kStep = kBits - 2;
  const F x = flush(dividend);
  const F y = flush(divisor);
  const Bits fraction(Format<F>::kTiny - 1);
  const Bits whole((kBias + kBits) << kBits);
  const Bits exponent = magnitude_bits(y) >> kBits;
  const F modulus = from_bits((to_bits(y) & fraction) | whole);
  const F inverse = quotient(F(1), modulus);
  const F shift = from_bits(whole | Bits(Format<F>::kTiny >> 1U));

  F rest = from_bits((to_bits(x) & fraction) | whole);
  Bits left = (magnitude_bits(x) >> kBits) - exponent;
  for (Word done = 0; done <= 2 * kBias + kStep; done += kStep) {
    rest = fused(shift - fused(rest, inverse, shift), modulus, rest);
    const auto goes_on = signed_less(Bits(0), left);
    if (!any_lane(goes_on)) break;
    const Bits step =
        choose(goes_on, choose(signed_less(left, Bits(kStep)), left, Bits(kStep)), Bits(0));
    rest = rest * from_bits((step + Bits(kBias)) << kBits);
    left = left - step;
  }
  rest = absolute(choose(rest < F(0), rest + modulus, rest));

  const Bits scaling = exponent - Bits(kBias + kBits);
  const auto vanishes =
      either(rest == F(0), signed_less((to_bits(rest) >> kBits) + scaling, Bits(1)));
  F result = choose(vanishes, F(0), from_bits(to_bits(rest) + (scaling << kBits)));
  result = choose(absolute(x) < absolute(y), x, with_sign_of(result, x));
  return choose(both(absolute(x) < infinity_of<F>(), F(0) < absolute(y)), result, nan_of<F>());
}

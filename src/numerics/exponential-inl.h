// exp, log and the functions built on them. The inner steps here are for float32. float64-inl.h
// overloads the steps that exp, log, pow and sigmoid call, so those four work in float64 too.

// ln 2 as the sum of two floats. The first has 15 bits, so its product with an exponent is exact.
inline constexpr float kLn2High = 0x1.62e4p-1F;
inline constexpr float kLn2Low = 0x1.7f7d1cp-20F;

// An exponential in the form 2^doublings * (1 + head + tail).
template <class F>
struct SplitExp {
  BitsOf<F> doublings;
  F head;
  F tail;
};

// Splits exp(high + low) into that form. It needs |low| <= ulp(high) and |high| <= 128.
template <Real F>
SAMEBITS_INLINE SplitExp<F> split_exp(F high, F low) {
  const Whole<F> n = nearest_whole(high, F(0x1.715476p+0F));
  const F r_high = fused(n.value, F(-kLn2High), high);
  const F r_low = fused(n.value, F(-kLn2Low), low);
  const F r = r_high + r_low;
  const F series = polynomial(r, 0x1p-1F, 0x1.555554p-3F, 0x1.5554f8p-5F, 0x1.1112d8p-7F,
                              0x1.6d3a44p-10F, 0x1.9e730ap-13F);
  return {n.integer, r_high, fused(r * r, series, r_low)};
}

// Returns x * 2^doublings for a positive x. The scaling is done on the bits, so that no subnormal
// arises for a processor to round in its own way.
template <Real F>
SAMEBITS_INLINE F scale_by(F x, BitsOf<F> doublings) {
  using Bits = BitsOf<F>;
  const Bits exponent = (to_bits(x) >> 23) + doublings;
  const F scaled =
      choose(signed_less(exponent, Bits(1)), F(0), from_bits(to_bits(x) + (doublings << 23)));
  return choose(signed_less(Bits(254), exponent), infinity_of<F>(), scaled);
}

// If |x| is below this limit, exp(x) is a normal number.
inline constexpr float kNormalExpLimit = 87;

// Multiplies out a split exponential whose argument was within kNormalExpLimit of zero, so that it
// can neither overflow nor underflow.
template <Real F>
SAMEBITS_INLINE F normal_exponential(const SplitExp<F>& parts) {
  return from_bits(to_bits(F(1) + (parts.head + parts.tail)) + (parts.doublings << 23));
}

// exp(high + low), for |low| <= ulp(high). The caller must deal with NaN.
template <Real F>
SAMEBITS_INLINE F exponential_of_sum(F high, F low) {
  const SplitExp<F> parts = split_exp(high, low);
  if (!any_lane(!(absolute(high) < F(kNormalExpLimit)))) return normal_exponential(parts);
  const F result = scale_by(F(1) + (parts.head + parts.tail), parts.doublings);
  return choose(F(90) < high, infinity_of<F>(), choose(high < F(-90), F(0), result));
}

// expm1(x), within 1.24 ulp.
template <Real F>
SAMEBITS_INLINE F exponential_minus_one(F operand) {
  const F x = flush(operand);
  const SplitExp<F> parts = split_exp(x, F(0));
  const F scale = from_bits(to_bits(F(1)) + (parts.doublings << 23));
  const Extended<F> head = exact_sum(scale - F(1), scale * parts.head);
  F result = head.high + fused(scale, parts.tail, head.low);
  result =
      choose(F(16.5F) < x, exponential_of_sum(x, F(0)) - F(1), choose(x < F(-18), F(-1), result));
  return choose(is_nan(x), nan_of<F>(), choose(absolute(x) < F(0x1p-26F), x, result));
}

// exp(x), within 0.85 ulp.
template <Real F>
SAMEBITS_INLINE F exponential(F x) {
  // The fast path needs no flush, because a subnormal gives 1 whether it is flushed or not.
  if (!any_lane(!(absolute(x) < F(kNormalExpLimit)))) return exponential_of_sum(x, F(0));
  return choose(is_nan(x), nan_of<F>(), exponential_of_sum(flush(x), F(0)));
}

// A positive normal number as 2^exponent * (1 + offset), with 1 + offset in [sqrt(1/2), sqrt(2)).
template <class F>
struct SplitFloat {
  F exponent;
  F offset;
};

template <Real F>
SAMEBITS_INLINE SplitFloat<F> split_float(F x) {
  const BitsOf<F> exponent = signed_shift(to_bits(x) - BitsOf<F>(0x3F3504F3), 23);
  return {signed_to_real(exponent), from_bits(to_bits(x) - (exponent << 23)) - F(1)};
}

// log(x) + correction, for positive normal x and a correction that is small beside the result.
template <Real F, class... Correction>
SAMEBITS_INLINE F corrected_logarithm(F x, Correction... correction) {
  const auto [exponent, f] = split_float(x);
  const F series =
      polynomial(f, 0x1.555548p-2F, -0x1.000006p-2F, 0x1.99a476p-3F, -0x1.555c44p-3F,
                 0x1.233ba2p-3F, -0x1.fc28ccp-4F, 0x1.e6c01p-4F, -0x1.de01ccp-4F, 0x1.14730ep-4F);
  const Extended<F> head = ordered_sum(exponent * F(kLn2High), f);
  const F small = fused(exponent, F(kLn2Low), (head.low + ... + correction));
  return head.high + fused(f * f, fused(f, series, F(-0.5F)), small);
}

template <Real F>
SAMEBITS_INLINE F logarithm_of_normal(F x) {
  return corrected_logarithm(x);
}

// Returns `result` where x is positive and finite. Elsewhere it returns the special value of
// log(x): an infinity or NaN.
template <Real F>
SAMEBITS_INLINE F with_special_logarithms(F x, F result) {
  result = choose(x == infinity_of<F>(), x, result);
  result = choose(x == F(0), negate(infinity_of<F>()), result);
  return choose(F(0) <= x, result, nan_of<F>());
}

// log(x), within 0.83 ulp.
template <Real F>
SAMEBITS_INLINE F logarithm(F x) {
  const BitsOf<F> tiny(Format<F>::kTiny);
  // The fast path is for positive normal numbers. Adding the bits of the smallest normal to such a
  // number gives at least twice those bits, as a signed integer. For any other operand the sum is
  // smaller, or wraps round to a negative one.
  if (!any_lane(signed_less(to_bits(x) + tiny, tiny + tiny))) return logarithm_of_normal(x);
  return with_special_logarithms(flush(x), logarithm_of_normal(flush(x)));
}

// log1p(x), within 0.84 ulp.
template <Real F>
SAMEBITS_INLINE F logarithm_of_one_plus(F operand) {
  const F x = flush(operand);
  const Extended<F> sum = exact_sum(F(1), x);
  const F result = corrected_logarithm(sum.high, quotient(sum.low, sum.high));
  return choose(absolute(x) < F(0x1p-26F), x, with_special_logarithms(sum.high, result));
}

// log(x) to about 33 bits, for positive normal x. With x = 2^exponent * (1 + f), it uses log(1 + f)
// = 2 atanh(s), where s = f / (2 + f).
template <Real F>
SAMEBITS_INLINE Extended<F> extended_logarithm(F x) {
  const auto [exponent, f] = split_float(x);
  const Extended<F> divisor = ordered_sum(F(2), f);
  const F inverse = quotient(F(1), divisor.high);
  const F s = f * inverse;
  const F s_low = fused(negate(s), divisor.low, fused(negate(s), divisor.high, f)) * inverse;

  const Extended<F> square = exact_product(s, s);
  const Extended<F> cube = exact_product(square.high, s);
  const F cube_low = fused(square.high * F(3), s_low, fused(square.low, s, cube.low));
  const F two_thirds(0x1.555556p-1F);
  const F series = polynomial(square.high, -0x1.555556p-26F, 0x1.999998p-2F, 0x1.2493b6p-2F,
                              0x1.c63da8p-3F, 0x1.9083ecp-3F);
  const Extended<F> term = exact_product(cube.high, two_thirds);
  const F term_low = fused(cube.high, series, fused(cube_low, two_thirds + series, term.low));

  const Extended<F> first = ordered_sum(exponent * F(kLn2High), s + s);
  const Extended<F> second = ordered_sum(first.high, term.high);
  const F small = fused(exponent, F(kLn2Low), fused(F(2), s_low, first.low + second.low));
  return ordered_sum(second.high, small + term_low);
}

// pow(base, exponent), within 0.85 ulp, with the special values of C99.
template <Real F>
SAMEBITS_INLINE F power(F base, F exponent) {
  // A subnormal that is left unflushed compares equal to zero, and so takes a special value below.
  const F x = flush_operand(base);
  const F y = flush_operand(exponent);
  const F size = absolute(x);
  const F infinity = infinity_of<F>();
  const bool has_special =
      any_lane(!both(both(F(0) < size, size < infinity), absolute(y) < infinity));

  const Extended<F> log = extended_logarithm(size);
  const Extended<F> scaled = exact_product(y, log.high);
  F result = exponential_of_sum(scaled.high, fused(y, log.low, scaled.low));
  if (has_special) {
    result = choose(size == F(0), choose(y < F(0), infinity, F(0)), result);
    result = choose(size == infinity, choose(y < F(0), F(0), infinity), result);
    result = choose(size == F(1), F(1), result);
  }

  const auto whole = round_even(y) == y;
  const F half = choose(whole, y, F(0)) * F(0.5F);
  result = choose(round_even(half) == half, result, with_sign_of(result, x));
  if (!has_special) return choose(both(x < F(0), !whole), nan_of<F>(), result);
  const auto imaginary = both(both(x < F(0), size < infinity), !whole);
  result = choose(either(imaginary, either(is_nan(x), is_nan(y))), nan_of<F>(), result);
  return choose(either(x == F(1), y == F(0)), F(1), result);
}

// 1 / (1 + exp(-x)), within 2.41 ulp.
template <Real F>
SAMEBITS_INLINE F sigmoid(F x) {
  // No flush is needed, because a subnormal gives one half whether it is flushed or not.
  const F decay = exponential_of_sum(negate(absolute(x)), F(0));
  const F result = quotient(choose(x < F(0), decay, F(1)), F(1) + decay);
  return choose(is_number(x), result, nan_of<F>());
}

// log(1 + exp(x)), within 1.62 ulp.
template <Real F>
SAMEBITS_INLINE F softplus(F operand) {
  const F x = flush(operand);
  const F bend = logarithm_of_one_plus(exponential_of_sum(negate(absolute(x)), F(0)));
  return choose(is_nan(x), nan_of<F>(), choose(x < F(0), bend, x + bend));
}

// Scalar rules 1 to 6 of the contract, for float32 and float64. Zeros, subnormals and NaNs are
// recognised on integer bits, so the processor's flush mode has no say.

template <class F>
using BitsOf = decltype(to_bits(std::declval<F>()));

template <class F>
struct Format {
  using Element = decltype(element_of(std::declval<F>()));
  using Word = BitsOf<Element>;
  static constexpr int kFractionBits = std::numeric_limits<Element>::digits - 1;
  static constexpr Word kSign = Word{1} << (8 * sizeof(Word) - 1);
  static constexpr Word kTiny = Word{1} << kFractionBits;  // The smallest normal number.
  static constexpr Word kInfinity = kSign - kTiny;
  static constexpr Word kNan = kInfinity | (kTiny >> 1U);
};

template <Real F>
SAMEBITS_INLINE BitsOf<F> magnitude_bits(F x) {
  return to_bits(x) & BitsOf<F>(~Format<F>::kSign);
}

template <Real F>
SAMEBITS_INLINE BitsOf<F> sign_bit(F x) {
  return to_bits(x) & BitsOf<F>(Format<F>::kSign);
}

template <Real F>
SAMEBITS_INLINE auto is_nan(F x) {
  return signed_less(BitsOf<F>(Format<F>::kInfinity), magnitude_bits(x));
}

template <Real F>
SAMEBITS_INLINE F nan_of() {
  return from_bits(BitsOf<F>(Format<F>::kNan));
}

template <Real F>
SAMEBITS_INLINE F infinity_of() {
  return from_bits(BitsOf<F>(Format<F>::kInfinity));
}

// One comparison, where is_nan takes two steps.
template <Real F>
SAMEBITS_INLINE auto is_number(F x) {
  return x == x;  // NOLINT(misc-redundant-expression)
}

template <Real F>
SAMEBITS_INLINE F zero_below(F x, typename Format<F>::Word limit) {
  const auto small = signed_less(magnitude_bits(x), BitsOf<F>(limit));
  return from_bits(choose(small, sign_bit(x), to_bits(x)));
}

// Rules 2 and 3.
template <Real F>
SAMEBITS_INLINE F flush(F x) {
  return zero_below(x, Format<F>::kTiny);
}

// Rule 3, on what a bare operation gave. Where the processor is known to flush, that is nothing.
template <Real F>
SAMEBITS_INLINE F settled(F x) {
  return flush(x);
}

// Rule 4. x86 and Arm flush differently just under the smallest normal number; taking that number
// along hides the difference.
template <Real F>
SAMEBITS_INLINE F flush_product(F x) {
  return zero_below(x, Format<F>::kTiny + 1);
}

// Rule 5.
template <Real F>
SAMEBITS_INLINE F one_nan(F x) {
  return choose(is_nan(x), nan_of<F>(), x);
}

// The value as arithmetic sees it.
template <Real F>
SAMEBITS_INLINE F canonical(F x) {
  return one_nan(flush(x));
}

// For a dot product or sum, whose zero is +0.
template <Real F>
SAMEBITS_INLINE F canonical_total(F x) {
  return one_nan(choose(signed_less(magnitude_bits(x), BitsOf<F>(Format<F>::kTiny)), F(0), x));
}

template <Real F>
SAMEBITS_INLINE F add(F a, F b) {
  return canonical(flush(a) + flush(b));
}

template <Real F>
SAMEBITS_INLINE F subtract(F a, F b) {
  return canonical(flush(a) - flush(b));
}

template <Real F>
SAMEBITS_INLINE F multiply(F a, F b) {
  return one_nan(flush_product(flush(a) * flush(b)));
}

template <Real F>
SAMEBITS_INLINE F divide(F a, F b) {
  return one_nan(flush_product(quotient(flush(a), flush(b))));
}

template <Real F>
SAMEBITS_INLINE F multiply_add(F a, F b, F c) {
  const F result = one_nan(flush_product(fused(flush(a), flush(b), flush(c))));
  // The software fma of some drivers gets the sign of zero plus zero wrong.
  const auto zeros =
      both(both(result == F(0), flush(c) == F(0)), either(flush(a) == F(0), flush(b) == F(0)));
  return choose(zeros, from_bits((sign_bit(a) ^ sign_bit(b)) & sign_bit(c)), result);
}

template <Real F>
SAMEBITS_INLINE F square_root(F x) {
  return one_nan(root(flush(x)));
}

template <Real F>
SAMEBITS_INLINE F negate(F x) {
  return from_bits(to_bits(x) ^ BitsOf<F>(Format<F>::kSign));
}

template <Real F>
SAMEBITS_INLINE F absolute(F x) {
  return from_bits(magnitude_bits(x));
}

template <Real F>
SAMEBITS_INLINE F with_sign_of(F magnitude, F x) {
  return from_bits(magnitude_bits(magnitude) | sign_bit(x));
}

template <Real F>
SAMEBITS_INLINE auto equal(F a, F b) {
  return flush(a) == flush(b);
}

template <Real F>
SAMEBITS_INLINE auto less(F a, F b) {
  return flush(a) < flush(b);
}

template <Real F>
SAMEBITS_INLINE auto less_equal(F a, F b) {
  return flush(a) <= flush(b);
}

// Equal operands differ at most in the sign of zero, which AND makes + and OR makes -.
template <Real F>
SAMEBITS_INLINE F maximum(F a, F b) {
  const F x = flush(a);
  const F y = flush(b);
  const F larger = choose(x == y, from_bits(to_bits(x) & to_bits(y)), choose(x < y, y, x));
  return choose(either(is_nan(a), is_nan(b)), nan_of<F>(), larger);
}

template <Real F>
SAMEBITS_INLINE F minimum(F a, F b) {
  const F x = flush(a);
  const F y = flush(b);
  const F smaller = choose(x == y, from_bits(to_bits(x) | to_bits(y)), choose(x < y, x, y));
  return choose(either(is_nan(a), is_nan(b)), nan_of<F>(), smaller);
}

// From 2^kFractionBits on every number is whole, so adding that much rounds to a whole number.
template <Real F>
SAMEBITS_INLINE F round_even(F x) {
  const F whole(static_cast<typename Format<F>::Element>(Format<F>::kTiny));
  const F size = absolute(flush(x));
  return one_nan(choose(size < whole, with_sign_of((size + whole) - whole, x), x));
}

template <Real F>
SAMEBITS_INLINE F round_down(F x) {
  const F nearest = round_even(x);
  return choose(flush(x) < nearest, nearest - F(1), nearest);
}

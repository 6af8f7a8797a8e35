// The trigonometric functions and their inverses in float64, which only the CPU computes.

// pi / 2 as the sum of three doubles.
inline constexpr std::array<double, 3> kWideQuarterTurn = {
    0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

// An angle as a number of quarter turns, modulo 4, and a rest of at most about pi / 4.
template <class F>
struct WideAngle {
  BitsOf<F> quarters;
  Extended<F> rest;
};

// The reduction of Payne and Hanek: multiplies by those 192 bits of 2 / pi that decide the last two
// bits of the quotient and its fraction. x must be finite and at least 1.
inline WideAngle<double> reduce_huge_angle(double x) {
  using Wide = unsigned __int128;
  const uint64_t significand = (to_bits(x) << 12U >> 12U) | (uint64_t{1} << 52U);
  const uint64_t first_bit = (to_bits(x) >> 52U) - 1075 + 62;
  const auto word = [&](uint64_t i) {
    const uint64_t place = first_bit / 64 + i;
    const Wide pair = (Wide{kWideTwoOverPi[place]} << 64U) | kWideTwoOverPi[place + 1];
    return Wide{static_cast<uint64_t>(pair << (first_bit % 64) >> 64U)};
  };
  const Wide quarters =
      (significand * word(0) << 64U) + significand * word(1) + (significand * word(2) >> 64U);
  const auto fraction = static_cast<__int128>(quarters << 2U);
  const auto high = static_cast<double>(fraction >> 1);
  const auto low = static_cast<double>((fraction >> 1) - static_cast<__int128>(high));
  const Extended<double> rest = exact_product(high * 0x1p-127, kWideQuarterTurn[0]);
  const double small = fused(high, kWideQuarterTurn[1], low * kWideQuarterTurn[0]) * 0x1p-127;
  return {static_cast<uint64_t>(quarters >> 126U) + (fraction < 0 ? 1 : 0),
          ordered_sum(rest.high, rest.low + small)};
}

// x must be from 0 to kHugeAngle.
inline constexpr double kHugeAngle = 0x1p30;
template <WideReal F>
SAMEBITS_INLINE WideAngle<F> reduce_wide_angle(F x) {
  const Whole<F> n = rounded_whole(x * F(2 / std::numbers::pi));
  const Extended<F> second = exact_product(n.value, F(-kWideQuarterTurn[1]));
  const Extended<F> rest = exact_sum(fused(n.value, F(-kWideQuarterTurn[0]), x), second.high);
  return {n.integer, {rest.high, fused(n.value, F(-kWideQuarterTurn[2]), rest.low + second.low)}};
}

// The sine of an angle that is `more_quarters` quarter turns further on.
template <WideReal F>
SAMEBITS_INLINE F sine_of(const WideAngle<F>& angle, uint64_t more_quarters) {
  using Bits = BitsOf<F>;
  const auto [x, low] = angle.rest;
  const F square = x * x;
  const F dip = square * F(-0.5);
  const F sine = x + fused(x * square, fitted(kSineFit, square), fused(dip, low, low));
  const Extended<F> head = ordered_sum(F(1), dip);
  const F cosine = head.high + fused(square * square, fitted(kCosineFit, square),
                                     fused(negate(x), low, head.low));
  const Bits quarters = angle.quarters + Bits(more_quarters);
  return from_bits(to_bits(choose((quarters & Bits(1)) == Bits(0), sine, cosine)) ^
                   (quarters >> 1 << 63));
}

template <uint64_t kMoreQuarters>
double sine_of_huge(double x) {
  const bool is_huge = kHugeAngle < x && x < infinity_of<double>();
  return is_huge ? sine_of(reduce_huge_angle(x), kMoreQuarters) : nan_of<double>();
}

// The sine of an angle that is kMoreQuarters quarter turns beyond x, which must not be negative.
template <uint64_t kMoreQuarters, WideReal F>
SAMEBITS_INLINE F shifted_sine(F x) {
  const F result = sine_of(reduce_wide_angle(x), kMoreQuarters);
  if (!any_lane(F(kHugeAngle) < x)) return result;
  return choose(F(kHugeAngle) < x, lane_by_lane(sine_of_huge<kMoreQuarters>, x), result);
}

template <WideReal F>
F sine(F x) {
  return odd_function(x, shifted_sine<0>(absolute(x)));
}

template <WideReal F>
F cosine(F x) {
  return canonical_nan(choose(absolute(x) < F(kWideTiny), F(1), shifted_sine<1>(absolute(x))));
}

template <WideReal F>
F tangent(F x) {
  return odd_function(x, quotient(shifted_sine<0>(absolute(x)), shifted_sine<1>(absolute(x))));
}

// atan2(y, x), with the special values of C99.
template <WideReal F>
F arc_tangent_of_ratio(F y, F x) {
  const F rise = absolute(flush(y));
  const F run = absolute(flush(x));
  const auto is_steep = run < rise;
  const F smaller = choose(is_steep, run, rise);
  const F larger = choose(is_steep, rise, run);
  F ratio = choose(smaller == larger, F(1), flush_product(quotient(smaller, larger)));
  ratio = choose(smaller == F(0), F(0), ratio);
  // The angle is `eighths` eighths of a turn, plus or minus the arc tangent of a ratio up to 1/2.
  F eighths = choose(F(0.5) < ratio, F(1), F(0));
  ratio = choose(F(0.5) < ratio, quotient(ratio - F(1), ratio + F(1)), ratio);
  const F square = choose(absolute(ratio) < F(kWideTiny), F(0), ratio * ratio);
  F arc = fused(ratio * square, fitted(kArcTangentFit, square), ratio);
  eighths = choose(is_steep, F(2) - eighths, eighths);
  arc = choose(is_steep, negate(arc), arc);
  const auto points_left = signed_less(to_bits(x), BitsOf<F>(0));
  eighths = choose(points_left, F(4) - eighths, eighths);
  arc = choose(points_left, negate(arc), arc);
  const F angle =
      fused(eighths, F(kWideQuarterTurn[0] / 2), fused(eighths, F(kWideQuarterTurn[1] / 2), arc));
  return choose(either(is_nan(x), is_nan(y)), nan_of<F>(), with_sign_of(angle, y));
}

template <WideReal F>
F arc_tangent(F x) {
  return odd_function(x, arc_tangent_of_ratio(absolute(x), F(1)));
}

template <WideReal F>
F arc_sine(F x) {
  const F size = absolute(x);
  return odd_function(x, arc_tangent_of_ratio(size, root((F(1) - size) * (F(1) + size))));
}

template <WideReal F>
F arc_cosine(F x) {
  return arc_tangent_of_ratio(root((F(1) - x) * (F(1) + x)), x);
}

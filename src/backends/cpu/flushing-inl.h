// The contract's scalar rules on vectors, leaving out the flushes that the processor's flush mode
// already does. These overloads take the place of the templates in numerics/rules-inl.h.

// Rule 4. The processor has flushed every smaller result, so only the smallest normal number is
// left to flush.
template <std::floating_point T>
SAMEBITS_INLINE Lanes<T> flush_product(Lanes<T> x) {
  using Bits = Lanes<WordOf<T>>;
  const Bits tiny(Format<T>::kTiny);
  const Bits excess(hn::IfThenElseZero((magnitude_bits(x) == tiny).raw, tiny.raw));
  return from_bits(to_bits(x) ^ excess);
}

template <std::floating_point T>
SAMEBITS_INLINE Lanes<T> flush_operand(Lanes<T> x) {
  return x;
}

template <std::floating_point T>
SAMEBITS_INLINE Lanes<T> canonical_nan(Lanes<T> x) {
  return choose(is_number(x), x, nan_of<Lanes<T>>());
}

// If the operands are equal, a processor may return either. So both orders are computed and
// combined, which gives a zero the right sign. A NaN operand gives some NaN, and a subnormal may
// come through.
template <bool kIsMaximum, std::floating_point T>
SAMEBITS_INLINE Lanes<T> unflushed_extreme(Lanes<T> a, Lanes<T> b) {
  const auto one = kIsMaximum ? hn::Max(a.raw, b.raw) : hn::Min(a.raw, b.raw);
  const auto other = kIsMaximum ? hn::Max(b.raw, a.raw) : hn::Min(b.raw, a.raw);
  const Lanes<T> extreme(kIsMaximum ? hn::And(one, other) : hn::Or(one, other));
#if HWY_ARCH_X86
  // With a NaN, x86 returns its second operand. So one of the two is that NaN, which an OR keeps.
  if constexpr (!kIsMaximum) return extreme;
  const auto are_numbers = Lanes<T>(one) == Lanes<T>(other);
#else
  const auto are_numbers = both(is_number(a), is_number(b));
#endif
  return choose(are_numbers, extreme, nan_of<Lanes<T>>());
}

// A formula for a result that goes only into arithmetic and comparisons. Where it saves work, it
// may give any NaN instead of the canonical one of rule 5, and a subnormal instead of a zero.
template <class Formula>
struct ForArithmetic {
  static constexpr Function kFunction = Formula::kFunction;
  static constexpr bool kSavesWork =
      kFunction <= Function::kDivide || kFunction == Function::kMaximum ||
      kFunction == Function::kMinimum || kFunction == Function::kMultiplyAdd ||
      kFunction == Function::kRoundDown;

  template <class F>
  SAMEBITS_INLINE static F apply(F x) {
    return F(hn::Floor(x.raw));
  }
  template <class F>
  SAMEBITS_INLINE static F apply(F a, F b) {
    if constexpr (kFunction == Function::kAdd) return a + b;
    if constexpr (kFunction == Function::kSubtract) return a - b;
    if constexpr (kFunction == Function::kMultiply) return flush_product(a * b);
    if constexpr (kFunction == Function::kDivide) return flush_product(quotient(a, b));
    return unflushed_extreme<kFunction == Function::kMaximum>(a, b);
  }
  template <class F>
  SAMEBITS_INLINE static F apply(F a, F b, F c) {
    return flush_product(fused(a, b, c));
  }
};

#define SAMEBITS_ARITHMETIC(name, Name)                               \
  template <std::floating_point T>                                    \
  SAMEBITS_INLINE Lanes<T> name(Lanes<T> a, Lanes<T> b) {             \
    return canonical_nan(ForArithmetic<formulas::Name>::apply(a, b)); \
  }
SAMEBITS_ARITHMETIC(add, Add)
SAMEBITS_ARITHMETIC(subtract, Subtract)
SAMEBITS_ARITHMETIC(multiply, Multiply)
SAMEBITS_ARITHMETIC(divide, Divide)
#undef SAMEBITS_ARITHMETIC

template <std::floating_point T>
SAMEBITS_INLINE Lanes<T> multiply_add(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return canonical_nan(flush_product(fused(a, b, c)));
}

template <std::floating_point T>
SAMEBITS_INLINE Lanes<T> maximum(Lanes<T> a, Lanes<T> b) {
  return canonical(unflushed_extreme<true>(a, b));
}

template <std::floating_point T>
SAMEBITS_INLINE Lanes<T> minimum(Lanes<T> a, Lanes<T> b) {
  return canonical(unflushed_extreme<false>(a, b));
}

template <std::floating_point T>
SAMEBITS_INLINE Lanes<T> square_root(Lanes<T> x) {
  return canonical_nan(root(x));
}

template <std::floating_point T>
SAMEBITS_INLINE Lanes<T> round_even(Lanes<T> x) {
  return canonical_nan(Lanes<T>(hn::Round(x.raw)));
}

template <std::floating_point T>
SAMEBITS_INLINE Lanes<T> round_down(Lanes<T> x) {
  return canonical_nan(Lanes<T>(hn::Floor(x.raw)));
}

// The processor's conversions give the same bits, except in a NaN's payload.
SAMEBITS_INLINE Floats round_to_float16(Floats x) {
  if (any_lane(!is_number(x))) [[unlikely]] {
    return widen_float16(narrow_float16(x));
  }
  const hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> halves;
  return Floats(hn::PromoteTo(kFloats, hn::DemoteTo(halves, x.raw)));
}

template <std::floating_point T>
SAMEBITS_INLINE MaskOf<T> equal(Lanes<T> a, Lanes<T> b) {
  return a == b;
}

template <std::floating_point T>
SAMEBITS_INLINE MaskOf<T> less(Lanes<T> a, Lanes<T> b) {
  return a < b;
}

template <std::floating_point T>
SAMEBITS_INLINE MaskOf<T> less_equal(Lanes<T> a, Lanes<T> b) {
  return a <= b;
}

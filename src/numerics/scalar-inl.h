// The scalar number type, and with the built-in operators the whole vocabulary of the formulas.
// These are the bare IEEE operations: what they do with subnormals and NaNs varies by processor,
// and rules-inl.h hides that.

template <class F>
concept Real = !std::integral<F>;

// Their types tell the formulas which format a number type holds.
SAMEBITS_INLINE float element_of(float x) { return x; }
SAMEBITS_INLINE double element_of(double x) { return x; }

SAMEBITS_INLINE uint32_t to_bits(float x) { return std::bit_cast<uint32_t>(x); }
SAMEBITS_INLINE uint64_t to_bits(double x) { return std::bit_cast<uint64_t>(x); }
SAMEBITS_INLINE float from_bits(uint32_t x) { return std::bit_cast<float>(x); }
SAMEBITS_INLINE double from_bits(uint64_t x) { return std::bit_cast<double>(x); }

// Correctly rounded by IEEE 754, whether an instruction or the C library does them.
SAMEBITS_INLINE float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
SAMEBITS_INLINE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
SAMEBITS_INLINE float quotient(float a, float b) { return a / b; }
SAMEBITS_INLINE double quotient(double a, double b) { return a / b; }
SAMEBITS_INLINE float root(float x) { return __builtin_sqrtf(x); }
SAMEBITS_INLINE double root(double x) { return __builtin_sqrt(x); }

// These read the bits as two's complement.
SAMEBITS_INLINE float signed_to_real(uint32_t x) {
  return static_cast<float>(static_cast<int32_t>(x));
}
SAMEBITS_INLINE uint32_t signed_shift(uint32_t x, int count) {
  return static_cast<uint32_t>(static_cast<int32_t>(x) >> count);
}
SAMEBITS_INLINE bool signed_less(uint32_t a, uint32_t b) {
  return static_cast<int32_t>(a) < static_cast<int32_t>(b);
}
SAMEBITS_INLINE bool signed_less(uint64_t a, uint64_t b) {
  return static_cast<int64_t>(a) < static_cast<int64_t>(b);
}

SAMEBITS_INLINE uint32_t multiply_high(uint32_t a, uint32_t b) {
  return static_cast<uint32_t>((uint64_t{a} * b) >> 32U);
}

SAMEBITS_INLINE bool both(bool a, bool b) { return a && b; }
SAMEBITS_INLINE bool either(bool a, bool b) { return a || b; }
// Guards work that only some lanes need. Answering true is always allowed.
SAMEBITS_INLINE bool any_lane(bool mask) { return mask; }

template <class T>
SAMEBITS_INLINE T choose(bool mask, T yes, T no) {
  return mask ? yes : no;
}

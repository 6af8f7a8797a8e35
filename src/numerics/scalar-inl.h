// The number type of plain C++ scalars. These functions and the built-in operators are all that the
// formulas may use. They are the bare IEEE operations, whose treatment of subnormals and NaNs
// varies by processor. rules-inl.h hides those differences.

template <class F>
concept Real = !std::integral<F>;

// The return type of `element_of` tells the formulas which float format a number type holds.
SAMEBITS_INLINE float element_of(float x) { return x; }
SAMEBITS_INLINE double element_of(double x) { return x; }

SAMEBITS_INLINE uint32_t to_bits(float x) { return std::bit_cast<uint32_t>(x); }
SAMEBITS_INLINE uint64_t to_bits(double x) { return std::bit_cast<uint64_t>(x); }
SAMEBITS_INLINE float from_bits(uint32_t x) { return std::bit_cast<float>(x); }
SAMEBITS_INLINE double from_bits(uint64_t x) { return std::bit_cast<double>(x); }

// IEEE 754 requires these to be correctly rounded, whether an instruction or the C library does
// them.
SAMEBITS_INLINE float fused(float a, float b, float c) { return __builtin_fmaf(a, b, c); }
SAMEBITS_INLINE double fused(double a, double b, double c) { return __builtin_fma(a, b, c); }
SAMEBITS_INLINE float quotient(float a, float b) { return a / b; }
SAMEBITS_INLINE double quotient(double a, double b) { return a / b; }
SAMEBITS_INLINE float root(float x) { return __builtin_sqrtf(x); }
SAMEBITS_INLINE double root(double x) { return __builtin_sqrt(x); }

// The signed_ functions read the bits as two's complement.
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
// Whether the mask is true in any lane of a vector. Formulas use it only to skip work that no lane
// needs, so a number type may always answer true.
SAMEBITS_INLINE bool any_lane(bool mask) { return mask; }

template <class T>
SAMEBITS_INLINE T choose(bool mask, T yes, T no) {
  return mask ? yes : no;
}

// Applies a scalar function to each lane. Only float64, which no GPU computes, needs this.
SAMEBITS_INLINE double lane_by_lane(double (*function)(double), double x) { return function(x); }

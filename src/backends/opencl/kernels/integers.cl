// Rule 7: the twin of numerics/integers-inl.h, and of `convert` in numerics/conversions-inl.h.

#define INTEGER_FUNCTIONS(T, U, SIGNED)                                                       \
  INLINE T add_##T(T a, T b) { return (T)((U)a + (U)b); }                                     \
  INLINE T subtract_##T(T a, T b) { return (T)((U)a - (U)b); }                                \
  INLINE T multiply_##T(T a, T b) { return (T)((U)a * (U)b); }                                \
  INLINE T negate_##T(T a) { return (T)(0 - (U)a); }                                          \
  INLINE T divide_##T(T a, T b) {                                                             \
    const int flips = SIGNED && b == (T)(-1);                                                 \
    const T safe = a / (b == 0 || flips ? 1 : b);                                             \
    return b == 0 ? 0 : (flips ? negate_##T(a) : safe);                                       \
  }                                                                                           \
  INLINE T remainder_of_##T(T a, T b) {                                                       \
    return subtract_##T(a, multiply_##T(divide_##T(a, b), b));                                \
  }                                                                                           \
  INLINE T absolute_##T(T a) { return (T)MAGNITUDE(a); }                                      \
  INLINE T maximum_##T(T a, T b) { return a < b ? b : a; }                                    \
  INLINE T minimum_##T(T a, T b) { return a < b ? a : b; }                                    \
  INLINE int equal_##T(T a, T b) { return a == b; }                                           \
  INLINE int less_##T(T a, T b) { return a < b; }                                             \
  INLINE int less_equal_##T(T a, T b) { return a <= b; }                                      \
  INLINE T integer_power_##T(T base, T exponent) {                                            \
    T result = 1;                                                                             \
    for (; exponent > 0; exponent >>= 1) {                                                    \
      if (exponent & 1) result = multiply_##T(result, base);                                  \
      base = multiply_##T(base, base);                                                        \
    }                                                                                         \
    return result;                                                                            \
  }                                                                                           \
  INLINE T bit_and_##T(T a, T b) { return a & b; }                                            \
  INLINE T bit_or_##T(T a, T b) { return a | b; }                                             \
  INLINE T bit_xor_##T(T a, T b) { return a ^ b; }                                            \
  INLINE T shift_left_##T(T a, T b) { return (T)((U)a << ((U)b & (8 * sizeof(T) - 1))); }     \
  INLINE T shift_right_##T(T a, T b) { return a >> ((U)b & (8 * sizeof(T) - 1)); }

INTEGER_FUNCTIONS(int, uint, 1)
INTEGER_FUNCTIONS(long, ulong, 1)
INTEGER_FUNCTIONS(ulong, ulong, 0)

// Drivers differ on NaN and on values out of range, so the cast sees neither.
#define FLOAT_TO_INTEGER(T, LOWEST, HIGHEST, LIMIT)          \
  INLINE T float_to_##T(float x) {                           \
    if ((TO_BITS(x) & 0x7FFFFFFFu) > 0x7F800000u) return 0;  \
    if (x <= (float)(LOWEST)) return LOWEST;                 \
    if (x >= LIMIT) return HIGHEST;                          \
    return (T)x;                                             \
  }

FLOAT_TO_INTEGER(int, INT_MIN, INT_MAX, 0x1p31f)
FLOAT_TO_INTEGER(long, LONG_MIN, LONG_MAX, 0x1p63f)
FLOAT_TO_INTEGER(ulong, 0, ULONG_MAX, 0x1p64f)

INLINE float int_to_float(int x) { return (float)x; }

// A GPU has no 64-bit conversion, and what stands in for one may round twice.
INLINE float ulong_to_float(ulong x) {
  if (x == 0) return 0.0f;
  const int zeros = (int)LEADING_ZEROS(x);
  const ulong top = x << zeros;
  return round_significand(0, 127 + 63 - zeros, (uint)(top >> 39), (top << 25) != 0);
}

INLINE float long_to_float(long x) {
  return FROM_BITS(TO_BITS(ulong_to_float((ulong)absolute_long(x))) | (x < 0 ? 0x80000000u : 0u));
}


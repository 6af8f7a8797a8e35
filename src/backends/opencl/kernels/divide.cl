// Correctly rounded division and square root, of operands that are not subnormal. The caller
// flushes the result and replaces any NaN.

// sign * (significand + a little, if inexact) * 2^(exponent - 127 - 24), for 25 bits of significand.
INLINE float round_significand(uint sign, int exponent, uint significand, int inexact) {
  if (exponent < 1) return FROM_BITS(sign);
  if (exponent > 254) return FROM_BITS(sign | 0x7F800000u);
  const uint kept = significand >> 1;
  const uint up = significand & ((uint)inexact | kept) & 1u;
  return FROM_BITS(sign | (((uint)(exponent - 1) << 23) + kept + up));
}

#ifdef SOFTWARE_DIVIDE

INLINE float quotient(float a, float b) {
  const uint sign = (TO_BITS(a) ^ TO_BITS(b)) & 0x80000000u;
  const uint x = TO_BITS(a) & 0x7FFFFFFFu;
  const uint y = TO_BITS(b) & 0x7FFFFFFFu;
  const uint infinity = 0x7F800000u;
  if (x > infinity || y > infinity || (x == y && (x == 0 || x == infinity))) {
    return FROM_BITS(0x7FC00000u);
  }
  if (x == infinity || y == 0) return FROM_BITS(sign | infinity);
  if (x == 0 || y == infinity) return FROM_BITS(sign);

  uint rest = (x & 0x7FFFFFu) | 0x800000u;
  const uint divisor = (y & 0x7FFFFFu) | 0x800000u;
  const uint doubled = rest < divisor;
  rest <<= doubled;
  // Long division, eight bits at a time, so that 32-bit integers do.
  uint digits = 1;
  rest -= divisor;
  for (int step = 0; step < 3; ++step) {
    rest <<= 8;
    digits = (digits << 8) | (rest / divisor);
    rest %= divisor;
  }
  const int exponent = (int)(x >> 23) - (int)(y >> 23) + 127 - (int)doubled;
  return round_significand(sign, exponent, digits, rest != 0);
}

INLINE float root(float a) {
  const uint x = TO_BITS(a);
  if ((x & 0x7FFFFFFFu) == 0 || x == 0x7F800000u) return a;
  if (x > 0x7F800000u) return FROM_BITS(0x7FC00000u);

  const int exponent = (int)(x >> 23) + 127;
  uint rest = ((x & 0x7FFFFFu) | 0x800000u) << (1 + (exponent & 1));
  uint digits = 0;
  for (uint bit = 1u << 24; bit != 0; bit >>= 1) {
    const uint trial = 2 * digits + bit;
    if (trial <= rest) {
      rest -= trial;
      digits += bit;
    }
    rest <<= 1;
  }
  return round_significand(0, exponent >> 1, digits, rest != 0);
}

#else

INLINE float quotient(float a, float b) { return a / b; }
INLINE float root(float a) { return sqrt(a); }

#endif


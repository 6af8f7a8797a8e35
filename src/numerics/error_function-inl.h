// erf, erfc and erf's inverse, in float32.

// erfc(a) for a >= 0, as exp(-a^2) (1 + p) / (1 + 2a), where p is a polynomial in (a-2)/(a+2). The
// form is Shepherd and Laframboise's (1981).
template <Real F>
SAMEBITS_INLINE F gaussian_tail(F size) {
  const F a = choose(size < F(10), size, F(10));
  const F inverse = quotient(F(1), a + F(2));
  const F rough = (a - F(2)) * inverse;
  const F q = fused(fused(negate(a), rough, fused(F(-2), rough + F(1), a)), inverse, rough);
  const F p = polynomial(q, 0x1.1ba038p-2F, -0x1.7bf5ecp-4F, -0x1.540776p-3F, 0x1.4ffa22p-3F,
                         -0x1.bc37d8p-5F, -0x1.074858p-7F, 0x1.1e80e8p-7F, 0x1.4db93ap-10F,
                         -0x1.842bfcp-10F, -0x1.d0012p-12F, 0x1.aee95ep-13F, 0x1.c2ea8p-14F);
  const F share = quotient(F(1), fused(F(2), a, F(1)));
  const F scaled = fused(p, share, share);
  const F scaled_low = ((fused(F(-2) * a, scaled, F(1)) - scaled) + p) * share;

  const Extended<F> square = exact_product(a, a);
  const SplitExp<F> decay = split_exp(negate(square.high), negate(square.low));
  const F change = decay.head + decay.tail;
  return scale_by(scaled + fused(scaled, change, fused(scaled_low, change, scaled_low)),
                  decay.doublings);
}

// erfc(x), within 2.05 ulp.
template <Real F>
SAMEBITS_INLINE F complementary_error_function(F x) {
  const F tail = gaussian_tail(absolute(flush(x)));
  return choose(is_nan(x), nan_of<F>(), choose(flush(x) < F(0), F(2) - tail, tail));
}

// erf(size) for a size in [0, 1).
template <Real F>
SAMEBITS_INLINE F central_error_function(F size) {
  const F series = polynomial(size * size, 0x1.06eba8p-3F, -0x1.81273ep-2F, 0x1.ce2ce6p-4F,
                              -0x1.b7f71ap-6F, 0x1.53f224p-8F, -0x1.a3515ep-11F, 0x1.4771fcp-14F);
  return fused(series, size, size);
}

// erf(x), within 0.99 ulp.
template <Real F>
SAMEBITS_INLINE F error_function(F x) {
  const F size = absolute(flush(x));
  const auto is_central = size < F(1);
  F result = F(1) - gaussian_tail(size);
  if (any_lane(is_central)) result = choose(is_central, central_error_function(size), result);
  return choose(is_nan(x), nan_of<F>(), with_sign_of(result, x));
}

// erfinv(x), within 2.47 ulp. It is computed as x times a smooth function of w = -log(1 - x^2),
// after Giles (2010).
template <Real F>
SAMEBITS_INLINE F inverse_error_function(F x) {
  const F size = absolute(flush(x));
  const F w = negate(logarithm_of_normal(fused(negate(size), size, F(1))));
  const F centre = polynomial(w, -0x1.d203b8p-4F, 0x1.db2a18p-3F, 0x1.7a5f42p-7F, -0x1.30cdc8p-9F,
                              -0x1.34f93ep-13F, 0x1.1a9c3ap-14F, -0x1.55c5bp-17F, 0x1.5bb49cp-19F,
                              -0x1.ad2082p-22F);
  const F t = root(w) - F(2.5F);
  const F edge = polynomial(t, 0x1.2b0042p+1F, 0x1.f6ec82p-1F, 0x1.2046a8p-5F, -0x1.fe955ap-6F,
                            0x1.3289e8p-6F, -0x1.50b24p-8F, -0x1.11a002p-9F, 0x1.410566p-9F,
                            -0x1.f50bb2p-12F, -0x1.dc2a92p-12F, 0x1.0f9214p-12F, 0x1.abe04ep-17F,
                            -0x1.5ac08cp-15F, 0x1.22a1dep-17F);
  F result = choose(size < F(1), choose(w < F(2), fused(centre, size, size), edge * size),
                    infinity_of<F>());
  // For a smaller operand the true result is under 2^-126, so it is flushed.
  result = choose(size < F(0x1.20dd76p-126F), F(0), result);
  return choose(size <= F(1), with_sign_of(result, x), nan_of<F>());
}

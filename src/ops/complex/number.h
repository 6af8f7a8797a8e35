// A complex number inside an expression, as a pair of values.
#pragma once

#include "core/value.h"

namespace samebits::ops::complex {

struct Number {
  Value re;
  Value im;
};

// A real view gives an imaginary part of +0.
inline Number load(Expression& e, const View& view) {
  const Value re = e.load(view.part(0));
  return {re, is_complex(view.dtype) ? e.load(view.part(1)) : like(re, 0)};
}

// A real view takes the real part.
inline void store(Expression& e, const View& view, Number z) {
  e.store(view.part(0), z.re);
  if (is_complex(view.dtype)) e.store(view.part(1), z.im);
}

// These two take a real view that has the parts along `axis`, whose extent is 2, or 1 for the real
// part alone.
inline Number load_parts(Expression& e, const View& view, int axis) {
  const Value re = e.load(view.sliced(axis, 0, 1));
  return {re, view.shape[axis] == 2 ? e.load(view.sliced(axis, 1, 1)) : like(re, 0)};
}

inline void store_parts(Expression& e, const View& view, int axis, Number z) {
  e.store(view.sliced(axis, 0, 1), z.re);
  if (view.shape[axis] == 2) e.store(view.sliced(axis, 1, 1), z.im);
}

inline Number real_number(Value like_this, double number) {
  return {like(like_this, number), like(like_this, 0)};
}
inline Number conjugate(Number z) { return {z.re, -z.im}; }
inline Number times_i(Number z) { return {-z.im, z.re}; }
inline Number operator-(Number z) { return {-z.re, -z.im}; }
inline Number operator+(Number a, Number b) { return {a.re + b.re, a.im + b.im}; }
inline Number operator-(Number a, Number b) { return {a.re - b.re, a.im - b.im}; }
// With no fma, so that the factors commute and a number times its conjugate is real.
inline Number operator*(Number a, Number b) {
  return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}
inline Number select(Value condition, Number yes, Number no) {
  return {samebits::select(condition, yes.re, no.re), samebits::select(condition, yes.im, no.im)};
}

}  // namespace samebits::ops::complex

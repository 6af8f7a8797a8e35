#include "ops/complex/formulas.h"

#include <limits>

#include "core/shortcuts.h"

namespace samebits::ops::complex {
namespace {

using enum Function;
using samebits::select;

constexpr double kEndless = std::numeric_limits<double>::infinity();

Value size_of_part(Value x) { return unary<kAbsolute>(x); }
Number one_like(Number z) { return real_number(z.re, 1); }
Number scaled(Number z, double factor) { return {z.re * factor, z.im * factor}; }
Number over_i(Number z) { return {z.im, -z.re}; }
Number as_real(Value x) { return {x, like(x, 0)}; }
Value is_zero(Number z) { return samebits::equal(z.re, 0) & samebits::equal(z.im, 0); }

// A product in which a zero `exact` stays zero, even beside an infinity.
Value times_unless_zero(Value factor, Value exact) {
  return select(samebits::equal(exact, 0), exact, factor * exact);
}

// Huge and tiny parts are scaled by a power of two, so that their squares stay in range.
Value hypotenuse(Number z) {
  const double limit = z.re.type == DType::kFloat32 ? 0x1p40 : 0x1p400;
  const Value larger = maximum(size_of_part(z.re), size_of_part(z.im));
  const auto by_size = [&](double if_huge, double if_tiny) {
    return select(larger > limit, like(larger, if_huge),
                  select(larger < 1 / limit, like(larger, if_tiny), like(larger, 1)));
  };
  const Value shrink = by_size(1 / (limit * limit), limit * limit);
  const Value re = z.re * shrink;
  const Value im = z.im * shrink;
  const Value length = unary<kSquareRoot>(call(kMultiplyAdd, {re, re, im * im})) *
                       by_size(limit * limit, 1 / (limit * limit));
  return select(
      samebits::equal(size_of_part(z.re), kEndless) | samebits::equal(size_of_part(z.im), kEndless),
      like(length, kEndless), length);
}

// Smith's method, which divides through by the divisor's larger part.
Number quotient(Number a, Number b) {
  const Value is_flat = size_of_part(b.re) >= size_of_part(b.im);
  const Number top = complex::select(is_flat, a, over_i(a));
  const Number bottom = complex::select(is_flat, b, over_i(b));
  const Value ratio = select(samebits::equal(bottom.im, 0), bottom.im, bottom.im / bottom.re);
  const Value divisor = call(kMultiplyAdd, {bottom.im, ratio, bottom.re});
  return {call(kMultiplyAdd, {top.im, ratio, top.re}) / divisor,
          call(kMultiplyAdd, {-top.re, ratio, top.im}) / divisor};
}

Number applied(Formula formula, Number z) { return formula({z, z}); }

}  // namespace

void apply_formula(Backend& backend, Formula formula, std::span<const View> inputs,
                   const View& output) {
  const auto is_dense = [&](const View& view) {
    return view.dtype == output.dtype && view.shape == output.shape && view.is_row_major();
  };
  Shortcuts* shortcuts = formula == multiply ? backend.shortcuts() : nullptr;
  if (shortcuts != nullptr && is_dense(inputs[0]) && is_dense(inputs.back()) && is_dense(output)) {
    shortcuts->multiply_complex(inputs[0], inputs.back(), output);
    return;
  }
  Expression e(output.shape);
  const Number x = load(e, inputs[0]);
  store(e, output, formula({x, inputs.size() > 1 ? load(e, inputs[1]) : x}));
  backend.elementwise(e);
}

void join_parts(Backend& backend, const View& re, const View& im, const View& output) {
  Expression e(output.shape);
  store(e, output, {e.load(re), e.load(im)});
  backend.elementwise(e);
}

void conjugate(Backend& backend, const View& input, const View& output) {
  Expression e(output.shape);
  store(e, output, conjugate(load(e, input)));
  backend.elementwise(e);
}

Number divide(const Operands& in) { return quotient(in.x, in.y); }
Number reciprocal(const Operands& in) { return quotient(one_like(in.x), in.x); }

Number squared_difference(const Operands& in) {
  const auto [re, im] = in.x - in.y;
  return as_real(re * re + im * im);
}

Number magnitude(const Operands& in) { return as_real(hypotenuse(in.x)); }
Number angle(const Operands& in) { return as_real(call(kAtan2, {in.x.im, in.x.re})); }

Number sign(const Operands& in) {
  const Value length = hypotenuse(in.x);
  return zero_if_zero(in.x, {in.x.re / length, in.x.im / length});
}

Number equal(const Operands& in) {
  const Value is_equal = samebits::equal(in.x.re, in.y.re) & samebits::equal(in.x.im, in.y.im);
  return {is_equal, is_equal};
}

Number not_equal(const Operands& in) {
  const Value differs = !equal(in).re;
  return {differs, differs};
}

Number square_root(const Operands& in) {
  const auto [re, im] = in.x;
  const Value larger = unary<kSquareRoot>(size_of_part(re) * 0.5 + hypotenuse(in.x) * 0.5);
  const Value smaller = select(is_zero(in.x), larger, size_of_part(im) / (larger * 2));
  const Value rise = select(re >= 0, smaller, larger);
  const Value is_below = bitcast(im, carrier_type(size_of(im.type))) < 0;
  return {select(re >= 0, larger, smaller), unary<kCanonical>(select(is_below, -rise, rise))};
}

Number reciprocal_root(const Operands& in) { return applied(reciprocal, square_root(in)); }

Number exponential(const Operands& in) {
  const Value growth = unary<kExp>(in.x.re);
  return {growth * unary<kCos>(in.x.im), times_unless_zero(growth, unary<kSin>(in.x.im))};
}

Number exponential_minus_one(const Operands& in) {
  const Value half = unary<kSin>(in.x.im * 0.5);
  return {unary<kExpm1>(in.x.re) * unary<kCos>(in.x.im) - half * half * 2, exponential(in).im};
}

Number logarithm(const Operands& in) { return {unary<kLog>(hypotenuse(in.x)), angle(in).re}; }

Number logarithm_of_one_plus(const Operands& in) {
  const auto [re, im] = in.x;
  const Number far = applied(logarithm, {re + 1, im});
  const Value near = unary<kLog1p>(call(kMultiplyAdd, {re, re + 2, im * im})) * 0.5;
  return {select(maximum(size_of_part(re), size_of_part(im)) < 0.5, near, far.re), far.im};
}

Number power(const Operands& in) {
  const Number result = applied(exponential, in.y * logarithm(in));
  return complex::select(
      is_zero(in.y), one_like(result),
      complex::select(is_zero(in.x) & (in.y.re > 0), real_number(result.re, 0), result));
}

Number hyperbolic_sine(const Operands& in) {
  const auto [re, im] = in.x;
  return {unary<kSinh>(re) * unary<kCos>(im), times_unless_zero(unary<kCosh>(re), unary<kSin>(im))};
}

Number hyperbolic_cosine(const Operands& in) {
  const auto [re, im] = in.x;
  return {unary<kCosh>(re) * unary<kCos>(im), times_unless_zero(unary<kSinh>(re), unary<kSin>(im))};
}

Number hyperbolic_tangent(const Operands& in) {
  const Value t = unary<kTanh>(in.x.re);
  const Value u = unary<kTan>(in.x.im);
  const Value stretch = unary<kCosh>(in.x.re);
  const Value divisor = t * u * (t * u) + 1;
  return {t * (u * u + 1) / divisor, u / stretch / stretch / divisor};
}

Number sine(const Operands& in) { return over_i(applied(hyperbolic_sine, times_i(in.x))); }
Number cosine(const Operands& in) { return applied(hyperbolic_cosine, times_i(in.x)); }
Number tangent(const Operands& in) { return over_i(applied(hyperbolic_tangent, times_i(in.x))); }

Number sigmoid(const Operands& in) {
  const Value is_low = in.x.re < 0;
  const Number decay = applied(exponential, complex::select(is_low, in.x, -in.x));
  return quotient(complex::select(is_low, decay, one_like(decay)), one_like(decay) + decay);
}

Number zero_if_zero(Number test, Number result) {
  return complex::select(is_zero(test), real_number(test.re, 0), result);
}

Number root_gradient(const Operands& in) {
  return zero_if_zero(in.y, quotient(scaled(in.y, 0.5), conjugate(in.x)));
}

Number reciprocal_root_gradient(const Operands& in) {
  return zero_if_zero(in.y, scaled(in.y, -0.5) * conjugate(in.x * in.x * in.x));
}

Number reciprocal_gradient(const Operands& in) {
  return zero_if_zero(in.y, -in.y * conjugate(in.x * in.x));
}

Number tanh_gradient(const Operands& in) { return in.y * (one_like(in.x) - in.x * in.x); }

Number sigmoid_gradient(const Operands& in) { return in.y * (in.x * (one_like(in.x) - in.x)); }

}  // namespace samebits::ops::complex

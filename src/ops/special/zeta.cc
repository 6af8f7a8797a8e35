// Hurwitz's zeta function, the sum of (q + k)^-s over k = 0, 1, ..., and polygamma, which is a
// multiple of it.
//
// The first terms are summed, and the Euler-Maclaurin formula gives the rest. A negative q needs a
// whole s. Its negative terms are then the difference of two more such sums:
//
//   zeta(s, q) = zeta(s, f) + (-1)^s (zeta(s, 1 - f) - zeta(s, 1 - q)), where f = q - floor(q).

#include "ops/special/functions.h"
#include "ops/special/tables.h"
#include "ops/widening.h"

namespace samebits::ops::special {
namespace {

constexpr int64_t kZetaSums = 3;
constexpr int64_t kDirectTerms = 9;

// The q of the sum that is numbered along the expression's first axis.
Value start_of_sum(Expression& e, Value q) {
  const Value sum = e.coordinate(DType::kInt32, 0);
  const Value floor = unary<Function::kRoundDown>(q);
  const Value of_negative =
      select(equal(sum, 0), q - floor, select(equal(sum, 1), floor + 1 - q, 1.0 - q));
  return select(q > 0, q, of_negative);
}

// The sum of (x + k)^-s over all k, for an x that is not small.
Value zeta_tail(Value s, Value x) {
  const Value first = call(Function::kPow, {x, -s});
  const Value inverse = 1.0 / x;
  Value derivative = first * s * inverse;
  Value corrections = first * 0.5;
  for (int k = 0; k < by_precision(x, 5, 12); ++k) {
    corrections = fma(derivative, kBernoulli[k], corrections);
    derivative = derivative * ((s + (2 * k + 1)) * inverse) * ((s + (2 * k + 2)) * inverse);
  }
  return call(Function::kPow, {x, 1.0 - s}) / (s - 1) + unless(equal(first, 0), 0, corrections);
}

// A positive q needs only the first sum. The back end must compute in host memory.
bool are_all_positive(Backend& backend, const View& q) {
  Expression terms(q.shape);
  terms.yield(cast(terms.load(q) > 0, DType::kInt32));
  int32_t answer = 0;
  backend.reduce({Function::kMinimum,
                  {0},
                  terms,
                  Expression::writing(View::row_major(DType::kInt32, &answer, {1}))});
  return answer != 0;
}

// Calls `finish` with zeta(order + shift, q), the order and q, and stores what it returns.
template <class Finish>
void with_zeta(Backend& backend, std::span<const View> inputs, int shift, const View& output,
               const Finish& finish) {
  const WidenedView orders(backend, inputs[0].broadcast_to(output.shape));
  const WidenedView starts(backend, inputs[1].broadcast_to(output.shape));
  backend.by_rows(output.count(), kZetaSums, [&](Backend& part, int64_t first, int64_t count) {
    const auto flat = [&](const View& view) {
      return view.reshaped({output.count()}).sliced(0, first, count);
    };
    const View order = flat(orders.view());
    const View q = flat(starts.view());
    const int64_t needed = part.is_gpu() || !are_all_positive(part, q) ? kZetaSums : 1;
    const Array sums(part, q.dtype, {needed, 1, count});
    Expression terms({needed, kDirectTerms, count});
    const Value step = cast(terms.coordinate(DType::kInt32, 1), q.dtype);
    terms.yield(call(Function::kPow,
                     {start_of_sum(terms, terms.load(q)) + step, -(terms.load(order) + shift)}));
    Expression tails(sums.view().shape);
    tails.store(sums.view(), tails.result(q.dtype) +
                                 zeta_tail(tails.load(order) + shift,
                                           start_of_sum(tails, tails.load(q)) + kDirectTerms));
    part.reduce({Function::kAdd, {1}, terms, tails});

    Expression e({1, 1, count});
    const auto sum = [&](int index) { return e.load(sums.view().sliced(0, index % needed, 1)); };
    const Value s = e.load(order) + shift;
    const Value start = e.load(q);
    const Value is_even = is_whole(s * 0.5);
    const Value negative_terms = sum(1) - sum(2);
    Value zeta = sum(0) + select(is_even, negative_terms, -negative_terms);
    zeta = select(is_whole(start), unless(is_even, kInfinite, like(s, kUndefined)), zeta);
    zeta = select(start > 0, sum(0), unless(!is_whole(s), kUndefined, zeta));
    zeta = unless(equal(s, 1), kInfinite, unless(!(s >= 1), kUndefined, zeta));
    e.store(flat(output).expanded(0).expanded(0), finish(zeta, e.load(order), start));
    part.elementwise(e);
  });
}

}  // namespace

void zeta(Backend& backend, std::span<const View> inputs, const View& output) {
  with_zeta(backend, inputs, 0, output, [](Value zeta, Value, Value) { return zeta; });
}

void polygamma(Backend& backend, std::span<const View> inputs, const View& output) {
  with_zeta(backend, inputs, 1, output, [](Value zeta, Value n, Value x) {
    // Rounding makes a small factorial exact.
    const Value factorial = nearest_whole(exp(log_gamma(n + 1)));
    const Value derivative = select(is_whole(n * 0.5), -factorial, factorial) * zeta;
    return select(equal(n, 0), digamma(x), unless((n < 0) | !is_whole(n), kUndefined, derivative));
  });
}

}  // namespace samebits::ops::special

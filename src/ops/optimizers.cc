#include "ops/optimizers.h"

namespace samebits::ops {
namespace {

Value root(Value x) { return unary<Function::kSquareRoot>(x); }
Value complement(Value x) { return like(x, 1) - x; }

// An exponential moving average.
void follow(Value& average, Value target, Value decay) {
  average = average + (target - average) * complement(decay);
}

template <int kCount>
std::array<Value, kCount> scalars_of(const Update& u) {
  std::array<Value, kCount> scalars{};
  std::copy_n(u.scalars.begin(), kCount, scalars.begin());
  return scalars;
}

void descend(Update& u, Value step) { u.state[0] = u.state[0] - step; }

}  // namespace

void gradient_descent(Update& u) { descend(u, u.gradient * u.scalars[0]); }

void momentum(Update& u) {
  const auto [rate, decay] = scalars_of<2>(u);
  const Value velocity = u.state[1] = u.state[1] * decay + u.gradient;
  descend(u, u.option ? u.gradient * rate + velocity * decay * rate : velocity * rate);
}

void keras_momentum(Update& u) {
  const auto [rate, decay] = scalars_of<2>(u);
  const Value push = u.gradient * rate;
  const Value velocity = u.state[1] = u.state[1] * decay - push;
  u.state[0] = u.state[0] + (u.option ? velocity * decay - push : velocity);
}

void adam(Update& u) {
  const auto [power1, power2, rate, beta1, beta2, epsilon] = scalars_of<6>(u);
  follow(u.state[1], u.gradient, beta1);
  follow(u.state[2], u.gradient * u.gradient, beta2);
  if (u.state.size() == 4) u.state[3] = maximum(u.state[3], u.state[2]);
  const Value direction =
      u.option ? u.gradient * complement(beta1) + beta1 * u.state[1] : u.state[1];
  const Value alpha = rate * root(complement(power2)) / complement(power1);
  descend(u, direction * alpha / (root(u.state.back()) + epsilon));
}

void adamax(Update& u) {
  const auto [power1, rate, beta1, beta2, epsilon] = scalars_of<5>(u);
  follow(u.state[1], u.gradient, beta1);
  u.state[2] = maximum(beta2 * u.state[2], unary<Function::kAbsolute>(u.gradient));
  descend(u, rate / complement(power1) * (u.state[1] / (u.state[2] + epsilon)));
}

void rmsprop(Update& u) {
  const auto [rate, rho, decay, epsilon] = scalars_of<4>(u);
  Value& square = u.state[u.state.size() - 2];
  follow(square, u.gradient * u.gradient, rho);
  Value spread = square;
  if (u.state.size() == 4) {
    follow(u.state[1], u.gradient, rho);
    spread = square - u.state[1] * u.state[1];
  }
  u.state.back() = u.state.back() * decay + u.gradient * rate / root(spread + epsilon);
  descend(u, u.state.back());
}

void adagrad(Update& u) {
  if (u.option) u.state[1] = u.state[1] + u.gradient * u.gradient;
  const Value size = root(u.state[1]);
  descend(u, u.gradient * u.scalars[0] / (u.scalars.size() == 2 ? size + u.scalars[1] : size));
}

void adadelta(Update& u) {
  const auto [rate, rho, epsilon] = scalars_of<3>(u);
  u.state[1] = u.state[1] * rho + u.gradient * u.gradient * complement(rho);
  const Value step = root(u.state[2] + epsilon) / root(u.state[1] + epsilon) * u.gradient;
  u.state[2] = u.state[2] * rho + step * step * complement(rho);
  descend(u, step * rate);
}

void ftrl(Update& u) {
  const auto [rate, l1, l2] = scalars_of<3>(u);
  const Value exponent = -u.scalars.back();
  const auto powered = [&](Value x) {
    return select(equal(exponent, 0.5), root(x), call(Function::kPow, {x, exponent}));
  };
  const auto times_rate = [&, factor = rate](Value x) { return u.option ? x * factor : x; };
  const auto over_rate = [&, divisor = rate](Value x) { return u.option ? x : x / divisor; };
  const Value weight = u.state[0];
  const Value push = u.scalars.size() == 5 ? u.gradient + u.scalars[3] * 2 * weight : u.gradient;
  const Value before = powered(u.state[1]);
  u.state[1] = u.state[1] + u.gradient * u.gradient;
  const Value after = powered(u.state[1]);
  const Value linear = u.state[2] =
      u.state[2] + (times_rate(push) - over_rate(after - before) * weight);
  const Value bound = times_rate(l1);
  const Value excess = maximum(minimum(linear, bound), -bound) - linear;
  u.state[0] =
      select(equal(excess, 0), like(excess, 0), excess / (over_rate(after) + times_rate(l2 * 2)));
}

}  // namespace samebits::ops

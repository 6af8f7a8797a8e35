#include "ops/samplers.h"

#include <algorithm>
#include <limits>
#include <numbers>
#include <numeric>
#include <vector>

#include "numerics/numerics.h"
#include "ops/elementwise.h"

namespace samebits::ops {
namespace {

using numerics::absolute;
using numerics::fused;
using numerics::logarithm;
using numerics::root;
using numerics::round_down;
using State = std::array<uint64_t, 3>;

constexpr uint64_t kCountersPerDraw = 256;
constexpr int64_t kDrawWidth = 64;  // A draw costs about as much as a row of so many elements.
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The angle must be in [0, 2 pi]. The draws' bits depend on this sum of Taylor's series.
std::array<double, 2> sine_and_cosine(double angle) {
  const double turns = numerics::round_even(angle * (2 / std::numbers::pi));
  const double rest =
      fused(turns, -0x1.1a62633145c07p-54, fused(turns, -std::numbers::pi / 2, angle));
  double sine = 1;
  double cosine = 1;
  for (int k = 18; k > 0; k -= 2) {
    sine = fused(-rest * rest / (k * (k + 1)), sine, 1.0);
    cosine = fused(-rest * rest / (k * (k - 1)), cosine, 1.0);
  }
  const std::array values = {sine * rest, cosine, -sine * rest, -cosine};
  const auto quadrant = static_cast<size_t>(turns);
  return {values[quadrant % 4], values[(quadrant + 1) % 4]};
}

double logarithm_of_one_plus(double x) {
  const double sum = 1 + x;
  return logarithm(sum) + (x - (sum - 1)) / sum;
}

// The difference between log(k!) and Stirling's approximation (k + 1/2) log(k + 1) - (k + 1) +
// log(2 pi) / 2.
double stirling_error(double k) {
  if (k < 10) return stirling_error(k + 1) + (k + 1.5) * logarithm((k + 2) / (k + 1)) - 1;
  const double inverse = 1 / (k + 1);
  const double square = inverse * inverse;
  return inverse * (1.0 / 12 - square * (1.0 / 360 - square * (1.0 / 1260 - square / 1680)));
}

double log_factorial(double k) {
  return (k + 0.5) * logarithm(k + 1) - (k + 1) + logarithm(2 * std::numbers::pi) / 2 +
         stirling_error(k);
}

// The hat function of Hörmann's transformed rejection, which turns a uniform into a candidate that
// the caller accepts or rejects.
struct Hat {
  double a;
  double b;
  double centre;

  struct Trial {
    double candidate;
    double margin;  // The distance from the uniform to the nearer end of its range.
    double height;  // A second uniform, which decides whether the candidate is accepted.
    double slope;   // The derivative of the transformation, at the first uniform.
  };

  Trial draw(Draws& draws) const {
    const double u = draws.uniform() - 0.5;
    const double margin = 0.5 - absolute(u);
    return {round_down((2 * a / margin + b) * u + centre), margin, draws.uniform(),
            a / (margin * margin) + b};
  }
};

// A binomial draw: the successes in `count` trials, whose probability `p` is at most 1/2.
double successes(const State& state, uint64_t number, double count, double p) {
  if (static_cast<float>(count * p) < 10) {
    constexpr uint64_t kCountersPerWait = 42;
    Draws draws(state, number * kCountersPerWait);
    int found = -1;
    for (double trials = 0; trials <= count; ++found) {
      trials -= round_down(-logarithm(draws.uniform()) / logarithm_of_one_plus(-p));
    }
    return found;
  }
  Draws draws(state, number * kCountersPerDraw);
  const double deviation = root(count * p * (1 - p));
  const double b = 1.15 + 2.53 * deviation;
  const Hat hat{-0.0873 + 0.0248 * b + 0.01 * p, b, count * p + 0.5};
  const double mode = round_down((count + 1) * p);
  const double odds = p / (1 - p);
  while (true) {
    const auto [k, margin, height, slope] = hat.draw(draws);
    if (margin >= 0.07 && height <= 0.92 - 4.2 / b) return k;
    if (k < 0 || k > count) continue;
    const double above_mode = count - mode + 1;
    const double above = count - k + 1;
    const double log_ratio = (mode + 0.5) * logarithm((mode + 1) / (odds * above_mode)) +
                             (count + 1) * logarithm(above_mode / above) +
                             (k + 0.5) * logarithm(odds * above / (k + 1)) + stirling_error(mode) +
                             stirling_error(count - mode) - stirling_error(k) -
                             stirling_error(count - k);
    if (logarithm(height * (2.83 + 5.1 / b) * deviation / slope) <= log_ratio) return k;
  }
}

// Draws a standard normal that lies in [low, high]. The bounds must have high >= -low.
double bounded_standard_normal(Draws& draws, double low, double high) {
  const double nearest = std::max(low, 0.0);
  const double rate = low > 1e100 ? low : (low + root(low * low + 4)) / 2;
  while (true) {
    double z = 0;
    double log_chance = 0;
    if ((high - low) * std::max(nearest, 0.5) <= 1) {
      z = low + (high - low) * draws.uniform();
      log_chance = (nearest - z) * (nearest / 2 + z / 2);
    } else if (low < 0) {
      z = draws.normal();
    } else {
      z = low - logarithm(1 - draws.uniform()) / rate;
      log_chance = -(z - rate) * (z - rate) / 2;
    }
    if (low <= z && z <= high && logarithm(draws.uniform()) <= log_chance) return z;
  }
}

double portable_gamma_draw(const State& state, uint64_t number,
                           std::span<const double> parameters) {
  const double alpha = parameters[0];
  if (!(alpha >= 0 && alpha < kInfinity)) return alpha == kInfinity ? alpha : kNan;
  Draws draws(state, number * kCountersPerDraw);
  if (alpha == 1) return -logarithm_of_one_plus(-draws.uniform());
  const double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3);
  const double c = 1.0 / 3 / root(d);
  while (true) {
    const double x = draws.normal();
    const double base = 1 + c * x;
    if (base <= 0) continue;
    const double cube = base * base * base;
    const double u = draws.uniform();
    if (u < 1 - 0.0331 * (x * x) * (x * x) ||
        logarithm(u) < x * x / 2 + d * (1 - cube + logarithm(cube))) {
      return d * cube * (alpha < 1 ? numerics::power(draws.uniform(), 1 / alpha) : 1);
    }
  }
}

double portable_poisson_draw(const State& state, uint64_t number,
                             std::span<const double> parameters) {
  const double rate = parameters[0];
  if (!(rate < kInfinity)) return rate;
  Draws draws(state, number * kCountersPerDraw);
  if (rate < 10) {
    const double limit = numerics::exponential(-rate);
    int events = 0;
    for (double product = draws.uniform(); product > limit; ++events) product *= draws.uniform();
    return events;
  }
  const double b = 0.931 + 2.53 * root(rate);
  const Hat hat{-0.059 + 0.02483 * b, b, rate + 0.43};
  while (true) {
    const auto [k, margin, height, slope] = hat.draw(draws);
    if (margin >= 0.07 && height <= 0.9277 - 3.6224 / (b - 2)) return k;
    if (k < 0 || (margin < 0.013 && height > margin)) continue;
    if (logarithm(height * (1.1239 + 1.1328 / (b - 3.4)) / slope) <=
        k * logarithm(rate) - rate - log_factorial(k))
      return k;
  }
}

double portable_binomial_draw(const State& state, uint64_t number,
                              std::span<const double> parameters) {
  const double count = parameters[0];
  const double p = parameters[1];
  if (count <= 0 || p <= 0) return 0;
  if (p >= 1 || !(count < kInfinity)) return count;
  if (p <= 0.5) return successes(state, number, count, p);
  return p > 0.5 ? count - successes(state, number, count, 1 - p) : kNan;
}

double portable_bounded_normal_draw(const State& state, uint64_t number,
                                    std::span<const double> parameters) {
  const double mean = parameters[0];
  const double deviation = parameters[1];
  const double low = (parameters[2] - mean) / deviation;
  const double high = (parameters[3] - mean) / deviation;
  require(deviation > 0 && parameters[2] < parameters[3] && low <= high &&
              std::min(absolute(low), absolute(high)) < kInfinity,
          "Invalid parameters: mean ", mean, ", deviation ", deviation, ", bounds ", parameters[2],
          " and ", parameters[3]);
  Draws draws(state, number * kCountersPerDraw);
  const double z = high >= -low ? bounded_standard_normal(draws, low, high)
                                : -bounded_standard_normal(draws, -high, -low);
  return std::clamp(mean + deviation * z, parameters[2], parameters[3]);
}

// The two normals of group `number`, from the first draws that are not truncated.
std::array<double, 2> portable_normal_pair(const State& state, uint64_t number, bool truncates) {
  Draws draws(state, truncates ? number * numerics::kCountersPerTruncatedGroup / 2 : number);
  std::array<double, 2> pair{};
  for (size_t found = 0; found < pair.size();) {
    for (const double draw : draws.normals()) {
      if (found < pair.size() && (!truncates || absolute(draw) < numerics::kTruncation))
        pair[found++] = draw;
    }
  }
  return pair;
}

// The x86 baseline has no fma instruction, so each `fused` would be a call of the C library. A
// function that draws is therefore compiled a second time, for the processors that have one.
#if defined(__x86_64__)
template <auto kDraw, class... Arguments>
[[gnu::target("fma"), gnu::flatten]] auto with_fma(const Arguments&... arguments) {
  return kDraw(arguments...);
}
#endif

template <auto kDraw, class... Arguments>
auto quickly(const Arguments&... arguments) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("fma")) return with_fma<kDraw>(arguments...);
#endif
  return kDraw(arguments...);
}

State state_of(Backend& backend, const Philox& philox) {
  State state{};
  backend.download(state.data(), philox.key.address(), sizeof(uint64_t));
  backend.download(&state[1], philox.counter.address(), 2 * sizeof(uint64_t));
  return state;
}

void deliver(Backend& backend, const std::vector<double>& values, const View& output) {
  cast(backend, Array(backend, DType::kFloat64, output.shape, values.data()).view(), output);
}

}  // namespace

Draws::Draws(const State& state, uint64_t skipped)
    : key_(std::bit_cast<std::array<uint32_t, 2>>(state[0])),
      counter_(std::bit_cast<std::array<uint32_t, 4>>(std::array{state[1], state[2]})),
      step_(skipped) {}

std::array<uint32_t, 4> Draws::words() {
  return numerics::philox(numerics::counter_after(counter_, step_++), key_[0], key_[1]);
}

std::array<double, 2> Draws::uniforms() {
  const std::array<uint32_t, 4> bits = words();
  const auto uniform = [](uint64_t high, uint64_t low) {
    return std::bit_cast<double>(((high & 0xFFFFFU) | 0x3FF00000U) << 32U | low) - 1;
  };
  return {uniform(bits[0], bits[1]), uniform(bits[2], bits[3])};
}

std::array<double, 2> Draws::normals() {
  const auto [u, v] = uniforms();
  const double radius = root(-2 * logarithm(std::max(u, 1e-7)));
  const auto [sine, cosine] = sine_and_cosine(2 * std::numbers::pi * v);
  return {sine * radius, cosine * radius};
}

double Draws::uniform() {
  if (spare_uniforms_.empty()) spare_uniforms_.append(uniforms());
  const double draw = spare_uniforms_.back();
  spare_uniforms_.pop_back();
  return draw;
}

double Draws::normal() {
  if (spare_normals_.empty()) spare_normals_.append(normals());
  const double draw = spare_normals_.back();
  spare_normals_.pop_back();
  return draw;
}

std::vector<int64_t> permutation(const State& state, int64_t count) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  Draws draws(state, 0);
  std::array<uint32_t, 4> words{};
  for (int64_t i = 0; i + 1 < count; ++i) {
    if (i % 4 == 0) words = draws.words();
    std::swap(order[i], order[i + words[i % 4] % (count - i)]);
  }
  return order;
}

void float64_normal(Backend& backend, const Philox& philox, bool truncates, const View& output) {
  const State state = state_of(backend, philox);
  const int64_t groups = divide_up(output.count(), 2);
  std::vector<double> values(2 * groups);
  backend.by_rows(groups, kDrawWidth, [&](Backend& /*part*/, int64_t first, int64_t count) {
    for (int64_t group = first; group < first + count; ++group)
      std::ranges::copy(quickly<portable_normal_pair>(state, group, truncates), &values[2 * group]);
  });
  deliver(backend, values, output);
}

double gamma_draw(const State& state, uint64_t number, std::span<const double> parameters) {
  return quickly<portable_gamma_draw>(state, number, parameters);
}

double poisson_draw(const State& state, uint64_t number, std::span<const double> parameters) {
  return quickly<portable_poisson_draw>(state, number, parameters);
}

double binomial_draw(const State& state, uint64_t number, std::span<const double> parameters) {
  return quickly<portable_binomial_draw>(state, number, parameters);
}

double bounded_normal_draw(const State& state, uint64_t number,
                           std::span<const double> parameters) {
  return quickly<portable_bounded_normal_draw>(state, number, parameters);
}

void sample(Backend& backend, const Philox& philox, Sampler sampler,
            std::span<const View> parameters, const View& output) {
  Dims shape;
  for (const View& parameter : parameters) shape = broadcast_shapes(shape, parameter.shape);
  require(shape.size() <= output.rank() &&
              output.shape.part(output.rank() - shape.size(), output.rank()) == shape,
          "Shape passed in must end with broadcasted shape: ", output.shape, " and ", shape);
  if (output.count() == 0) return;
  const int64_t sets = element_count(shape);
  const int64_t arity = std::ssize(parameters);
  const Array table(backend, DType::kFloat64, {sets, arity});
  for (int64_t i = 0; i < arity; ++i) {
    View column = View::row_major(DType::kFloat64, table.view().address(i), shape);
    for (int64_t& stride : column.strides) stride *= arity;
    cast(backend, parameters[i], column);
  }
  std::vector<double> given(sets * arity);
  backend.download(given.data(), table.view().base, std::ssize(given) * size_of(DType::kFloat64));

  const State state = state_of(backend, philox);
  const int64_t samples = output.count() / sets;
  std::vector<double> values(output.count());
  backend.by_rows(output.count(), kDrawWidth, [&](Backend& /*part*/, int64_t first, int64_t count) {
    for (int64_t number = first; number < first + count; ++number) {
      const int64_t set = number / samples;
      values[number % samples * sets + set] =
          sampler(state, number, std::span(given).subspan(set * arity, arity));
    }
  });
  deliver(backend, values, output);
}

}  // namespace samebits::ops

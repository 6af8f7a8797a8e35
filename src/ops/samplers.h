// Draws that are made on the host: permutations, float64 normals, and the rejection samplers that
// stock TensorFlow also runs in float64. All but the last use stock's algorithms and streams.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "ops/random.h"

namespace samebits::ops {

// Uniforms and normals from consecutive Philox counters, each of which gives two of one kind.
class Draws {
 public:
  // The state is the key, then the counter.
  Draws(const std::array<uint64_t, 3>& state, uint64_t skipped);

  std::array<uint32_t, 4> words();
  std::array<double, 2> uniforms();
  std::array<double, 2> normals();
  // One at a time, the second of each two first.
  double uniform();
  double normal();

 private:
  std::array<uint32_t, 2> key_;
  std::array<uint32_t, 4> counter_;
  uint64_t step_;
  SmallVector<double, 2> spare_uniforms_;
  SmallVector<double, 2> spare_normals_;
};

// Fisher and Yates's shuffle, with one word to each swap.
std::vector<int64_t> permutation(const std::array<uint64_t, 3>& state, int64_t count);

void float64_normal(Backend& backend, const Philox& philox, bool truncates, const View& output);

// Gets the state, the number of the draw, and its parameters.
using Sampler = double (*)(const std::array<uint64_t, 3>&, uint64_t, std::span<const double>);

// Of shape alpha (Marsaglia and Tsang, 2000).
double gamma_draw(const std::array<uint64_t, 3>& state, uint64_t number,
                  std::span<const double> parameters);
// Of a rate (Knuth; Hörmann, 1993).
double poisson_draw(const std::array<uint64_t, 3>& state, uint64_t number,
                    std::span<const double> parameters);
// Of a count and a probability (geometric waits; Hörmann, 1993).
double binomial_draw(const std::array<uint64_t, 3>& state, uint64_t number,
                     std::span<const double> parameters);
// Of a mean, a deviation and two bounds (Robert, 1995). Stock's draws depend on its thread count,
// so each of these has 256 counters of its own instead.
double bounded_normal_draw(const std::array<uint64_t, 3>& state, uint64_t number,
                           std::span<const double> parameters);

// `output` is row-major, and its shape ends with that to which the parameters broadcast. Draws are
// numbered through all samples of the first parameters, then of the second, and so on.
void sample(Backend& backend, const Philox& philox, Sampler sampler,
            std::span<const View> parameters, const View& output);

}  // namespace samebits::ops

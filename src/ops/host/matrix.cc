#include "ops/host/matrix.h"

#include <algorithm>
#include <array>

#include "ops/host/values.h"
#include "ops/matmul.h"
#include "ops/triangular.h"

// Compiles a loop for AVX2 as well, and picks one at start-up, which ThreadSanitizer cannot do. The
// two give the same bits, since neither has fma.
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) && \
    !defined(__SANITIZE_THREAD__)
#define SAMEBITS_ALSO_FOR_AVX2 [[gnu::target_clones("avx2", "default")]]
#else
#define SAMEBITS_ALSO_FOR_AVX2
#endif

namespace samebits::ops::host {
namespace {

// The compiler maps this to whatever vectors the processor has.
using Four = double __attribute__((vector_size(32), aligned(8)));
constexpr int64_t kStrip = 24;  // The columns that are rotated together, in registers.

// `strip` is row-major with kStrip columns. Most rotations start from the second row of the one
// before, which then stays in registers.
SAMEBITS_ALSO_FOR_AVX2 void rotate_strip(std::span<const RowRotations::Step> steps, double* strip) {
  constexpr int kFours = kStrip / 4;
  auto* rows = reinterpret_cast<Four*>(strip);
  for (size_t next = 0; next < steps.size();) {
    int64_t held_row = steps[next].first_row;
    Four held[kFours];
    for (int j = 0; j < kFours; ++j) held[j] = rows[held_row * kFours + j];
    for (; next < steps.size() && steps[next].first_row == held_row; ++next) {
      const double of_second = steps[next].of_second;
      const double of_first = steps[next].of_first;
      Four* done = rows + held_row * kFours;
      held_row = steps[next].second_row;
      const Four* second = rows + held_row * kFours;
#pragma GCC unroll 6
      for (int j = 0; j < kFours; ++j) {
        const Four other = second[j];
        done[j] = held[j] + of_second * other;
        held[j] = other + of_first * held[j];
      }
    }
    for (int j = 0; j < kFours; ++j) rows[held_row * kFours + j] = held[j];
  }
}

}  // namespace

SAMEBITS_ALSO_FOR_AVX2 double inner_product(Row a, Row b) {
  Four low = {};
  Four high = {};
  size_t first = 0;
  for (; first + 8 <= a.size(); first += 8) {
    const auto* x = reinterpret_cast<const Four*>(&a[first]);
    const auto* y = reinterpret_cast<const Four*>(&b[first]);
    low += x[0] * y[0];
    high += x[1] * y[1];
  }
  double rest = 0;
  for (size_t i = first; i < a.size(); ++i) rest += a[i] * b[i];
  const Four sums = low + high;
  return ((sums[0] + sums[2]) + (sums[1] + sums[3])) + rest;
}

SAMEBITS_ALSO_FOR_AVX2 void add_multiple(double factor, Row from, Row to) {
  size_t i = 0;
  for (; i + 8 <= to.size(); i += 8) {
    const auto* x = reinterpret_cast<const Four*>(&from[i]);
    auto* y = reinterpret_cast<Four*>(&to[i]);
    y[0] += factor * x[0];
    y[1] += factor * x[1];
  }
  for (; i < to.size(); ++i) to[i] += factor * from[i];
}

SAMEBITS_ALSO_FOR_AVX2 void add_two_multiples(double factor, Row from, double other_factor,
                                              Row other, Row to) {
  double* __restrict sums = to.data();
  for (size_t i = 0; i < to.size(); ++i)
    sums[i] = sums[i] + factor * from[i] + other_factor * other[i];
}

void in_ranges(Backend& backend, int64_t count, int64_t cost,
               const std::function<void(int64_t first, int64_t last)>& work) {
  constexpr int64_t kTaskCost = 1 << 14;
  const int64_t tasks =
      std::clamp<int64_t>(count * cost / kTaskCost, 1, std::max<int64_t>(count, 1));
  for_each_task(backend, tasks, [&](Backend& /*part*/, int64_t task) {
    work(count * task / tasks, count * (task + 1) / tasks);
  });
}

// A block of reflections turns a row x into x - x V^T U, where the rows of V are their vectors. So
// two matrix products apply the block to all rows.
Matrix accumulate(Backend& backend, std::span<const Reflection> reflections, int64_t rows,
                  int64_t columns) {
  constexpr int64_t kBlock = 32;
  Matrix basis = Matrix::identity(rows, columns);
  for (int64_t end = std::ssize(reflections); end > 0; end -= kBlock) {
    const auto block = reflections.first(end).last(std::min(end, kBlock));
    const int64_t width = std::ssize(block[0].v);
    Matrix v(std::ssize(block), width);
    Matrix u(v.rows, width);
    for (int64_t i = 0; i < v.rows; ++i) {
      std::ranges::copy(block[i].v, v[i].last(block[i].v.size()).begin());
      add_multiple(block[i].tau, v[i], u[i]);
      for (int64_t earlier = i - 1; earlier >= 0; --earlier) block[earlier].apply(u[i]);
    }
    // The rows and columns before these are still those of the identity.
    const int64_t first = columns - width;
    if (first >= rows) continue;
    const View rest = view_of(basis.values, {1, rows, columns}).from(1, first).from(2, first);
    const Array products(backend, DType::kFloat64, {1, rows - first, v.rows});
    contract(backend, rest, view_of(v.values, {1, v.rows, width}).transposed(), products.view());
    subtract_product(backend, products.view(), view_of(u.values, {1, u.rows, width}), rest);
  }
  return basis;
}

void RowRotations::add(const Rotation& rotation, int64_t first_row, int64_t second_row) {
  constexpr int64_t kSweepsSaved = 32;
  constexpr double kLeastCosine = 0x1p-70;
  constexpr double kLeastScale = 0x1p-400;
  if (matrix_.rows == 0) return;
  const double cosine =
      numerics::absolute(rotation.cosine) < kLeastCosine ? kLeastCosine : rotation.cosine;
  const double first = scales_[first_row];
  const double second = scales_[second_row];
  scales_[first_row] = first * cosine;
  scales_[second_row] = second * cosine;
  constexpr int64_t kBandRows = 48;
  const int64_t band =
      std::max({band_of_row_[first_row], band_of_row_[second_row], first_row / kBandRows});
  band_of_row_[first_row] = band_of_row_[second_row] = band;
  if (band >= std::ssize(bands_)) bands_.resize(band + 1);
  height_ = std::max({height_, first_row + 1, second_row + 1});
  bands_[band].push_back({rotation.sine * second / scales_[first_row],
                          -rotation.sine * first / scales_[second_row], first_row, second_row});
  if (++step_count_ >= kSweepsSaved * matrix_.rows ||
      std::min(numerics::absolute(first), numerics::absolute(second)) < kLeastScale)
    finish();
}

void RowRotations::finish() {
  if (step_count_ == 0) return;
  const int64_t strips = divide_up(matrix_.columns, kStrip);
  in_ranges(backend_, strips, kStrip * step_count_, [&](int64_t first, int64_t last) {
    Matrix strip(height_, kStrip);
    for (int64_t column = first * kStrip; column < last * kStrip; column += kStrip) {
      const int64_t width = std::min(kStrip, matrix_.columns - column);
      for (int64_t i = 0; i < height_; ++i) std::copy_n(&matrix_[i][column], width, &strip[i][0]);
      for (const std::vector<Step>& band : bands_) rotate_strip(band, strip.values.data());
      for (int64_t i = 0; i < height_; ++i) {
        std::transform(&strip[i][0], &strip[i][0] + width, &matrix_[i][column],
                       [scale = scales_[i]](double element) { return element * scale; });
      }
    }
  });
  for (std::vector<Step>& band : bands_) band.clear();
  std::fill_n(scales_.begin(), height_, 1);
  std::fill_n(band_of_row_.begin(), height_, 0);
  step_count_ = height_ = 0;
}

}  // namespace samebits::ops::host

// Reflections reduce the matrix to a band, and implicitly shifted QR steps then make the band
// diagonal (Golub and Van Loan, "Matrix Computations", chapter 8). Vectors are kept as rows.

#include "ops/host/decompositions.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>
#include <utility>

#include "ops/host/matrix.h"
#include "ops/host/values.h"

namespace samebits::ops::host {
namespace {

using numerics::absolute;

constexpr double kRounding = 0x1p-53;
constexpr int64_t kMostStepsForEach = 60;

// An element beside the diagonal counts as zero at this fraction of its neighbours. For float32
// that is well below the results' own rounding, and saves a fifth of the QR steps.
double tolerance_for(DType type) { return type == DType::kFloat32 ? 0x1p-30 : kRounding; }

struct Decomposition {
  std::vector<double> values;
  Matrix left{0, 0};
  Matrix right{0, 0};
};

// A diagonal, with the elements beside it. beside[i] joins i and i + 1.
struct Band {
  std::vector<double>& diagonal;
  std::vector<double> beside;

  // Calls `step` with the first and last index of the last block that is not yet diagonal, until
  // there is none.
  template <class Step>
  void diagonalise(double tolerance, const Step& step) {
    const auto is_zero = [&](int64_t i) {
      const double bound = tolerance * (absolute(diagonal[i]) + absolute(diagonal[i + 1]));
      if (absolute(beside[i]) <= std::max(bound, kRounding * kRounding)) beside[i] = 0;
      return beside[i] == 0;
    };
    int64_t steps_left = kMostStepsForEach * std::ssize(diagonal);
    for (int64_t last = std::ssize(diagonal) - 1; last > 0;) {
      if (is_zero(last - 1)) {
        --last;
        continue;
      }
      if (--steps_left < 0) {
        std::fill(diagonal.begin(), diagonal.end(), std::numeric_limits<double>::quiet_NaN());
        return;
      }
      int64_t first = last - 1;
      while (first > 0 && !is_zero(first - 1)) --first;
      step(first, last);
    }
  }
};

// Wilkinson's shift: the eigenvalue of ((a, b), (b, c)) that is nearer to c.
double nearer_eigenvalue(double a, double b, double c) {
  const double half = (a - c) / 2;
  const double reach = Rotation(half, b).length;
  return b == 0 ? c : c - b / (half >= 0 ? half + reach : half - reach) * b;
}

// `matrix` has the upper triangle.
Decomposition decompose_symmetric(Backend& backend, Matrix& matrix, double tolerance,
                                  bool wants_vectors) {
  const int64_t n = matrix.rows;
  Decomposition result{std::vector<double>(n)};
  Band band{result.values, std::vector<double>(n)};
  std::vector<Reflection> reflections;
  for (int64_t k = 0; k < n; ++k) {
    band.diagonal[k] = matrix[k][k];
    if (k == n - 1) break;
    const Reflection& h = reflections.emplace_back(matrix[k].subspan(k + 1));
    band.beside[k] = h.length;
    // The rest becomes A - v w^T - w v^T.
    std::vector<double> w(n - k - 1);
    const auto rest = [&](size_t i) {
      return matrix[k + 1 + static_cast<int64_t>(i)].last(w.size() - i);
    };
    for (size_t i = 0; i < w.size(); ++i) {
      w[i] += h.tau * inner_product(rest(i), h.v.subspan(i));
      add_multiple(h.tau * h.v[i], rest(i).subspan(1), Row(w).subspan(i + 1));
    }
    add_multiple(-h.tau / 2 * inner_product(w, h.v), h.v, w);
    in_ranges(backend, std::ssize(w), std::ssize(w), [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i)
        add_two_multiples(-h.v[i], Row(w).subspan(i), -w[i], h.v.subspan(i), rest(i));
    });
  }
  if (wants_vectors) result.left = accumulate(backend, reflections, n, n);
  RowRotations vectors(backend, result.left);

  std::vector<double>& d = band.diagonal;
  std::vector<double>& e = band.beside;
  band.diagonalise(tolerance, [&](int64_t first, int64_t last) {
    double x = d[first] - nearer_eigenvalue(d[last - 1], e[last - 1], d[last]);
    double bulge = e[first];
    for (int64_t k = first; k < last; ++k) {
      const Rotation g(x, bulge);
      if (k > first) e[k - 1] = g.length;
      double below = e[k];
      g.apply(d[k], below);
      g.apply(e[k], d[k + 1]);
      g.apply(d[k], e[k]);
      g.apply(below, d[k + 1]);
      x = e[k];
      bulge = 0;
      if (k + 1 < last) g.apply(bulge, e[k + 1]);
      vectors.add(g, k, k + 1);
    }
  });
  vectors.finish();
  return result;
}

// One QR step on a block of an upper bidiagonal band.
void chase_bulge(Band& band, int64_t first, int64_t last, RowRotations& left, RowRotations& right) {
  std::vector<double>& d = band.diagonal;
  std::vector<double>& e = band.beside;
  // A zero on the diagonal stops a shift from passing, so its row or column is emptied instead.
  for (int64_t k = first; k <= last; ++k) {
    if (absolute(d[k]) > kRounding * kRounding) continue;
    d[k] = 0;
    const bool is_last = k == last;
    double stray = std::exchange(e[is_last ? k - 1 : k], 0);
    for (int64_t j = is_last ? k - 1 : k + 1; first <= j && j <= last; j += is_last ? -1 : 1) {
      const Rotation g(d[j], std::exchange(stray, 0));
      d[j] = g.length;
      if (j != (is_last ? first : last)) g.apply(e[is_last ? j - 1 : j], stray);
      (is_last ? right : left).add(g, j, k);
    }
    return;
  }
  const double above = last - 1 > first ? e[last - 2] : 0;
  double x = d[first] * d[first] - nearer_eigenvalue(d[last - 1] * d[last - 1] + above * above,
                                                     d[last - 1] * e[last - 1],
                                                     d[last] * d[last] + e[last - 1] * e[last - 1]);
  double bulge = d[first] * e[first];
  for (int64_t k = first; k < last; ++k) {
    const Rotation columns(x, std::exchange(bulge, 0));
    if (k > first) e[k - 1] = columns.length;
    columns.apply(d[k], e[k]);
    columns.apply(bulge, d[k + 1]);
    right.add(columns, k, k + 1);
    const Rotation rows(d[k], std::exchange(bulge, 0));
    d[k] = rows.length;
    rows.apply(e[k], d[k + 1]);
    if (k + 1 < last) rows.apply(bulge, e[k + 1]);
    left.add(rows, k, k + 1);
    x = e[k];
  }
}

// Makes the matrix whose rows are rotated into the left vectors, from the reflections that act on
// the columns.
using MakeLeft = std::function<Matrix(std::span<const Reflection>)>;

// `columns` has a row for each column of a matrix that is at least as high as it is wide. No
// vectors are found without `make_left`.
Decomposition decompose_tall(Backend& backend, Matrix& columns, double tolerance,
                             const MakeLeft& make_left) {
  const int64_t n = columns.rows;
  Decomposition result{std::vector<double>(n)};
  Band band{result.values, std::vector<double>(n)};
  Matrix rows(n, n);
  std::vector<Reflection> from_left;
  std::vector<Reflection> from_right;
  // A reflection from the right takes a multiple of w from each column. That waits for the next
  // reflection from the left, so that the two share one pass over the matrix.
  std::vector<double> w;
  constexpr int64_t kGroup = 16;
  Matrix sums(divide_up(n, kGroup), columns.columns);
  for (int64_t k = 0; k < n; ++k) {
    const auto catch_up = [&](int64_t j) {
      if (k == 0) return;
      const Reflection& h = from_right.back();
      add_multiple(-h.tau * h.v[j - k], w, columns[j].last(w.size()));
    };
    catch_up(k);
    band.diagonal[k] = from_left.emplace_back(columns[k].subspan(k)).length;
    if (k == n - 1) break;
    const int64_t height = columns.columns - k - 1;
    // The next w is a sum of multiples of the columns, which that pass starts in fixed groups.
    const int64_t groups = divide_up(n - k - 1, kGroup);
    in_ranges(backend, groups, 4 * kGroup * height, [&](int64_t first, int64_t last) {
      for (int64_t group = first; group < last; ++group) {
        const Row sum = sums[group].first(height);
        std::ranges::fill(sum, 0);
        for (int64_t j = k + 1 + group * kGroup; j < std::min(n, k + 1 + (group + 1) * kGroup);
             ++j) {
          catch_up(j);
          from_left.back().apply(columns[j]);
          rows[k][j] = columns[j][k];
          if (j > k + 1) add_multiple(rows[k][j], columns[j].last(height), sum);
        }
      }
    });
    const Reflection& h = from_right.emplace_back(rows[k].subspan(k + 1));
    band.beside[k] = h.length;
    w.assign(columns[k + 1].end() - height, columns[k + 1].end());
    for (int64_t group = 0; group < groups; ++group) add_multiple(h.scale, sums[group], w);
  }
  if (make_left) {
    result.left = make_left(from_left);
    result.right = accumulate(backend, from_right, n, n);
  }
  RowRotations left(backend, result.left);
  RowRotations right(backend, result.right);
  band.diagonalise(
      tolerance, [&](int64_t first, int64_t last) { chase_bulge(band, first, last, left, right); });
  left.finish();
  right.finish();
  for (int64_t k = 0; k < result.right.rows; ++k) {
    if (result.values[k] >= 0) continue;
    for (double& element : result.right[k]) element = -element;
  }
  for (double& value : result.values) value = absolute(value);
  return result;
}

// Scales the matrix by a power of two, so that no square overflows, and calls `decompose`. The
// values are then sorted, with their vectors.
template <class Decompose>
Decomposition scaled_and_sorted(Matrix& matrix, bool rises, const Decompose& decompose) {
  uint64_t largest = 0;
  for (const double element : matrix.values)
    largest = std::max(largest, numerics::magnitude_bits(element));
  const bool is_finite = largest < numerics::Format<double>::kInfinity;
  const double scale = largest == 0 ? 1 : numerics::from_bits(largest >> 52U << 52U);
  for (double& element : matrix.values) element = is_finite ? element / scale : 0;
  Decomposition found = decompose();
  Decomposition sorted = found;
  if (!is_finite || (!found.values.empty() && numerics::is_nan(found.values[0]))) {
    for (std::vector<double>* values : {&sorted.values, &sorted.left.values, &sorted.right.values})
      std::fill(values->begin(), values->end(), std::numeric_limits<double>::quiet_NaN());
    return sorted;
  }
  std::vector<int64_t> order(found.values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return rises ? found.values[a] < found.values[b] : found.values[a] > found.values[b];
  });
  for (int64_t i = 0; i < std::ssize(order); ++i) {
    sorted.values[i] = found.values[order[i]] * scale;
    if (found.left.rows > 0) std::ranges::copy(found.left[order[i]], sorted.left[i].begin());
    if (found.right.rows > 0) std::ranges::copy(found.right[order[i]], sorted.right[i].begin());
  }
  return sorted;
}

Matrix matrix_of(Backend& backend, const View& view) {
  Matrix matrix(view.shape[1], view.shape[2]);
  cast(backend, view, view_of(matrix.values, view.shape));
  return matrix;
}

// `input` is one matrix. The counts say how many vectors are wanted, or are both 0.
Decomposition decompose_any(Backend& backend, const View& input, int64_t left_count,
                            int64_t right_count) {
  const bool is_tall = input.shape[1] >= input.shape[2];
  Matrix columns = matrix_of(backend, is_tall ? input.transposed() : input);
  const int64_t count = is_tall ? left_count : right_count;
  const MakeLeft identity_reflected = [&](std::span<const Reflection> reflections) {
    return accumulate(backend, reflections, count, columns.columns);
  };
  Decomposition result = scaled_and_sorted(columns, false, [&] {
    return decompose_tall(backend, columns, tolerance_for(input.dtype),
                          count > 0 ? identity_reflected : nullptr);
  });
  if (!is_tall) std::swap(result.left, result.right);
  return result;
}

// Decomposes one matrix, and gives the product of each left vector and each column of `right` in
// place of the left vectors.
Decomposition decompose_against(Backend& backend, const View& matrix, const View& right) {
  const int64_t count = std::min(matrix.shape[1], matrix.shape[2]);
  Matrix sides = matrix_of(backend, right.transposed());
  Matrix products(count, sides.rows);
  if (matrix.shape[1] < matrix.shape[2] || count == 0) {
    Decomposition found = decompose_any(backend, matrix, count, count);
    for (int64_t k = 0; k < count; ++k) {
      for (int64_t j = 0; j < sides.rows; ++j)
        products[k][j] = inner_product(found.left[k], sides[j]);
    }
    found.left = std::move(products);
    return found;
  }
  // The left vectors of a tall matrix are long, so the sides are reflected and rotated instead.
  const MakeLeft sides_reflected = [&](std::span<const Reflection> reflections) {
    in_ranges(backend, sides.rows, count * sides.columns, [&](int64_t first, int64_t last) {
      for (int64_t j = first; j < last; ++j) {
        for (const Reflection& reflection : reflections) reflection.apply(sides[j]);
        for (int64_t k = 0; k < count; ++k) products[k][j] = sides[j][k];
      }
    });
    return std::move(products);
  };
  Matrix columns = matrix_of(backend, matrix.transposed());
  return scaled_and_sorted(columns, false, [&] {
    return decompose_tall(backend, columns, tolerance_for(matrix.dtype), sides_reflected);
  });
}

}  // namespace

void symmetric_eigen(Backend& backend, const View& input, const View& values,
                     const std::optional<View>& vectors) {
  for_each_task(backend, input.shape[0], [&](Backend& part, int64_t task) {
    Matrix matrix = matrix_of(part, input.sliced(0, task, 1).transposed());
    for (int64_t i = 0; i < matrix.rows; ++i) std::ranges::fill(matrix[i].first(i), 0);
    const Decomposition found = scaled_and_sorted(matrix, true, [&] {
      return decompose_symmetric(part, matrix, tolerance_for(input.dtype), vectors.has_value());
    });
    assign(part, found.values, values.sliced(0, task, 1));
    if (vectors) assign(part, found.left.values, vectors->sliced(0, task, 1).transposed());
  });
}

void singular_values(Backend& backend, const View& input, const View& values,
                     const std::optional<SingularVectors>& vectors) {
  for_each_task(backend, input.shape[0], [&](Backend& part, int64_t task) {
    const Decomposition found =
        decompose_any(part, input.sliced(0, task, 1), vectors ? vectors->left.shape[2] : 0,
                      vectors ? vectors->right.shape[2] : 0);
    assign(part, found.values, values.sliced(0, task, 1));
    if (!vectors) return;
    assign(part, found.left.values, vectors->left.sliced(0, task, 1).transposed());
    assign(part, found.right.values, vectors->right.sliced(0, task, 1).transposed());
  });
}

bool least_squares(Backend& backend, const View& matrix, const View& right, double penalty,
                   const View& output) {
  const int64_t count = std::min(matrix.shape[1], matrix.shape[2]);
  const double resolution =
      static_cast<double>(count) / static_cast<double>(int64_t{1} << fraction_bits(matrix.dtype));
  std::atomic<bool> has_full_rank = true;
  for_each_task(backend, matrix.shape[0], [&](Backend& part, int64_t task) {
    Decomposition found =
        decompose_against(part, matrix.sliced(0, task, 1), right.sliced(0, task, 1));
    Matrix solutions(right.shape[2], matrix.shape[2]);
    for (int64_t k = 0; k < count; ++k) {
      const double value = found.values[k];
      if (value <= (penalty > 0 ? 0 : found.values[0] * resolution)) {
        if (penalty <= 0) has_full_rank = false;
        continue;
      }
      for (int64_t side = 0; side < solutions.rows; ++side)
        add_multiple(found.left[k][side] / (value + penalty / value), found.right[k],
                     solutions[side]);
    }
    assign(part, solutions.values, output.sliced(0, task, 1).transposed());
  });
  return has_full_rank;
}

}  // namespace samebits::ops::host

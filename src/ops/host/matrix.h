// A float64 matrix in host memory, with the reflections and rotations of host/decompositions.h.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/backend.h"
#include "numerics/numerics.h"

namespace samebits::ops::host {

using Row = std::span<double>;

struct Matrix {
  Matrix(int64_t rows, int64_t columns) : rows(rows), columns(columns), values(rows * columns) {}
  // With ones on the diagonal.
  static Matrix identity(int64_t rows, int64_t columns) {
    Matrix matrix(rows, columns);
    for (int64_t i = 0; i < std::min(rows, columns); ++i) matrix[i][i] = 1;
    return matrix;
  }

  Row operator[](int64_t row) { return Row(values).subspan(row * columns, columns); }

  int64_t rows;
  int64_t columns;
  std::vector<double> values;
};

// Term i goes to partial sum i mod 8, and the terms after the last whole eight to a ninth.
double inner_product(Row a, Row b);
// to += factor * from
void add_multiple(double factor, Row from, Row to);

// Does `add_multiple` twice, in one pass.
void add_two_multiples(double factor, Row from, double other_factor, Row other, Row to);

// Calls `work` on ranges that cover [0, count), on several threads if `cost` operations for each
// index make that worth while.
void in_ranges(Backend& backend, int64_t count, int64_t cost,
               const std::function<void(int64_t first, int64_t last)>& work);

// Householder's reflection I - tau v v^T.
struct Reflection {
  // Finds the reflection that turns `x` into (length, 0, 0, ...), and replaces `x` with its v.
  explicit Reflection(Row x) : v(x), length(x[0]) {
    constexpr double kNegligible = 0x1p-900;
    const double rest = inner_product(x.subspan(1), x.subspan(1));
    if (rest > kNegligible) {
      const double norm = numerics::root(x[0] * x[0] + rest);
      length = x[0] >= 0 ? -norm : norm;
      tau = (length - x[0]) / length;
      scale = 1 / (x[0] - length);
      for (double& element : x) element *= scale;
    }
    x[0] = 1;
  }

  // Reflects the last elements of `row`.
  void apply(Row row) const {
    const Row part = row.last(v.size());
    add_multiple(-tau * inner_product(v, part), v, part);
  }

  Row v;
  double length;
  double tau = 0;
  double scale = 0;  // What x was multiplied by to give v, from its second element on.
};

// The first `rows` rows of the product of the reflections, with the last on the left.
Matrix accumulate(Backend& backend, std::span<const Reflection> reflections, int64_t rows,
                  int64_t columns);

// Givens's rotation that turns (a, b) into (length, 0).
struct Rotation {
  Rotation(double a, double b) {
    const double scale = numerics::absolute(a) + numerics::absolute(b);
    if (scale == 0) return;
    // The matrices are scaled, so a square can only be too small.
    length = scale > 0x1p-400
                 ? numerics::root(a * a + b * b)
                 : scale * numerics::root(a / scale * (a / scale) + b / scale * (b / scale));
    cosine = a / length;
    sine = b / length;
  }

  void apply(double& a, double& b) const {
    const double first = a;
    a = cosine * first + sine * b;
    b = cosine * b - sine * first;
  }

  double cosine = 1;
  double sine = 0;
  double length = 0;
};

// Rotates pairs of rows of a matrix. The rotations are saved up, and then applied to a strip of
// columns at a time, which stays in the cache and can have a thread to itself. Their cosines are
// gathered in a scale for each row (Gentleman's fast rotations), which halves the arithmetic.
class RowRotations {
 public:
  // An empty matrix is left alone.
  RowRotations(Backend& backend, Matrix& matrix)
      : backend_(backend), matrix_(matrix), scales_(matrix.rows, 1), band_of_row_(matrix.rows) {}

  void add(const Rotation& rotation, int64_t first_row, int64_t second_row);
  // Applies those that are still saved up.
  void finish();

  // Adds a multiple of each of two rows to the other.
  struct Step {
    double of_second;
    double of_first;
    int64_t first_row;
    int64_t second_row;
  };

 private:
  Backend& backend_;
  Matrix& matrix_;
  // The steps are grouped into bands of rows that fit the L1 cache. Each row still gets its own in
  // order, so the grouping changes no bit.
  std::vector<std::vector<Step>> bands_;
  int64_t step_count_ = 0;
  int64_t height_ = 0;                // The steps touch only the rows before this one.
  std::vector<double> scales_;        // By which each row must be multiplied after the steps.
  std::vector<int64_t> band_of_row_;  // The band of each row's latest step.
};

}  // namespace samebits::ops::host

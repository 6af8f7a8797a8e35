// The decompositions of ops/host/, by multiplying their factors back together.

#include "ops/host/decompositions.h"

#include "harness.h"

namespace samebits::ops {
namespace {

class Decompositions : public OpsTest {
 protected:
  static constexpr DType kWide = DType::kFloat64;

  // Matrices that are larger than a block of reflections and a band of rotations, and that have no
  // pattern, low rank, repeated values with right angles between the rotations, or graded rows.
  std::vector<View> hard_matrices(int64_t rows, int64_t columns) {
    const Numbers noise = read(scrambled({rows, columns}));
    const std::array<std::function<double(int64_t, int64_t)>, 4> kinds = {
        [&](int64_t i, int64_t j) { return noise[i * columns + j]; },
        [&](int64_t i, int64_t j) { return noise[i % 3 * columns + j % 5]; },
        [&](int64_t i, int64_t j) { return i + j == columns - 1 ? 1.0 : 0.0; },
        [&](int64_t i, int64_t j) {
          return std::ldexp(noise[i * columns + j], -static_cast<int>(i + j));
        }};
    std::vector<View> matrices;
    for (const auto& element : kinds) {
      Numbers values(rows * columns);
      for (int64_t i = 0; i < rows * columns; ++i) values[i] = element(i / columns, i % columns);
      matrices.push_back(tensor({1, rows, columns}, values, kWide));
    }
    return matrices;
  }

  // left * diag(values) * right^T
  static Numbers product(const View& left, const Numbers& values, const View& right) {
    const Numbers a = read(left);
    const Numbers b = read(right);
    const size_t depth = values.size();
    Numbers sums;
    for (size_t i = 0; i < a.size(); i += depth) {
      for (size_t j = 0; j < b.size(); j += depth) {
        double& sum = sums.emplace_back();
        for (size_t k = 0; k < depth; ++k) sum += a[i + k] * values[k] * b[j + k];
      }
    }
    return sums;
  }

  static void expect_orthonormal_columns(const View& vectors) {
    const Numbers products =
        product(vectors.transposed(), Numbers(vectors.shape[1], 1), vectors.transposed());
    for (int64_t i = 0; i < std::ssize(products); ++i)
      ASSERT_NEAR(products[i], i % (vectors.shape[2] + 1) == 0 ? 1 : 0, 1e-13) << i;
  }
};

TEST_P(Decompositions, SingularVectorsAreOrthonormalAndGiveTheMatrixBack) {
  for (const auto& [rows, columns] : {std::pair{70, 53}, std::pair{5, 36}}) {
    const int64_t count = std::min(rows, columns);
    for (const View& matrix : hard_matrices(rows, columns)) {
      const View values = blank({1, count}, kWide);
      const host::SingularVectors vectors = {blank({1, rows, count}, kWide),
                                             blank({1, columns, count}, kWide)};
      host::singular_values(backend(), matrix, values, vectors);
      expect_orthonormal_columns(vectors.left);
      expect_orthonormal_columns(vectors.right);
      expect_near(matrix, product(vectors.left, read(values), vectors.right), 1e-12);
    }
  }
}

TEST_P(Decompositions, EigenvectorsAreOrthonormalAndGiveTheLowerTriangleBack) {
  constexpr int64_t kSize = 53;
  for (const View& matrix : hard_matrices(kSize, kSize)) {
    const View values = blank({1, kSize}, kWide);
    const View vectors = blank(matrix.shape, kWide);
    host::symmetric_eigen(backend(), matrix, values, vectors);
    expect_orthonormal_columns(vectors);
    const Numbers found = product(vectors, read(values), vectors);
    for (int64_t i = 0; i < kSize; ++i) {
      for (int64_t j = 0; j <= i; ++j)
        ASSERT_NEAR(found[i * kSize + j], at(matrix, {0, i, j}), 1e-12);
    }
  }
}

TEST_P(Decompositions, LeastSquaresSolvesAConsistentSystem) {
  const View matrix = hard_matrices(60, 20)[0];
  const View solution = hard_matrices(20, 3)[0];
  const View right =
      tensor({1, 60, 3}, product(matrix, Numbers(20, 1), solution.transposed()), kWide);
  const View found = blank(solution.shape, kWide);
  EXPECT_TRUE(host::least_squares(backend(), matrix, right, 0, found));
  expect_near(found, read(solution), 1e-12);
}

SAMEBITS_ON_BOTH_BACKENDS(Decompositions);

}  // namespace
}  // namespace samebits::ops

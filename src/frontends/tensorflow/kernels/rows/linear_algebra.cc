// The rows for the factorisations that statistics needs.

#include "frontends/tensorflow/kernels/rows/rows.h"

namespace samebits::tf_plugin::rows {

Table linear_algebra() {
  return {
      unfused({"Cholesky", cholesky, {{"T", kWideFloats}}}),
      unfused({"MatrixTriangularSolve", triangular_solve, {{"T", kWideFloats}}}),
      unfused({"Lu", lu, {{"T", kWideFloats}}}),
      unfused({"MatrixDeterminant", determinant, {{"T", kWideFloats}}}),
      unfused({"LogMatrixDeterminant", determinant, {{"T", kWideFloats}}}),
      cpu_only({"MatrixSolveLs", least_squares, {{"T", kWideFloats}}}),
      cpu_only({"SelfAdjointEigV2", symmetric_eigen, {{"T", kWideFloats}}}),
      cpu_only({"Svd", singular_values, {{"T", kWideFloats}}}),
      {"EuclideanNorm", euclidean_norm, {{"T", kFloats}}, {"reduction_indices"}},
  };
}

}  // namespace samebits::tf_plugin::rows

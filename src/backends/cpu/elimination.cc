// The shortcuts for LU, Cholesky and triangular solves. They take one matrix at a time, and so
// leave to the primitives a stack of matrices that lie side by side in memory.

#include <cstring>
#include <numeric>
#include <vector>

#include "backends/cpu/backend.h"

namespace samebits::cpu {
namespace {

bool has_dense_rows(const View& matrices) {
  const bool is_side_by_side = matrices.shape[0] > 1 && matrices.strides[0] == 1;
  return !is_side_by_side && (matrices.shape[2] == 1 || matrices.strides[2] == 1);
}

MatrixAt matrix_at(const View& matrices, int64_t batch, int64_t column = 0) {
  return {matrices.address(batch * matrices.strides[0] + column * matrices.strides[2]),
          matrices.strides[1], matrices.strides[2]};
}

// How many matrices are worth a thread, if each element takes about `cost` operations.
int64_t matrices_in_grain(const View& matrices, int64_t cost) {
  return divide_up(kThreadGrain,
                   std::max<int64_t>(matrices.shape[1] * matrices.shape[2], 1) * cost);
}

}  // namespace

bool CpuBackend::factorise_panel(const View& columns, const View& order) {
  if (!has_dense_rows(columns) || order.strides[1] != 1) return false;
  const int64_t rows = columns.shape[1];
  const int64_t width = columns.shape[2];
  const int64_t bytes = size_of(columns.dtype);
  const auto factorise = kernels_.elimination(columns.dtype).factorise_panel;
  split(columns.shape[0], matrices_in_grain(columns, 2 * width), [&](int64_t first, int64_t last) {
    // The padding keeps the columns off each other's cache sets.
    const int64_t stride = round_up(rows, 32) + 16;
    const Array panel(*this, columns.dtype, {width, stride});
    void* memory = panel.view().base;
    for (int64_t batch = first; batch < last; ++batch) {
      const MatrixAt own = matrix_at(columns, batch);
      auto* own_order = static_cast<int64_t*>(matrix_at(order, batch).first);
      std::iota(own_order, own_order + rows, 0);
      kernels_.copy_matrix(bytes, memory, stride, own.first, {width, rows, 1, own.row_stride});
      factorise({memory, 1, stride}, rows, width, own_order);
      kernels_.copy_matrix(bytes, own.first, own.row_stride, memory, {rows, width, 1, stride});
    }
  });
  return true;
}

// A factorisation moves few of the rows, so only the cycles of the permutation are followed.
bool CpuBackend::reorder_rows(const View& order, const View& matrices) {
  if (!has_dense_rows(matrices) || order.strides[1] != 1) return false;
  const int64_t rows = matrices.shape[1];
  const int64_t bytes = matrices.shape[2] * size_of(matrices.dtype);
  split(matrices.shape[0], matrices_in_grain(matrices, 1), [&](int64_t first, int64_t last) {
    std::vector<std::byte> held(bytes);
    std::vector<int64_t> sources(rows);
    for (int64_t batch = first; batch < last; ++batch) {
      std::copy_n(static_cast<const int64_t*>(matrix_at(order, batch).first), rows, sources.data());
      const auto row = [&](int64_t i) {
        return matrices.address(batch * matrices.strides[0] + i * matrices.strides[1]);
      };
      for (int64_t start = 0; start < rows; ++start) {
        if (sources[start] == start) continue;
        std::memcpy(held.data(), row(start), bytes);
        int64_t i = start;
        for (; sources[i] != start; i = std::exchange(sources[i], i))
          std::memcpy(row(i), row(sources[i]), bytes);
        std::memcpy(row(i), held.data(), bytes);
        sources[i] = i;
      }
    }
  });
  return true;
}

bool CpuBackend::substitute(Triangle triangle, const View& matrix, const View& values) {
  if (!has_dense_rows(values)) return false;
  constexpr int64_t kStrip = 512;
  const int64_t rows = values.shape[1];
  const int64_t columns = values.shape[2];
  const int64_t strips = divide_up(columns, kStrip);
  const auto solve = kernels_.elimination(values.dtype).substitute;
  const int64_t grain = strips > 1 ? 1 : matrices_in_grain(values, 2 * rows);
  split(values.shape[0] * strips, grain, [&](int64_t first, int64_t last) {
    for (int64_t task = first; task < last; ++task) {
      const Range strip = Range{0, columns}.part(task % strips * kStrip, kStrip);
      solve(triangle, matrix_at(matrix, task / strips),
            matrix_at(values, task / strips, strip.first), rows, strip.count);
    }
  });
  return true;
}

bool CpuBackend::cholesky_rows(const View& rows, const View& roots) {
  if (!has_dense_rows(rows) || roots.strides[1] != 1) return false;
  const auto factorise = kernels_.elimination(rows.dtype).cholesky_rows;
  const int64_t grain = matrices_in_grain(rows, 2 * rows.shape[1]);
  split(rows.shape[0], grain, [&](int64_t first, int64_t last) {
    for (int64_t batch = first; batch < last; ++batch)
      factorise(matrix_at(rows, batch), rows.shape[1], rows.shape[2],
                matrix_at(roots, batch).first);
  });
  return true;
}

}  // namespace samebits::cpu

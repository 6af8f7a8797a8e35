// The kernels for the smallest parts of LU, Cholesky and triangular solves. Each takes the steps of
// the composition that core/shortcuts.h names, in the same order for each element.

template <class T>
struct Elimination {
  using F = Lanes<T>;
  static constexpr int64_t kLanes = kLanesOf<T>;

  // The first of the largest magnitudes. Subnormals rank as zero, and NaNs alike and above all.
  static int64_t find_pivot(const T* column, int64_t count) {
    using Key = hwy::MakeSigned<T>;
    auto keys = hn::Zero(kTag<Key>);
    for (int64_t i = 0; i < count; i += kLanes) {
      const auto size = magnitude_bits(load_lanes(column + i, count - i));
      keys = hn::Max(keys, hn::BitCast(kTag<Key>, size.raw));
    }
    const auto largest = static_cast<WordOf<T>>(hn::GetLane(hn::MaxOfLanes(kTag<Key>, keys)));
    if (largest < Format<T>::kTiny) return 0;
    const WordOf<T> least = std::min(largest, Format<T>::kInfinity + 1);
    int64_t found = 0;
    while (magnitude_bits(column[found]) < least) ++found;
    return found;
  }

  static void factorise_panel(const MatrixAt& panel, int64_t rows, int64_t columns,
                              int64_t* order) {
    auto* first = static_cast<T*>(panel.first);
    const int64_t stride = panel.column_stride;
    for (int64_t step = 0; step < columns; ++step) {
      T* column = first + step * stride;
      const int64_t chosen = step + find_pivot(column + step, rows - step);
      std::swap(order[step], order[chosen]);
      for (int64_t j = 0; j < columns; ++j)
        std::swap(first[j * stride + step], first[j * stride + chosen]);
      std::array<T, kLargestUnsplitMatrix> pivot_row;
      for (int64_t j = step; j < columns; ++j) pivot_row[j] = first[j * stride + step];
      const bool divides = flush(pivot_row[step]) != 0;
      for (int64_t i = step + 1; i < rows; i += kLanes) {
        const int64_t count = rows - i;
        F factor = load_lanes(column + i, count);
        if (divides) factor = divide(factor, F(pivot_row[step]));
        store_lanes(factor, column + i, count);
        for (int64_t j = step + 1; j < columns; ++j) {
          T* elements = first + j * stride + i;
          store_lanes(multiply_add(negate(factor), F(pivot_row[j]), load_lanes(elements, count)),
                      elements, count);
        }
      }
    }
  }

  // Solves for kCount vectors of columns, of which the last has `last` columns. The rows are
  // numbered in the order in which they are solved.
  template <int kCount>
  SAMEBITS_INLINE static void substitute_columns(const T* matrix, bool divides, T* values,
                                                 int64_t stride, int64_t rows, int64_t last) {
    hn::Vec<hn::ScalableTag<T>> unknowns[kLargestUnsplitMatrix][kCount];
    for (int64_t i = 0; i < rows; ++i, values += stride, matrix += kLargestUnsplitMatrix) {
      hn::Vec<hn::ScalableTag<T>> rest[kCount];
#pragma GCC unroll 4
      for (int n = 0; n < kCount; ++n)
        rest[n] = load_some(kTag<T>, values + n * kLanes, n + 1 < kCount ? kLanes : last);
      for (int64_t k = 0; k < i; ++k) {
        const auto factor = hn::Set(kTag<T>, matrix[k]);
#pragma GCC unroll 4
        for (int n = 0; n < kCount; ++n)
          rest[n] = flush_product(F(hn::NegMulAdd(factor, unknowns[k][n], rest[n]))).raw;
      }
#pragma GCC unroll 4
      for (int n = 0; n < kCount; ++n) {
        F unknown(rest[n]);
        if (divides || i > 0)
          unknown = divides ? divide(unknown, F(matrix[i])) : canonical_nan(unknown);
        unknowns[i][n] = unknown.raw;
        store_lanes(unknown, values + n * kLanes, n + 1 < kCount ? kLanes : last);
      }
    }
  }

  static void substitute(Triangle triangle, const MatrixAt& matrix, const MatrixAt& values,
                         int64_t rows, int64_t columns) {
    // An upper triangle is a lower one with its rows and columns in reverse.
    const int64_t start = triangle == Triangle::kUpper ? rows - 1 : 0;
    const int64_t direction = triangle == Triangle::kUpper ? -1 : 1;
    std::array<T, kLargestUnsplitMatrix * kLargestUnsplitMatrix> lower;
    for (int64_t i = 0; i < rows; ++i) {
      for (int64_t k = 0; k <= i; ++k) {
        lower[i * kLargestUnsplitMatrix + k] =
            static_cast<const T*>(matrix.first)[(start + direction * i) * matrix.row_stride +
                                                (start + direction * k) * matrix.column_stride];
      }
    }
    const bool divides = triangle != Triangle::kLowerWithUnitDiagonal;
    T* first = static_cast<T*>(values.first) + start * values.row_stride;
    const int64_t stride = direction * values.row_stride;
    int64_t j = 0;
    for (; j + 4 * kLanes <= columns; j += 4 * kLanes)
      substitute_columns<4>(lower.data(), divides, first + j, stride, rows, kLanes);
    for (; j < columns; j += kLanes)
      substitute_columns<1>(lower.data(), divides, first + j, stride, rows, columns - j);
  }

  static void cholesky_rows(const MatrixAt& upper, int64_t rows, int64_t columns, void* roots) {
    const auto* first = static_cast<const T*>(upper.first);
    const int64_t stride = upper.row_stride;
    for (int64_t i = 0; i < rows; ++i) {
      T* row = static_cast<T*>(upper.first) + i * stride;
      for (int64_t j = i; i > 0 && j < columns; j += kLanes) {
        const int64_t count = columns - j;
        F sum(0);
        for (const T* above = first; above < row; above += stride)
          sum = flush_product(fused(F(above[i]), load_lanes(above + j, count), sum));
        store_lanes(subtract(load_lanes(row + j, count), sum + F(0)), row + j, count);
      }
      const F root = square_root(F(row[i]));
      static_cast<T*>(roots)[i] = element_of(root);
      for (int64_t j = i + 1; j < columns; j += kLanes)
        store_lanes(divide(load_lanes(row + j, columns - j), root), row + j, columns - j);
    }
  }

  static constexpr EliminationKernels kKernels = {factorise_panel, substitute, cholesky_rows};
};

inline EliminationKernels elimination_kernels(DType type) {
  return type == DType::kFloat64 ? Elimination<double>::kKernels : Elimination<float>::kKernels;
}

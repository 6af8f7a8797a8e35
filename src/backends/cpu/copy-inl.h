// Copies a strided matrix into contiguous rows, for transposes. targets.cc includes this file once
// for each instruction set.

// These transpose a square matrix whose rows have 16 bytes, and are `from_stride` apart.
SAMEBITS_INLINE void transpose_square(double* to, int64_t to_stride, const double* from,
                                      int64_t from_stride) {
  const hn::Full128<double> two;
  const auto a = hn::LoadU(two, from);
  const auto b = hn::LoadU(two, from + from_stride);
  hn::StoreU(hn::InterleaveLower(two, a, b), two, to);
  hn::StoreU(hn::InterleaveUpper(two, a, b), two, to + to_stride);
}

SAMEBITS_INLINE void transpose_square(float* to, int64_t to_stride, const float* from,
                                      int64_t from_stride) {
  const hn::Full128<float> four;
  const auto a = hn::LoadU(four, from);
  const auto b = hn::LoadU(four, from + from_stride);
  const auto c = hn::LoadU(four, from + 2 * from_stride);
  const auto d = hn::LoadU(four, from + 3 * from_stride);
  const auto low_ac = hn::InterleaveLower(four, a, c);
  const auto low_bd = hn::InterleaveLower(four, b, d);
  const auto high_ac = hn::InterleaveUpper(four, a, c);
  const auto high_bd = hn::InterleaveUpper(four, b, d);
  hn::StoreU(hn::InterleaveLower(four, low_ac, low_bd), four, to);
  hn::StoreU(hn::InterleaveUpper(four, low_ac, low_bd), four, to + to_stride);
  hn::StoreU(hn::InterleaveLower(four, high_ac, high_bd), four, to + 2 * to_stride);
  hn::StoreU(hn::InterleaveUpper(four, high_ac, high_bd), four, to + 3 * to_stride);
}

template <class T>
void copy_matrix(void* target, int64_t to_stride, const void* source, const StridedMatrix& matrix) {
  const auto [rows, columns, row_stride, column_stride] = matrix;
  auto* __restrict to = static_cast<T*>(target);
  const auto* __restrict from = static_cast<const T*>(source);
  int64_t done_rows = 0;
  int64_t done_columns = 0;
  if constexpr (sizeof(T) >= 4) {
    constexpr int64_t kSide = 16 / sizeof(T);
    if (row_stride == 1) {
      done_rows = rows / kSide * kSide;
      done_columns = columns / kSide * kSide;
      // A cache's set holds about this many lines, and all rows may fall on the same set.
      constexpr int64_t kBand = 8;
      for (int64_t first = 0; first < done_rows; first += kBand) {
        const int64_t last = std::min(first + kBand, done_rows);
        for (int64_t i = 0; i < done_columns; i += kSide) {
          for (int64_t row = first; row < last; row += kSide) {
            transpose_square(to + row * to_stride + i, to_stride, from + i * column_stride + row,
                             column_stride);
          }
        }
      }
    }
  }
  for (int64_t i = done_columns; i < columns; ++i) {
#pragma GCC unroll 4
    for (int64_t row = 0; row < done_rows; ++row)
      to[row * to_stride + i] = from[row * row_stride + i * column_stride];
  }
  for (int64_t row = done_rows; row < rows; ++row) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < columns; ++i)
      to[row * to_stride + i] = from[row * row_stride + i * column_stride];
  }
}

inline void copy_any_matrix(int64_t element_bytes, void* to, int64_t to_stride, const void* from,
                            const StridedMatrix& matrix) {
  if (element_bytes == 1) return copy_matrix<uint8_t>(to, to_stride, from, matrix);
  if (element_bytes == 2) return copy_matrix<uint16_t>(to, to_stride, from, matrix);
  if (element_bytes == 4) return copy_matrix<float>(to, to_stride, from, matrix);
  copy_matrix<double>(to, to_stride, from, matrix);
}

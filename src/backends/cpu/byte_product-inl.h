// The kernels of byte_product.h. The right matrix is read in place and widened to 16 bits, at which
// one instruction multiplies two vectors and adds each pair of neighbouring products.

template <class Byte>
struct ByteKernels {
  static constexpr hn::ScalableTag<int16_t> kShorts{};
  static constexpr int64_t kLanes = kLanesOf<int16_t>;
  using Shorts = hn::Vec<hn::ScalableTag<int16_t>>;
  using Sums = hn::Vec<hn::ScalableTag<int32_t>>;

  // Running sums of products. A processor may keep them in two vectors, in an order of its own.
  struct PairSums {
    SAMEBITS_INLINE static PairSums none() { return {hn::Zero(kSigned), hn::Zero(kSigned)}; }
    SAMEBITS_INLINE void add(Shorts a, Shorts b) {
      first = hn::ReorderWidenMulAccumulate(kSigned, a, b, first, second);
    }
    // Lane i is the sum of the products in lanes 2i and 2i + 1.
    SAMEBITS_INLINE Sums by_pair() const { return hn::RearrangeToOddPlusEven(first, second); }

    Sums first;
    Sums second;
  };

  SAMEBITS_INLINE static Shorts widened(const Byte* from, int64_t count) {
    const hn::Rebind<Byte, hn::ScalableTag<int16_t>> bytes;
    return hn::PromoteTo(kShorts, load_some(bytes, from, count));
  }

  // For a matrix whose columns are consecutive in memory. Two of its rows are interleaved, so that
  // each pair of lanes holds two terms of one column.
  static void along_columns(const ByteTask& task) {
    constexpr int kPairs = 4;
    const auto [depth, columns, term_stride, unused] = task.right_layout;
    const int64_t stride = round_up(columns, kLanes);
    alignas(64) int32_t sums[kMostByteSums];
    std::fill_n(sums, task.rows * stride, 0);
    for (int64_t k = 0; k < depth; k += 2 * kPairs) {
      // Past the end, the last term is read again. Its factors there are zero.
      std::array<const Byte*, 2 * kPairs> terms;
      for (int i = 0; i < 2 * kPairs; ++i)
        terms[i] = static_cast<const Byte*>(task.right) + std::min(k + i, depth - 1) * term_stride;
      for (int64_t j = 0; j < columns; j += kLanes) {
        Shorts lower[kPairs];
        Shorts upper[kPairs];
#pragma GCC unroll 4
        for (int i = 0; i < kPairs; ++i) {
          const Shorts even = widened(terms[2 * i] + j, columns - j);
          const Shorts odd = widened(terms[2 * i + 1] + j, columns - j);
          lower[i] = hn::InterleaveLower(kShorts, even, odd);
          upper[i] = hn::InterleaveUpper(kShorts, even, odd);
        }
        for (int64_t row = 0; row < task.rows; ++row) {
          PairSums low = PairSums::none();
          PairSums high = low;
#pragma GCC unroll 4
          for (int i = 0; i < kPairs; ++i) {
            int32_t pair = 0;
            std::memcpy(&pair, task.left + row * task.left_stride + k + 2 * i, sizeof pair);
            const Shorts factors = hn::BitCast(kShorts, hn::Set(kSigned, pair));
            low.add(factors, lower[i]);
            high.add(factors, upper[i]);
          }
          int32_t* own = sums + row * stride + j;
          hn::Store(hn::Add(hn::Load(kSigned, own), low.by_pair()), kSigned, own);
          hn::Store(hn::Add(hn::Load(kSigned, own + kWidth), high.by_pair()), kSigned,
                    own + kWidth);
        }
      }
    }
    // Interleaving works within each 128 bits, so the two vectors hold four columns by turns.
    for (int64_t row = 0; row < task.rows; ++row) {
      for (int64_t j = 0; j < columns; j += 4) {
        const int64_t four = j % kLanes / 4;
        const int32_t* own = sums + row * stride + j / kLanes * kLanes;
        const hn::Full128<int32_t> tag;
        store_some(hn::Load(tag, own + four % 2 * kWidth + four / 2 * 4), tag,
                   task.out + row * task.out_stride + j, columns - j);
      }
    }
  }

  // For a matrix whose terms are consecutive in memory: `kRows` rows by four columns from `first`.
  template <int kRows>
  SAMEBITS_INLINE static void along_terms(const ByteTask& task, int64_t row, int64_t first) {
    constexpr int kColumns = 4;
    const auto [depth, columns, unused, column_stride] = task.right_layout;
    std::array<const Byte*, kColumns> lines;
    for (int j = 0; j < kColumns; ++j) {
      lines[j] =
          static_cast<const Byte*>(task.right) + std::min(first + j, columns - 1) * column_stride;
    }
    PairSums sums[kRows * kColumns];
    for (PairSums& sum : sums) sum = PairSums::none();
    for (int64_t k = 0; k < depth; k += kLanes) {
#pragma GCC unroll 4
      for (int j = 0; j < kColumns; ++j) {
        __builtin_prefetch(lines[j] + kColumns * column_stride + k);
        const Shorts terms = widened(lines[j] + k, depth - k);
#pragma GCC unroll 2
        for (int i = 0; i < kRows; ++i) {
          const int16_t* factors = task.left + (row + i) * task.left_stride + k;
          sums[i * kColumns + j].add(hn::LoadU(kShorts, factors), terms);
        }
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < kRows * kColumns; ++i) {
      if (first + i % kColumns >= columns) continue;
      task.out[(row + i / kColumns) * task.out_stride + first + i % kColumns] =
          hn::GetLane(hn::SumOfLanes(kSigned, sums[i].by_pair()));
    }
  }

  static void multiply(const ByteTask& task) {
    if (task.right_layout.column_stride == 1) {
      along_columns(task);
      return;
    }
    for (int64_t first = 0; first < task.right_layout.columns; first += 4) {
      int64_t row = 0;
      for (; row + 2 <= task.rows; row += 2) along_terms<2>(task, row, first);
      if (row < task.rows) along_terms<1>(task, row, first);
    }
  }
};

inline void multiply_bytes(const ByteTask& task) {
  (task.right_type == DType::kInt8 ? ByteKernels<int8_t>::multiply
                                   : ByteKernels<uint8_t>::multiply)(task);
}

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

  // Two neighbouring factors, in each pair of lanes.
  SAMEBITS_INLINE static Shorts pair_at(const int16_t* factors) {
    int32_t pair = 0;
    std::memcpy(&pair, factors, sizeof pair);
    return hn::BitCast(kShorts, hn::Set(kSigned, pair));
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
            const Shorts factors = pair_at(task.left + row * task.left_stride + k + 2 * i);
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
    for (int64_t row = 0; row < task.rows; ++row)
      store_in_order(sums + row * stride, task.out + row * task.out_stride, columns, false);
  }

  // Interleaving works within each 128 bits, so two vectors of sums hold four columns by turns.
  SAMEBITS_INLINE static void store_in_order(const int32_t* sums, int32_t* out, int64_t columns,
                                             bool adds) {
    const hn::Full128<int32_t> tag;
    for (int64_t j = 0; j < columns; j += 4) {
      const int64_t four = j % kLanes / 4;
      auto sum = hn::Load(tag, sums + j / kLanes * kLanes + four % 2 * kWidth + four / 2 * 4);
      if (adds) sum = hn::Add(sum, load_some(tag, out + j, columns - j));
      store_some(sum, tag, out + j, columns - j);
    }
  }

  // One vector of columns, with the terms of each pair interleaved.
  struct Panel {
    static constexpr int64_t kMostPairs = 256;

    int64_t first_column;
    int64_t first_term;
    int64_t pairs;
    alignas(64) int16_t terms[kMostPairs][2][kLanes];
  };

  template <int kRows>
  [[gnu::noinline]] static void multiply_panel(const ByteTask& task, const Panel& panel,
                                               int64_t row) {
    PairSums sums[2 * kRows];
#pragma GCC unroll 12
    for (int i = 0; i < 2 * kRows; ++i) sums[i] = PairSums::none();
    const int16_t* left = task.left + row * task.left_stride + panel.first_term;
    for (int64_t pair = 0; pair < panel.pairs; ++pair, left += 2) {
      const Shorts lower = hn::Load(kShorts, panel.terms[pair][0]);
      const Shorts upper = hn::Load(kShorts, panel.terms[pair][1]);
#pragma GCC unroll 6
      for (int i = 0; i < kRows; ++i) {
        const Shorts factors = pair_at(left + i * task.left_stride);
        sums[2 * i].add(factors, lower);
        sums[2 * i + 1].add(factors, upper);
      }
    }
    alignas(64) int32_t stored[2 * kRows][kWidth];
#pragma GCC unroll 12
    for (int i = 0; i < 2 * kRows; ++i) hn::Store(sums[i].by_pair(), kSigned, stored[i]);
    for (int i = 0; i < kRows; ++i) {
      store_in_order(stored[2 * i], task.out + (row + i) * task.out_stride + panel.first_column,
                     std::min(kLanes, task.right_layout.columns - panel.first_column),
                     panel.first_term > 0);
    }
  }

  // As `along_columns`, for many rows. A panel is made once, and stays in the L1 cache while all
  // the rows pass it.
  static void by_panels(const ByteTask& task) {
    constexpr int kRows = 4;
    const int64_t depth = task.right_layout.rows;
    const int64_t columns = task.right_layout.columns;
    const int64_t term_stride = task.right_layout.row_stride;
    Panel panel;
    for (panel.first_term = 0; panel.first_term < depth;
         panel.first_term += 2 * Panel::kMostPairs) {
      panel.pairs = std::min(Panel::kMostPairs, divide_up(depth - panel.first_term, 2));
      for (panel.first_column = 0; panel.first_column < columns; panel.first_column += kLanes) {
        const auto term = [&](int64_t k) HWY_ATTR {
          const Byte* from = static_cast<const Byte*>(task.right) + panel.first_column +
                             std::min(panel.first_term + k, depth - 1) * term_stride;
          __builtin_prefetch(from + 64, 0, 2);
          return widened(from, columns - panel.first_column);
        };
        for (int64_t pair = 0; pair < panel.pairs; ++pair) {
          const Shorts even = term(2 * pair);
          const Shorts odd = term(2 * pair + 1);
          hn::Store(hn::InterleaveLower(kShorts, even, odd), kShorts, panel.terms[pair][0]);
          hn::Store(hn::InterleaveUpper(kShorts, even, odd), kShorts, panel.terms[pair][1]);
        }
        int64_t row = 0;
        for (; row + kRows <= task.rows; row += kRows) multiply_panel<kRows>(task, panel, row);
        for (; row < task.rows; ++row) multiply_panel<1>(task, panel, row);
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
      const bool is_small = task.rows <= kMostByteRows &&
                            task.rows * round_up(task.right_layout.columns, kStep) <= kMostByteSums;
      (is_small ? along_columns : by_panels)(task);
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
  // Fewer rows do not pay for packing the right matrix.
  constexpr int64_t kFewestRows = 4;
  if (task.right_layout.column_stride == 1 && task.rows >= kFewestRows && ByteDots::multiply(task))
    return;
  (task.right_type == DType::kInt8 ? ByteKernels<int8_t>::multiply
                                   : ByteKernels<uint8_t>::multiply)(task);
}

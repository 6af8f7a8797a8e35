// Packed matrix multiplication in the contract's order: one call of a microkernel is one block.
//
// A strip of the left matrix (kRows by one block) stays in L1 while panels of the right matrix
// (one block by kColumns) stream past it from L2.

template <class T>
struct Gemm {
  using Tag = hn::ScalableTag<T>;
  using Vector = hn::Vec<Tag>;
  using Integer = std::make_signed_t<BitsOf<T>>;
  using Integers = hn::ScalableTag<Integer>;

  static constexpr int kLanes = hn::MaxLanes(Tag());
  // The accumulators fill three quarters of the target's 32 or 16 registers.
  static constexpr int kVectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 ? 2 : 3;
  static constexpr int kRows = HWY_TARGET == HWY_AVX3 ? 12 : (HWY_TARGET == HWY_AVX2 ? 6 : 8);
  static constexpr int64_t kColumns = int64_t{kVectors} * kLanes;
  static constexpr int64_t kPanels = kVectors == 2 ? 16 : 32;
  static constexpr int64_t kPanelSize = kDotBlock * kColumns;
  // Off a power of two, so that the strip's rows do not share cache sets.
  static constexpr int64_t kStripStride = kDotBlock + 64 / sizeof(T);

  // If two factors' biased exponents add up to this, their product is a multiple of twice the
  // smallest normal number, and no step of the chain can need rule 4. Unbiased it is -79.
  static constexpr int kSafeExponents =
      std::numeric_limits<T>::max_exponent + 1 + 2 * Format<T>::kFractionBits;

  // Applies rule 2 in place, and returns the smallest biased exponent that is not a zero's. Rows
  // are padded to whole vectors; what lies past `columns` is set to zero.
  static int flush_packed(T* packed, int64_t rows, int64_t columns, int64_t stride) {
    const Integers tag;
    const auto largest = hn::Set(tag, std::numeric_limits<Integer>::max());
    const auto tiny = hn::Set(tag, static_cast<Integer>(Format<T>::kTiny));
    auto least = largest;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < columns; i += kLanes) {
        auto* address = reinterpret_cast<Integer*>(packed + row * stride + i);
        auto bits = hn::Load(tag, address);
        if (columns - i < kLanes) bits = hn::IfThenElseZero(hn::FirstN(tag, columns - i), bits);
        const auto size = hn::And(bits, largest);
        const auto vanishes = hn::Lt(size, tiny);
        least = hn::Min(least, hn::IfThenElse(vanishes, largest, size));
        hn::Store(hn::IfThenZeroElse(vanishes, bits), tag, address);
      }
    }
    return static_cast<int>(hn::GetLane(hn::MinOfLanes(tag, least)) >> Format<T>::kFractionBits);
  }

  // Rules 3 and 5. The sign of a zero cannot reach a result, which is +0, so it is dropped.
  SAMEBITS_INLINE static Vector settle(Vector x) {
    const auto small = hn::Lt(hn::Abs(x), hn::Set(Tag(), std::numeric_limits<T>::min()));
    return hn::IfThenElse(hn::Eq(x, x), hn::IfThenZeroElse(small, x), hn::Set(Tag(), nan_of<T>()));
  }

  struct Tile {
    const T* strip;
    const T* panel;
    int64_t depth;
    T* out;
    int64_t out_stride;
    int64_t columns;
    bool adds;  // To the earlier blocks' sum.
  };

  template <int kTileRows, int kTileVectors, bool kFlushes>
  static void microkernel(const Tile& tile) {
    const Tag tag;
    // Plain arrays in fully unrolled loops are what compilers keep in registers.
    Vector sums[kTileRows][kTileVectors];
#pragma GCC unroll 16
    for (int row = 0; row < kTileRows; ++row) {
      __builtin_prefetch(tile.out + row * tile.out_stride);
      __builtin_prefetch(tile.out + row * tile.out_stride + tile.columns - 1);
#pragma GCC unroll 4
      for (int j = 0; j < kTileVectors; ++j) sums[row][j] = hn::Zero(tag);
    }
    const Vector tiny = hn::Set(tag, std::numeric_limits<T>::min());
    const T* panel = tile.panel;
    for (const T *strip = tile.strip, *end = strip + tile.depth; strip != end; ++strip) {
      Vector right[kTileVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kTileVectors; ++j) right[j] = hn::Load(tag, panel + j * kLanes);
      panel += kColumns;
#pragma GCC unroll 16
      for (int row = 0; row < kTileRows; ++row) {
        const Vector left = hn::Set(tag, strip[row * kStripStride]);
#pragma GCC unroll 4
        for (int j = 0; j < kTileVectors; ++j) {
          const Vector sum = hn::MulAdd(left, right[j], sums[row][j]);
          sums[row][j] = kFlushes ? hn::IfThenZeroElse(hn::Le(hn::Abs(sum), tiny), sum) : sum;
        }
      }
    }
    alignas(64) T block[kTileRows * kTileVectors * kLanes];
#pragma GCC unroll 16
    for (int row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 4
      for (int j = 0; j < kTileVectors; ++j) {
        hn::Store(sums[row][j], tag, block + (row * kTileVectors + j) * kLanes);
      }
    }
    finish_block(tile, block, kTileRows, kTileVectors * kLanes);
  }

  [[gnu::noinline]] static void finish_block(const Tile& tile, const T* block, int rows,
                                             int64_t stride) {
    const Tag tag;
    const auto [strip, panel, depth, out, out_stride, columns, adds] = tile;
    for (int row = 0; row < rows; ++row) {
      for (int64_t i = 0; i < columns; i += kLanes) {
        Vector sum = hn::Load(tag, block + row * stride + i);
        if (adds) sum = hn::Add(load_some(tag, out + row * out_stride + i, columns - i), sum);
        store_some(settle(sum), tag, out + row * out_stride + i, columns - i);
      }
    }
  }

  // Covers `rows` with the full microkernel, or with ever smaller ones.
  template <int kTileRows, int kTileVectors, bool kFlushes>
  static void cover_rows(Tile tile, int64_t rows) {
    for (; rows >= kTileRows; rows -= kTileRows) {
      microkernel<kTileRows, kTileVectors, kFlushes>(tile);
      if (rows == kTileRows) return;
      tile.strip += kTileRows * kStripStride;
      tile.out += kTileRows * tile.out_stride;
    }
    if constexpr (kTileRows > 1) {
      cover_rows<(kTileRows > 4 ? 4 : 1), kTileVectors, kFlushes>(tile, rows);
    }
  }

  template <int kTileVectors>
  static void cover(const Tile& tile, int64_t rows, bool flushes) {
    if constexpr (kTileVectors > 1) {
      if (tile.columns <= (kTileVectors - 1) * int64_t{kLanes}) {
        cover<kTileVectors - 1>(tile, rows, flushes);
        return;
      }
    }
    if (flushes) {
      cover_rows<kRows, kTileVectors, true>(tile, rows);
    } else {
      cover_rows<kRows, kTileVectors, false>(tile, rows);
    }
  }

  // Copies a part of `matrix`, and returns its least exponent.
  static int pack(T* to, int64_t stride, const void* matrix, const Block& whole, int64_t row,
                  int64_t rows, int64_t column, int64_t columns) {
    const T* from =
        static_cast<const T*>(matrix) + row * whole.row_stride + column * whole.column_stride;
    copy_block(to, stride, from, {rows, columns, whole.row_stride, whole.column_stride});
    return flush_packed(to, rows, columns, stride);
  }

  static void multiply(const Product& product, void* scratch) {
    const Block& left = product.left_block;
    const Block& right = product.right_block;
    T* panels = static_cast<T*>(scratch);
    T* strip = panels + kPanels * kPanelSize;
    std::array<int, kPanels> exponents{};
    const int64_t all_panels = divide_up(right.columns, kColumns);
    const int64_t width = divide_up(all_panels, divide_up(all_panels, kPanels)) * kColumns;

    for (int64_t first = 0; first < right.columns; first += width) {
      const int64_t last = std::min(first + width, right.columns);
      for (int64_t k = 0; k < left.columns; k += kDotBlock) {
        const int64_t depth = std::min(kDotBlock, left.columns - k);
        for (int64_t j = first, p = 0; j < last; j += kColumns, ++p) {
          exponents[p] = pack(panels + p * kPanelSize, kColumns, product.right, right, k, depth, j,
                              std::min(kColumns, last - j));
        }
        for (int64_t i = 0; i < left.rows; i += kRows) {
          const int64_t rows = std::min<int64_t>(kRows, left.rows - i);
          const int exponent = pack(strip, kStripStride, product.left, left, i, rows, k, depth);
          T* out = static_cast<T*>(product.out) + i * product.out_stride;
          for (int64_t j = first, p = 0; j < last; j += kColumns, ++p) {
            cover<kVectors>({strip, panels + p * kPanelSize, depth, out + j, product.out_stride,
                             std::min(kColumns, last - j), k > 0},
                            rows, exponent + exponents[p] < kSafeExponents);
          }
        }
      }
    }
  }

  static void add_span(void* totals, const void* span, int64_t count) {
    const Tag tag;
    T* out = static_cast<T*>(totals);
    for (int64_t i = 0; i < count; i += kLanes) {
      const Vector later = load_some(tag, static_cast<const T*>(span) + i, count - i);
      store_some(settle(hn::Add(load_some(tag, out + i, count - i), later)), tag, out + i,
                 count - i);
    }
  }

  static constexpr DotKernels kKernels = {kRows, kColumns,
                                          (kPanels * kPanelSize + kRows * kStripStride) * sizeof(T),
                                          multiply, add_span};
};

static_assert(Gemm<float>::kSafeExponents == 2 * 127 - 79);

inline DotKernels dot_kernels(DType type) {
  return type == DType::kFloat64 ? Gemm<double>::kKernels : Gemm<float>::kKernels;
}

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
  // A strip follows the left matrix's memory, so packing it never transposes. Its rows are off a
  // power of two apart, so that they do not share cache sets; or else its terms are whole vectors.
  static constexpr int64_t kRowStride = kDotBlock + 64 / sizeof(T);
  static constexpr int64_t kTermStride = round_up(kRows, kLanes);
  static constexpr int64_t kStripSize = std::max(kRows * kRowStride, kDotBlock* kTermStride);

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
    const int64_t last = (columns - 1) / kLanes * kLanes;
    const auto live = hn::VecFromMask(tag, hn::FirstN(tag, columns - last));
    auto* words = reinterpret_cast<Integer*>(packed);
    auto least = largest;
    for (int64_t row = 0; row < rows; ++row, words += stride) {
      for (int64_t i = 0; i <= last; i += kLanes) {
        auto bits = hn::Load(tag, words + i);
        if (i == last) bits = hn::And(bits, live);
        const auto size = hn::And(bits, largest);
        const auto vanishes = hn::VecFromMask(tag, hn::Lt(size, tiny));
        least = hn::Min(least, hn::Or(size, hn::And(vanishes, largest)));
        hn::Store(hn::AndNot(vanishes, bits), tag, words + i);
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

  // Rule 4, which drops the sign of a zero too.
  SAMEBITS_INLINE static Vector flush_step(Vector x) {
    return hn::IfThenZeroElse(hn::Le(hn::Abs(x), hn::Set(Tag(), std::numeric_limits<T>::min())), x);
  }

  template <int kTileRows, int kTileVectors, bool kFlushes, bool kByTerm>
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
    const T* strip = tile.strip;
    const T* end = tile.panel + tile.depth * kColumns;
#pragma GCC unroll 2
    for (const T* panel = tile.panel; panel != end; panel += kColumns) {
      Vector right[kTileVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kTileVectors; ++j) right[j] = hn::Load(tag, panel + j * kLanes);
#pragma GCC unroll 16
      for (int row = 0; row < kTileRows; ++row) {
        const Vector left = hn::Set(tag, strip[kByTerm ? row : row * kRowStride]);
#pragma GCC unroll 4
        for (int j = 0; j < kTileVectors; ++j) {
          const Vector sum = hn::MulAdd(left, right[j], sums[row][j]);
          sums[row][j] = kFlushes ? flush_step(sum) : sum;
        }
      }
      strip += kByTerm ? kTermStride : 1;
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
      if (columns == kColumns) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < kColumns; i += kLanes) {
          T* at = out + row * out_stride + i;
          const Vector sum = hn::Load(tag, block + row * kColumns + i);
          hn::StoreU(settle(adds ? hn::Add(hn::LoadU(tag, at), sum) : sum), tag, at);
        }
        continue;
      }
      for (int64_t i = 0; i < columns; i += kLanes) {
        Vector sum = hn::Load(tag, block + row * stride + i);
        if (adds) sum = hn::Add(load_some(tag, out + row * out_stride + i, columns - i), sum);
        store_some(settle(sum), tag, out + row * out_stride + i, columns - i);
      }
    }
  }

  // Covers `rows` with the full microkernel, or with ever smaller ones.
  template <int kTileRows, int kTileVectors, bool kFlushes, bool kByTerm>
  static void cover_rows(Tile tile, int64_t rows) {
    for (; rows >= kTileRows; rows -= kTileRows) {
      microkernel<kTileRows, kTileVectors, kFlushes, kByTerm>(tile);
      if (rows == kTileRows) return;
      tile.strip += kByTerm ? kTileRows : kTileRows * kRowStride;
      tile.out += kTileRows * tile.out_stride;
    }
    if constexpr (kTileRows > 1) {
      cover_rows<(kTileRows > 4 ? 4 : 1), kTileVectors, kFlushes, kByTerm>(tile, rows);
    }
  }

  template <int kTileVectors, bool kByTerm>
  static void cover(const Tile& tile, int64_t rows, bool flushes) {
    if constexpr (kTileVectors > 1) {
      if (tile.columns <= (kTileVectors - 1) * int64_t{kLanes}) {
        cover<kTileVectors - 1, kByTerm>(tile, rows, flushes);
        return;
      }
    }
    if (flushes) {
      cover_rows<kRows, kTileVectors, true, kByTerm>(tile, rows);
    } else {
      cover_rows<kRows, kTileVectors, false, kByTerm>(tile, rows);
    }
  }

  // Copies a part of `matrix` into lines that are `stride` apart, and returns its least exponent.
  static int pack(T* to, int64_t stride, const void* matrix, const Runs& lines,
                  const Runs& columns) {
    for (const Run& line : lines) {
      for (const Run& column : columns) {
        copy_block(to + line.first * stride + column.first, stride,
                   static_cast<const T*>(matrix) + line.offset + column.offset,
                   {line.count, column.count, lines.stride(), columns.stride()});
      }
    }
    return flush_packed(to, lines.total(), columns.total(), stride);
  }

  // Asks for the `part`th cache line of each row of a strip, to be packed next.
  SAMEBITS_INLINE static void prefetch(const void* matrix, const Runs& rows, const Runs& terms,
                                       int64_t part) {
    const int64_t term = part * 64 / static_cast<int64_t>(sizeof(T));
    if (term >= terms.begin()->count) return;
    const T* first = static_cast<const T*>(matrix) + rows.begin()->offset + terms.begin()->offset;
    for (int64_t row = 0; row < rows.begin()->count; ++row) {
      __builtin_prefetch(first + row * rows.stride() + term * terms.stride(), 0, 2);
    }
  }

  template <bool kByTerm>
  static void multiply_packed(const Product& product, T* panels) {
    const auto [rows, depth, columns] = std::array{product.rows, product.depth, product.columns};
    T* strip = panels + kPanels * kPanelSize;
    std::array<int, kPanels> exponents{};
    const int64_t all_panels = divide_up(columns.count, kColumns);
    const int64_t width = divide_up(all_panels, divide_up(all_panels, kPanels)) * kColumns;

    for (int64_t first = 0; first < columns.count; first += width) {
      const int64_t last = std::min(first + width, columns.count);
      for (int64_t k = 0; k < depth.count; k += kDotBlock) {
        const Range block = depth.part(k, kDotBlock);
        const Runs right_terms(product.right_depth, block);
        for (int64_t j = first, p = 0; j < last; j += kColumns, ++p) {
          exponents[p] = pack(panels + p * kPanelSize, kColumns, product.right, right_terms,
                              Runs(product.right_columns, columns.part(j, kColumns)));
        }
        const Runs terms(product.left_depth, block);
        Runs lines(product.left_rows, rows.part(0, kRows));
        for (int64_t i = 0; i < rows.count; i += kRows) {
          const int64_t height = lines.total();
          const int exponent = kByTerm ? pack(strip, kTermStride, product.left, terms, lines)
                                       : pack(strip, kRowStride, product.left, lines, terms);
          if (i + kRows < rows.count) lines.assign(product.left_rows, rows.part(i + kRows, kRows));
          T* out = static_cast<T*>(product.out) + i * product.out_stride;
          for (int64_t j = first, p = 0; j < last; j += kColumns, ++p) {
            if constexpr (!kByTerm) prefetch(product.left, lines, terms, p);
            cover<kVectors, kByTerm>({strip, panels + p * kPanelSize, block.count, out + j,
                                      product.out_stride, std::min(kColumns, last - j), k > 0},
                                     height, exponent + exponents[p] < kSafeExponents);
          }
        }
      }
    }
  }

  static void multiply(const Product& product, void* scratch) {
    if (product.left_rows.stride() == 1 && product.left_depth.stride() != 1) {
      multiply_packed<true>(product, static_cast<T*>(scratch));
    } else {
      multiply_packed<false>(product, static_cast<T*>(scratch));
    }
  }

  // One block of `kCount` vectors of neighbouring batches. With nothing packed, no bound on the
  // exponents is known, so every step flushes.
  template <int kCount>
  SAMEBITS_INLINE static void chain_lanes(const T* left, const T* right, const int64_t* left_terms,
                                          const int64_t* right_terms, int64_t depth, T* out,
                                          int64_t lanes, bool adds) {
    const Tag tag;
    const Vector tiny = hn::Set(tag, std::numeric_limits<T>::min());
    if constexpr (kCount > 1) lanes = kCount * kLanes;
    Vector sums[kCount];
    for (Vector& sum : sums) sum = hn::Zero(tag);
    for (int64_t k = 0; k < depth; ++k) {
#pragma GCC unroll 4
      for (int j = 0; j < kCount; ++j) {
        const Vector a = load_some(tag, left + left_terms[k] + j * kLanes, lanes - j * kLanes);
        const Vector b = load_some(tag, right + right_terms[k] + j * kLanes, lanes - j * kLanes);
        sums[j] = flush_step(hn::MulAdd(hn::IfThenZeroElse(hn::Lt(hn::Abs(a), tiny), a),
                                        hn::IfThenZeroElse(hn::Lt(hn::Abs(b), tiny), b), sums[j]));
      }
    }
#pragma GCC unroll 4
    for (int j = 0; j < kCount; ++j) {
      const int64_t live = lanes - j * kLanes;
      if (adds) sums[j] = hn::Add(load_some(tag, out + j * kLanes, live), sums[j]);
      store_some(settle(sums[j]), tag, out + j * kLanes, live);
    }
  }

  static void multiply_lanes(const Product& product, int64_t lanes) {
    std::array<int64_t, kDotBlock> left_terms;
    std::array<int64_t, kDotBlock> right_terms;
    std::array<int64_t, kDotBlock> rows;
    for (int64_t k = 0; k < product.depth.count; k += kDotBlock) {
      const Range block = product.depth.part(k, kDotBlock);
      Runs(product.left_depth, block).list_offsets(left_terms.data());
      Runs(product.right_depth, block).list_offsets(right_terms.data());
      for (int64_t i = 0; i < product.rows.count; ++i) {
        if (i % kDotBlock == 0) {
          Runs(product.left_rows, product.rows.part(i, kDotBlock)).list_offsets(rows.data());
        }
        const T* left = static_cast<const T*>(product.left) + rows[i % kDotBlock];
        for (int64_t j = 0; j < product.columns.count; ++j) {
          const T* right = static_cast<const T*>(product.right) +
                           product.right_columns.offset(product.columns.first + j);
          T* out = static_cast<T*>(product.out) + i * product.out_stride + j * lanes;
          int64_t lane = 0;
          for (; lane + 4 * kLanes <= lanes; lane += 4 * kLanes) {
            chain_lanes<4>(left + lane, right + lane, left_terms.data(), right_terms.data(),
                           block.count, out + lane, 0, k > 0);
          }
          for (; lane < lanes; lane += kLanes) {
            chain_lanes<1>(left + lane, right + lane, left_terms.data(), right_terms.data(),
                           block.count, out + lane, lanes - lane, k > 0);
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

  static constexpr DotKernels kKernels = {
      kRows,    kColumns,       (kPanels * kPanelSize + kStripSize) * sizeof(T),
      multiply, multiply_lanes, add_span};
};

static_assert(Gemm<float>::kSafeExponents == 2 * 127 - 79);

inline DotKernels dot_kernels(DType type) {
  return type == DType::kFloat64 ? Gemm<double>::kKernels : Gemm<float>::kKernels;
}

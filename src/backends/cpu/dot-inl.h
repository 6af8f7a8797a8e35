// Packed matrix multiplication, which sums in the order of "Dot products" in docs/contract.md. One
// call of a microkernel sums one block of terms.
//
// A strip of the left matrix (kRows rows by one block) stays in the L1 cache, while panels of the
// right matrix (one block by kColumns columns) stream past it from L2.

template <class T>
struct Gemm : Packing<T> {
  using Base = Packing<T>;
  using Base::kLanes;
  using typename Base::Tag;
  using typename Base::Vector;

  // The accumulators fill three quarters of the target's 32 or 16 registers.
  static constexpr int kVectors = HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 ? 2 : 3;
  static constexpr int kRows = HWY_TARGET == HWY_AVX3 ? 12 : (HWY_TARGET == HWY_AVX2 ? 6 : 8);
  static constexpr int64_t kColumns = kVectors * kLanes;
  static constexpr int64_t kPanels = kVectors == 2 ? 16 : 32;
  using RightPanels = typename Base::template Panels<kColumns, kPanels>;

  // A strip is packed in the order of the left matrix's memory, so packing never transposes. If
  // terms are contiguous, one strip is packed as [row][term], with a row stride that is not a power
  // of two, to avoid cache conflicts. If rows are contiguous (`kByTerm`), kStrips strips are packed
  // at once as [term][row].
  static constexpr int64_t kRowStride = kDotBlock + 64 / sizeof(T);
  static constexpr int64_t kStrips = 8;
  using LeftPanels = typename Base::template Panels<kRows, kStrips>;

  // With few panels, memory is the limit. Prefetching the next strip in a burst would then stall as
  // loading it does, so a microkernel prefetches one of its cache lines after every two terms.
  static constexpr int64_t kFewPanels = 2;
  static constexpr int64_t kTermsOfPrefetch = 2;
  static constexpr int64_t kLine = 64 / sizeof(T);
  using Upcoming = std::array<const T*, kFewPanels * kDotBlock / kTermsOfPrefetch>;

  struct Tile {
    const T* strip;
    const T* panel;
    int64_t depth;
    T* out;
    int64_t out_stride;
    int64_t columns;
    bool adds;  // Whether to add to the sum of earlier blocks at `out`, instead of overwriting it.
    // These two are used only by a microkernel that flushes tiny sums to zero. It does so after
    // term k if term_exponents[k], the smallest exponent of that term in the panel, is below the
    // limit.
    const int16_t* term_exponents = nullptr;
    int exponent_limit = 0;
    // A microkernel that streams prefetches from here on, and moves so many bytes with each term.
    const std::byte* ahead = nullptr;
    int64_t ahead_step = 0;
  };

  // Sums one block for a tile of kTileRows rows by kTileVectors vectors. With `kListed`, it takes
  // only the terms in `listed`, of which there are `tile.depth`. With `kPrefetches`, it prefetches
  // the addresses in `upcoming` as it goes.
  template <int kTileRows, int kTileVectors, bool kFlushes, bool kByTerm, bool kListed = false,
            bool kPrefetches = false, bool kStreams = false>
  [[gnu::noinline]] static void microkernel(const Tile& tile, const uint8_t* listed = nullptr,
                                            const T* const* upcoming = nullptr) {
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
    constexpr int64_t kTermStride = kByTerm ? LeftPanels::kTermStride : 1;
    const T* strip = tile.strip;
    const T* panel = tile.panel;
    const std::byte* ahead = tile.ahead;
    const int64_t ahead_step = tile.ahead_step;
    const auto add_term = [&](int64_t k) HWY_ATTR __attribute__((always_inline)) {
      if constexpr (kStreams) __builtin_prefetch(std::exchange(ahead, ahead + ahead_step), 0, 2);
      if constexpr (kListed) {
        const int64_t term = *listed++;
        strip = tile.strip + term * kTermStride;
        panel = tile.panel + term * kColumns;
      }
      Vector right[kTileVectors];
#pragma GCC unroll 4
      for (int j = 0; j < kTileVectors; ++j) right[j] = hn::Load(tag, panel + j * kLanes);
#pragma GCC unroll 16
      for (int row = 0; row < kTileRows; ++row) {
        const Vector left = hn::Set(tag, strip[kByTerm ? row : row * kRowStride]);
#pragma GCC unroll 4
        for (int j = 0; j < kTileVectors; ++j) {
          sums[row][j] = hn::MulAdd(left, right[j], sums[row][j]);
        }
      }
      if (kFlushes && tile.term_exponents[tile.depth - k] < tile.exponent_limit) {
#pragma GCC unroll 48
        for (int i = 0; i < kTileRows * kTileVectors; ++i) {
          Vector& sum = sums[i / kTileVectors][i % kTileVectors];
          sum = Base::flush_step(sum);
        }
      }
      strip += kTermStride;
      panel += kColumns;
    };
    int64_t k = tile.depth;
    if constexpr (kPrefetches) {
#pragma GCC unroll 2
      for (; k >= kTermsOfPrefetch; k -= kTermsOfPrefetch) {
        __builtin_prefetch(*upcoming++, 0, 2);
        static_assert(kTermsOfPrefetch == 2);
        add_term(k);
        add_term(k - 1);
      }
#pragma GCC unroll 1
      for (; k > 0; --k) add_term(k);
    } else {
#pragma GCC unroll 4
      for (; k > 0; --k) add_term(k);
    }
    T* out = tile.out;
    const int64_t stride = tile.out_stride;
    const bool adds = tile.adds;
    const int64_t last = tile.columns - (kTileVectors - 1) * kLanes;
#pragma GCC unroll 16
    for (int row = 0; row < kTileRows; ++row) {
#pragma GCC unroll 4
      for (int j = 0; j < kTileVectors; ++j) {
        Base::store_sum(sums[row][j], out + row * stride + j * kLanes,
                        j + 1 < kTileVectors ? kLanes : last, adds);
      }
    }
  }

  // Covers `rows` rows with the largest microkernel that fits, and the remainder with ever smaller
  // ones. A microkernel that flushes needs extra registers, so `cover` starts those at half of
  // kRows.
  template <int kTileRows, int kTileVectors, bool kFlushes, bool kByTerm>
  SAMEBITS_INLINE static void cover_rows(Tile tile, int64_t rows) {
    for (; rows >= kTileRows; rows -= kTileRows) {
      microkernel<kTileRows, kTileVectors, kFlushes, kByTerm>(tile);
      if (rows == kTileRows) return;
      tile.strip += kByTerm ? kTileRows : kTileRows * kRowStride;
      tile.out += kTileRows * tile.out_stride;
    }
    if constexpr (kTileRows > 1) {
      constexpr int kFewer = kTileRows > 4 && !kFlushes ? 4 : kTileRows / 2;
      cover_rows<kFewer, kTileVectors, kFlushes, kByTerm>(tile, rows);
    }
  }

  template <int kTileVectors, bool kByTerm>
  SAMEBITS_INLINE static void cover(const Tile& tile, int64_t rows, bool flushes) {
    if constexpr (kTileVectors > 1) {
      if (tile.columns <= (kTileVectors - 1) * kLanes) {
        cover<kTileVectors - 1, kByTerm>(tile, rows, flushes);
        return;
      }
    }
    if (flushes) {
      cover_rows<kRows / 2, kTileVectors, true, kByTerm>(tile, rows);
    } else {
      cover_rows<kRows, kTileVectors, false, kByTerm>(tile, rows);
    }
  }

  // For a whole strip that is packed by row, and needs no flush.
  template <int kTileVectors>
  SAMEBITS_INLINE static void cover_prefetching(const Tile& tile, const T* const* upcoming) {
    if constexpr (kTileVectors > 1) {
      if (tile.columns <= (kTileVectors - 1) * kLanes) {
        cover_prefetching<kTileVectors - 1>(tile, upcoming);
        return;
      }
    }
    microkernel<kRows, kTileVectors, false, false, false, true>(tile, nullptr, upcoming);
  }

  // Finds the smallest exponent of each term in a panel, so that only the terms with tiny factors
  // are flushed. Those tend to be few, such as the gradients of samples that a model has already
  // learnt.
  static void find_term_exponents(const T* panel, int64_t depth, int64_t columns,
                                  int16_t* exponents) {
    for (int64_t k = 0; k < depth; ++k, panel += kColumns) {
      auto least = Base::SmallestMagnitude::none();
      for (int64_t j = 0; j < columns; j += kLanes)
        least.see(load_some(Tag(), panel + j, columns - j));
      exponents[k] = static_cast<int16_t>(least.exponent());
    }
  }

  static void prefetch(const T* line, const Runs& terms) {
    if (terms.stride() != 1 || terms.size() > 8) return;
    for (const Run& run : terms) {
      for (int64_t k = 0; k < run.count; k += kLine)
        __builtin_prefetch(line + run.offset + k, 0, 2);
    }
  }

  // Fills the list with the cache lines of some rows, as far as they fit, and then with the last.
  static void list_upcoming(Upcoming& upcoming, const T* matrix, const int64_t* lines,
                            int64_t count, const Run& terms) {
    auto next = upcoming.begin();
    for (int64_t i = 0; i < count; ++i) {
      for (int64_t k = 0; k < terms.count && next != upcoming.end(); k += kLine)
        *next++ = matrix + lines[i] + terms.offset + k;
    }
    std::fill(next, upcoming.end(), next[-1]);
  }

  template <bool kByTerm>
  static void multiply_packed(const Product& product, Range columns, T* out, T* panels) {
    constexpr int64_t kBand = kStrips * kRows;
    const auto* left = static_cast<const T*>(product.left);
    T* strips = panels + kPanels * RightPanels::kSize;
    const int64_t panel_count = divide_up(columns.count, kColumns);
    const Runs right_lines(product.right_columns, columns);
    std::array<int, kPanels> right_exponents{};
    std::array<int, kStrips> left_exponents{};
    std::array<int64_t, kBand + kRows> lines;
    Upcoming upcoming;
    NonzeroTerms<T> live;
    std::array<std::array<int16_t, kDotBlock>, kPanels> term_exponents;

    for (int64_t k = 0; k < product.depth.count; k += kDotBlock) {
      const Range block = product.depth.part(k, kDotBlock);
      RightPanels::pack(panels, static_cast<const T*>(product.right), right_lines,
                        Runs(product.right_depth, block), right_exponents.data());
      std::array<bool, kPanels> has_term_exponents{};
      bool skips = product.seeks_zeros;
      for (int64_t p = 0; skips && p < columns.count / kColumns; ++p)
        skips =
            NonzeroTerms<T>::are_finite(panels + p * RightPanels::kSize, block.count * kColumns);
      const Runs terms(product.left_depth, block);
      const bool is_narrow =
          !kByTerm && panel_count <= kFewPanels && terms.size() == 1 && terms.stride() == 1;
      for (int64_t first = 0; first < product.rows.count; first += kBand) {
        // The rows of one more strip are listed, so that they can be prefetched.
        const Runs band(product.left_rows,
                        product.rows.part(first, kByTerm ? kBand : kBand + kRows));
        if constexpr (kByTerm) {
          LeftPanels::pack(strips, left, band, terms, left_exponents.data());
        } else {
          band.list_offsets(lines.data());
        }
        const int64_t listed = band.total();
        for (int64_t i = 0; i < std::min(kBand, listed); i += kRows) {
          const int64_t height = std::min<int64_t>(kRows, listed - i);
          const T* strip = kByTerm ? strips + i / kRows * LeftPanels::kSize : strips;
          const int exponent =
              kByTerm ? left_exponents[i / kRows]
                      : Base::pack_lines(strips, kRowStride, left, &lines[i], height, terms);
          const bool is_searched = skips && height == kRows;
          if (is_searched && kByTerm) {
            live.template find_by_term<kRows>(strip, LeftPanels::kTermStride, block.count);
          } else if (is_searched) {
            live.find_by_row(strip, kRows, kRowStride, block.count);
          }
          const bool has_zeros = is_searched && live.count() < block.count;
          T* row = out + (first + i) * product.out_stride;
          const int64_t next_height = kByTerm ? 0 : std::min<int64_t>(kRows, listed - i - kRows);
          const bool lists = is_narrow && next_height > 0;
          if (lists) list_upcoming(upcoming, left, &lines[i + kRows], next_height, *terms.begin());
          for (int64_t p = 0; p < panel_count; ++p) {
            for (int64_t next = p; !lists && next < next_height; next += panel_count)
              prefetch(left + lines[i + kRows + next], terms);
            Tile tile{strip,
                      panels + p * RightPanels::kSize,
                      block.count,
                      row + p * kColumns,
                      product.out_stride,
                      std::min(kColumns, columns.count - p * kColumns),
                      k > 0 || product.adds};
            const bool flushes = exponent + right_exponents[p] < Base::kSafeExponents;
            if (flushes && !std::exchange(has_term_exponents[p], true))
              find_term_exponents(tile.panel, tile.depth, tile.columns, term_exponents[p].data());
            tile.term_exponents = term_exponents[p].data();
            tile.exponent_limit = Base::kSafeExponents - exponent;
            if (has_zeros && !flushes && tile.columns == kColumns) {
              tile.depth = live.count();
              microkernel<kRows, kVectors, false, kByTerm, true>(tile, live.terms());
            } else if (lists && !flushes) {
              cover_prefetching<kVectors>(tile, &upcoming[p * block.count / kTermsOfPrefetch]);
            } else {
              cover<kVectors, kByTerm>(tile, height, flushes);
            }
          }
        }
      }
    }
  }

  static void multiply(const Product& product, void* scratch) {
    if constexpr (std::same_as<T, float>) {
      if (product.rows.count == 1 && multiply_row(product)) return;
    }
    const bool by_term = product.left_rows.stride() == 1 && product.left_depth.stride() != 1;
    for (int64_t j = 0; j < product.columns.count; j += kPanels * kColumns) {
      (by_term ? multiply_packed<true>
               : multiply_packed<false>)(product, product.columns.part(j, kPanels * kColumns),
                                         static_cast<T*>(product.out) + j,
                                         static_cast<T*>(scratch));
    }
  }

  static void add_span(void* totals, const void* span, int64_t count) {
    for (int64_t i = 0; i < count; i += kLanes) {
      Base::store_sum(load_some(Tag(), static_cast<const T*>(span) + i, count - i),
                      static_cast<T*>(totals) + i, count - i, true);
    }
  }

  static constexpr DotKernels kKernels = {
      kRows,
      kColumns,
      kPanels* kColumns,
      kMostRowColumns,
      (kPanels * RightPanels::kSize + kStrips * LeftPanels::kSize) * sizeof(T),
      multiply,
      InterleavedProduct<T>::multiply,
      add_span};
};

inline DotKernels dot_kernels(DType type) {
  return type == DType::kFloat64 ? Gemm<double>::kKernels : Gemm<float>::kKernels;
}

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

  // Packing a strip by row mostly waits for memory. So the last microkernel of one strip packs the
  // next between its terms, and prefetches the one after that.
  struct NextStrip {
    const T* matrix;
    const int64_t* lines;    // Of the two strips.
    const int64_t* vectors;  // Where each whole vector of terms lies in a line.
    T* to;
    int exponent = 0;  // The microkernel sets it to the smallest that it has packed.
  };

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
  // only the terms in `listed`, of which there are `tile.depth`. With `kPacks`, it packs the whole
  // vectors of `next` as it goes.
  template <int kTileRows, int kTileVectors, bool kFlushes, bool kByTerm, bool kListed = false,
            bool kPacks = false, bool kStreams = false>
  [[gnu::noinline]] static void microkernel(const Tile& tile, const uint8_t* listed = nullptr,
                                            NextStrip* next = nullptr) {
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
    if constexpr (kPacks) {
      auto least = Base::SmallestMagnitude::none();
      const int64_t* lines = next->lines;
      const int64_t* vector = next->vectors;
      for (T* to = next->to; k >= kLanes; k -= kLanes, to += kLanes) {
        const T* from = next->matrix + *vector++;
#pragma GCC unroll 16
        for (int term = 0; term < kLanes; ++term) {
          for (int row = term * kRows / kLanes; row < (term + 1) * kRows / kLanes; ++row) {
            __builtin_prefetch(from + lines[kRows + row], 0, 2);
            hn::Store(least.see(hn::LoadU(tag, from + lines[row])), tag, to + row * kRowStride);
          }
          add_term(k - term);
        }
      }
      next->exponent = least.exponent();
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
  SAMEBITS_INLINE static void cover_packing(const Tile& tile, NextStrip& next) {
    if constexpr (kTileVectors > 1) {
      if (tile.columns <= (kTileVectors - 1) * kLanes) {
        cover_packing<kTileVectors - 1>(tile, next);
        return;
      }
    }
    microkernel<kRows, kTileVectors, false, false, false, true>(tile, nullptr, &next);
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
    constexpr int64_t kLine = 64 / sizeof(T);
    if (terms.stride() != 1 || terms.size() > 8) return;
    for (const Run& run : terms) {
      for (int64_t k = 0; k < run.count; k += kLine)
        __builtin_prefetch(line + run.offset + k, 0, 2);
    }
  }

  // One block of terms of a product, with some of the right matrix's columns packed.
  class Block {
   public:
    Block(const Product& product, Range block, Range columns, T* out, T* panels)
        : product_(product),
          left_(static_cast<const T*>(product.left)),
          terms_(product.left_depth, block),
          depth_(block.count),
          columns_(columns.count),
          adds_(block.first > product.depth.first || product.adds),
          out_(out),
          panels_(panels),
          skips_(product.seeks_zeros) {
      RightPanels::pack(panels, static_cast<const T*>(product.right),
                        Runs(product.right_columns, columns), Runs(product.right_depth, block),
                        right_exponents_.data());
      for (int64_t p = 0; skips_ && p < columns_ / kColumns; ++p)
        skips_ = NonzeroTerms<T>::are_finite(panels + p * RightPanels::kSize, depth_ * kColumns);
    }

    void multiply_by_term(T* strips) {
      std::array<int, kStrips> exponents{};
      for (int64_t first = 0; first < product_.rows.count; first += kStrips * kRows) {
        const Range band = product_.rows.part(first, kStrips * kRows);
        LeftPanels::pack(strips, left_, Runs(product_.left_rows, band), terms_, exponents.data());
        for (int64_t i = 0; i < band.count; i += kRows) {
          const Strip strip = searched<true>(strips + i / kRows * LeftPanels::kSize, first + i,
                                             exponents[i / kRows]);
          for (int64_t p = 0; p * kColumns < columns_; ++p) multiply_tile<true>(strip, p);
        }
      }
    }

    void multiply_by_row(T* strips) {
      constexpr int64_t kBand = 16 * kRows;
      const int64_t rows = product_.rows.count;
      const int64_t panel_count = divide_up(columns_, kColumns);
      std::array<int64_t, kDotBlock / kLanes> vectors;
      const bool has_vectors = list_vectors(vectors.data());
      std::array<int64_t, kBand + 2 * kRows> band;
      std::array<T*, 2> packed = {strips, strips + kRows * kRowStride};
      std::optional<int> exponent;  // Of the coming strip, if that is already packed.
      for (int64_t row = 0; row < rows; row += kRows) {
        if (row % kBand == 0) {
          const Runs listed(product_.left_rows, product_.rows.part(row, band.size()));
          listed.list_offsets(band.data());
          const auto end = band.begin() + listed.total();
          std::fill(end, std::min(end + 2 * kRows, band.end()), end[-1]);
        }
        const int64_t* lines = &band[row % kBand];
        const bool was_prefetched = exponent.has_value();
        if (!exponent) {
          exponent = Base::pack_lines(packed[0], kRowStride, left_, lines,
                                      std::min<int64_t>(kRows, rows - row), terms_);
        }
        const Strip strip = searched<false>(packed[0], row, *std::exchange(exponent, {}));
        const int64_t coming = std::min<int64_t>(kRows, rows - row - kRows);
        const bool packs =
            has_vectors && coming > 0 && !strip.has_zeros && !flushes(strip, panel_count - 1);
        for (int64_t p = 0; p < panel_count - (packs ? 1 : 0); ++p) {
          for (int64_t i = p; !was_prefetched && i < coming; i += panel_count)
            prefetch(left_ + lines[kRows + i], terms_);
          multiply_tile<false>(strip, p);
        }
        if (!packs) continue;
        NextStrip next{left_, lines + kRows, vectors.data(), packed[1]};
        cover_packing<kVectors>(tile_of(strip, panel_count - 1), next);
        exponent = std::min(next.exponent, pack_last_terms(next));
        std::swap(packed[0], packed[1]);
      }
    }

   private:
    struct Strip {
      const T* packed;
      int64_t first_row;
      int64_t height;
      int exponent;
      bool has_zeros;  // Whether `live_` lists its terms, and leaves some out.
    };

    // Lists `NextStrip::vectors`. Returns false unless the terms are contiguous within each.
    bool list_vectors(int64_t* vectors) const {
      if (terms_.stride() != 1 || depth_ < kLanes) return false;
      for (const Run& run : terms_) {
        if (run.first % kLanes != 0) return false;
        for (int64_t k = 0; k + kLanes <= run.count; k += kLanes) *vectors++ = run.offset + k;
      }
      return true;
    }

    // Packs the terms after the last whole vector, and returns their smallest exponent.
    int pack_last_terms(const NextStrip& next) const {
      const int64_t count = depth_ % kLanes;
      const Run& last = terms_.end()[-1];
      auto least = Base::SmallestMagnitude::none();
      for (int row = 0; count > 0 && row < kRows; ++row) {
        Base::copy_run(next.to + row * kRowStride + depth_ - count,
                       left_ + next.lines[row] + last.offset + last.count - count, count, 1, least);
      }
      return least.exponent();
    }

    // Describes a packed strip, after looking for terms of it that can be skipped.
    template <bool kByTerm>
    Strip searched(const T* packed, int64_t first_row, int exponent) {
      const int64_t height = std::min<int64_t>(kRows, product_.rows.count - first_row);
      const bool searches = skips_ && height == kRows;
      if (searches && kByTerm) {
        live_.template find_by_term<kRows>(packed, LeftPanels::kTermStride, depth_);
      } else if (searches) {
        live_.find_by_row(packed, kRows, kRowStride, depth_);
      }
      return {packed, first_row, height, exponent, searches && live_.count() < depth_};
    }

    bool flushes(const Strip& strip, int64_t panel) const {
      return strip.exponent + right_exponents_[panel] < Base::kSafeExponents;
    }

    Tile tile_of(const Strip& strip, int64_t panel) const {
      return {strip.packed,
              panels_ + panel * RightPanels::kSize,
              depth_,
              out_ + strip.first_row * product_.out_stride + panel * kColumns,
              product_.out_stride,
              std::min(kColumns, columns_ - panel * kColumns),
              adds_,
              term_exponents_[panel].data(),
              Base::kSafeExponents - strip.exponent};
    }

    template <bool kByTerm>
    SAMEBITS_INLINE void multiply_tile(const Strip& strip, int64_t panel) {
      Tile tile = tile_of(strip, panel);
      const bool must_flush = flushes(strip, panel);
      if (must_flush && !std::exchange(has_term_exponents_[panel], true))
        find_term_exponents(tile.panel, depth_, tile.columns, term_exponents_[panel].data());
      if (strip.has_zeros && !must_flush && tile.columns == kColumns) {
        tile.depth = live_.count();
        microkernel<kRows, kVectors, false, kByTerm, true>(tile, live_.terms());
      } else {
        cover<kVectors, kByTerm>(tile, strip.height, must_flush);
      }
    }

    const Product& product_;
    const T* const left_;
    const Runs terms_;
    const int64_t depth_;
    const int64_t columns_;
    const bool adds_;
    T* const out_;
    const T* const panels_;
    bool skips_;  // Whether terms that are zero on the left may be skipped.
    std::array<int, kPanels> right_exponents_{};
    std::array<bool, kPanels> has_term_exponents_{};
    std::array<std::array<int16_t, kDotBlock>, kPanels> term_exponents_;
    NonzeroTerms<T> live_;
  };

  static void multiply(const Product& product, void* scratch) {
    if constexpr (std::same_as<T, float>) {
      if (product.rows.count == 1 && multiply_row(product)) return;
    }
    const bool by_term = product.left_rows.stride() == 1 && product.left_depth.stride() != 1;
    T* panels = static_cast<T*>(scratch);
    T* strips = panels + kPanels * RightPanels::kSize;
    for (int64_t j = 0; j < product.columns.count; j += kPanels * kColumns) {
      for (int64_t k = 0; k < product.depth.count; k += kDotBlock) {
        Block block(product, product.depth.part(k, kDotBlock),
                    product.columns.part(j, kPanels * kColumns), static_cast<T*>(product.out) + j,
                    panels);
        if (by_term) {
          block.multiply_by_term(strips);
        } else {
          block.multiply_by_row(strips);
        }
      }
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

// Packed matrix multiplication: the loops around the microkernels, which pack their operands and
// choose among them.
//
// A strip of the left matrix stays in the L1 cache, while panels of the right matrix stream past it
// from L2.

template <class T>
struct Gemm : Microkernels<T> {
  using Base = Microkernels<T>;
  using Base::kColumns;
  using Base::kLanes;
  using Base::kPanels;
  using Base::kRows;
  using Base::kRowStride;
  using Base::kStrips;
  using Base::kVectors;
  using typename Base::LeftPanels;
  using typename Base::NextStrip;
  using typename Base::RightPanels;
  using typename Base::Tag;
  using typename Base::Tile;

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
      next_block_ = product.depth.part(block.first + block.count - product.depth.first, kDotBlock);
      stream(product.right, product.right_depth, product.right_columns, columns);
    }

    void multiply_by_term(T* strips) {
      stream(left_, product_.left_depth, product_.left_rows, product_.rows);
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
        Base::template cover_packing<kVectors>(tile_of(strip, panel_count - 1), next);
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

    // Has the microkernels prefetch these lines of the next block, if they fill a stretch of memory
    // that the L2 cache has room for.
    void stream(const void* matrix, const Axes& depth, const Axes& axes, Range lines) {
      constexpr int64_t kMostBytes = 256 << 10;
      if (next_block_.count == 0) return;
      const int64_t first = depth.offset(next_block_.first) + axes.offset(lines.first);
      const int64_t count = depth.offset(next_block_.first + next_block_.count - 1) +
                            axes.offset(lines.first + lines.count - 1) - first;
      const int64_t bytes = count * static_cast<int64_t>(sizeof(T));
      if (count <= 0 || count > 2 * next_block_.count * lines.count || bytes > kMostBytes) return;
      streams_.push_back(
          {static_cast<const std::byte*>(matrix) + first * sizeof(T), static_cast<size_t>(bytes)});
    }

    // Gives the tile the next part of what is left to prefetch.
    void take_stream(Tile& tile) {
      std::span<const std::byte>& stream = streams_.back();
      tile.ahead = stream.data();
      tile.ahead_step = 64;
      stream = stream.subspan(std::min<size_t>(stream.size(), tile.depth * tile.ahead_step));
      if (stream.empty()) streams_.pop_back();
    }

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
      auto least = Packing<T>::SmallestMagnitude::none();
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
        Base::find_term_exponents(tile.panel, depth_, tile.columns, term_exponents_[panel].data());
      const bool is_whole = !must_flush && strip.height == kRows && tile.columns == kColumns;
      if (!is_whole || (!strip.has_zeros && streams_.empty())) {
        Base::template cover<kVectors, kByTerm>(tile, strip.height, must_flush);
        return;
      }
      if (strip.has_zeros) tile.depth = live_.count();
      if (streams_.empty()) {
        Base::template microkernel<kRows, kVectors, false, kByTerm, true>(tile, live_.terms());
        return;
      }
      take_stream(tile);
      if (strip.has_zeros) {
        Base::template microkernel<kRows, kVectors, false, kByTerm, true, false, true>(
            tile, live_.terms());
      } else {
        Base::template microkernel<kRows, kVectors, false, kByTerm, false, false, true>(tile);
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
    Range next_block_ = {};
    SmallVector<std::span<const std::byte>, 2> streams_;  // What is left to prefetch of that.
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

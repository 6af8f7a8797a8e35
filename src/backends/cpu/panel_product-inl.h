// The product with a right matrix that is stored as the microkernel reads it, and whose smallest
// magnitude is known, as ops/layers/panels.h arranges for a model's weights.
//
// Nothing of it is packed or searched. A panel stays in the L1 cache while a band of strips passes
// it, and meanwhile the next panel is fetched from memory.

struct PanelProduct : Microkernels<float> {
  static constexpr int64_t kBandStrips = kPanelProductRows / kRows;
  static_assert(kBandStrips * kRows * kRowStride <= kPanels * RightPanels::kSize);

  // Covers the rows as `cover_rows` does.
  template <int kTileRows>
  SAMEBITS_INLINE static void cover_streaming(Tile tile, int64_t rows) {
    if (rows >= kTileRows) {
      microkernel<kTileRows, kVectors, false, false, false, false, true>(tile);
      tile.strip += kTileRows * kRowStride;
      tile.out += kTileRows * tile.out_stride;
      rows -= kTileRows;
    }
    if constexpr (kTileRows > 1) {
      if (rows > 0)
        cover_streaming<(kTileRows > 8 ? 8 : kTileRows > 4 ? 4 : kTileRows / 2)>(tile, rows);
    }
  }

  // One block of terms, for at most kPanelProductRows rows.
  static void multiply_band(const Product& product, Range rows, Range block, float* out,
                            float* strips) {
    const int64_t strip_count = divide_up(rows.count, kRows);
    const auto height_of = [&](int64_t strip) {
      return std::min<int64_t>(kRows, rows.count - strip * kRows);
    };
    std::array<int64_t, kPanelProductRows> lines;
    Runs(product.left_rows, rows).list_offsets(lines.data());
    const Runs terms(product.left_depth, block);
    std::array<int, kBandStrips> exponents{};
    std::array<NonzeroTerms<float>, kBandStrips> live;
    std::array<bool, kBandStrips> has_zeros{};
    for (int64_t i = 0; i < strip_count; ++i) {
      float* strip = strips + i * kRows * kRowStride;
      exponents[i] = pack_lines(strip, kRowStride, static_cast<const float*>(product.left),
                                &lines[i * kRows], height_of(i), terms);
      if (!product.seeks_zeros || height_of(i) < kRows) continue;
      live[i].find_by_row(strip, kRows, kRowStride, block.count);
      has_zeros[i] = live[i].count() < block.count;
    }

    const int promised = static_cast<int>(std::bit_cast<uint32_t>(product.least_right) >>
                                          Format<float>::kFractionBits);
    const bool may_flush =
        promised + *std::min_element(exponents.begin(), exponents.begin() + strip_count) <
        kSafeExponents;
    const int64_t panel_stride = product.right_columns.strides[0];
    const float* first = static_cast<const float*>(product.right) +
                         product.columns.first / kColumns * panel_stride + block.first * kColumns;
    std::array<int16_t, kDotBlock> term_exponents;
    for (int64_t column = 0; column < product.columns.count; column += kColumns) {
      const float* panel = first + column / kColumns * panel_stride;
      int least = promised;
      if (may_flush) {
        find_term_exponents(panel, block.count, kColumns, term_exponents.data());
        least = *std::min_element(term_exponents.begin(), term_exponents.begin() + block.count);
      }
      const float* next = column + kColumns < product.columns.count
                              ? panel + panel_stride
                              : first + block.count * kColumns;
      const int64_t share = divide_up(kColumns * sizeof(float), strip_count);
      for (int64_t i = 0; i < strip_count; ++i) {
        Tile tile{strips + i * kRows * kRowStride,
                  panel,
                  block.count,
                  out + i * kRows * product.out_stride + column,
                  product.out_stride,
                  kColumns,
                  block.first > product.depth.first || product.adds,
                  term_exponents.data(),
                  kSafeExponents - exponents[i],
                  reinterpret_cast<const std::byte*>(next) + i * share * block.count,
                  share};
        if (exponents[i] + least < kSafeExponents) {
          cover<kVectors, false>(tile, height_of(i), true);
        } else if (has_zeros[i]) {
          tile.depth = live[i].count();
          microkernel<kRows, kVectors, false, false, true, false, true>(tile, live[i].terms());
        } else {
          cover_streaming<kRows>(tile, height_of(i));
        }
      }
    }
  }

  static void multiply(const Product& product, void* scratch) {
    for (int64_t row = 0; row < product.rows.count; row += kPanelProductRows) {
      for (int64_t k = 0; k < product.depth.count; k += kDotBlock) {
        multiply_band(product, product.rows.part(row, kPanelProductRows),
                      product.depth.part(k, kDotBlock),
                      static_cast<float*>(product.out) + row * product.out_stride,
                      static_cast<float*>(scratch));
      }
    }
  }
};

// The kernel of packed_weights.cc. Each lane takes one column, and reads its bytes a word at a
// time.

template <int kBits>
void unpack_panel_of(const PackedPanel& panel) {
  constexpr int64_t kColumns = Gemm<float>::kColumns;
  constexpr int kFields = 32 / kBits;
  const int64_t block_words = panel.block_bytes / 4;
  for (int64_t first = 0; first < kColumns; first += kWidth) {
    // Past the last column, that one is read again.
    std::array<int64_t, kWidth> columns;
    std::array<int64_t, kWidth> lines;
    for (int64_t i = 0; i < kWidth; ++i) {
      columns[i] = std::min(first + i, panel.columns - 1);
      lines[i] = columns[i] * panel.blocks * block_words;
    }
    float* out = panel.out + first;
    for (int64_t block = 0; block < panel.blocks; ++block) {
      alignas(64) float of_block[2][kWidth];
      for (int64_t i = 0; i < kWidth; ++i) {
        of_block[0][i] = panel.scales[columns[i] * panel.blocks + block];
        of_block[1][i] = panel.zeros[columns[i] * panel.blocks + block];
      }
      const FloatVector scale = hn::Load(kFloats, of_block[0]);
      const FloatVector zero = hn::Load(kFloats, of_block[1]);
      for (int64_t word = block * block_words; word < (block + 1) * block_words; word += 4) {
        FloatVector four[4];
        load_transposed(reinterpret_cast<const float*>(panel.bytes) + word, lines.data(), four);
#pragma GCC unroll 4
        for (int i = 0; i < 4; ++i) {
          auto fields = hn::BitCast(kSigned, four[i]);
#pragma GCC unroll 16
          for (int field = 0; field < kFields; ++field, out += kColumns) {
            const auto level = hn::And(fields, hn::Set(kSigned, (1 << kBits) - 1));
            hn::Store(hn::Mul(hn::Sub(hn::ConvertTo(kFloats, level), zero), scale), kFloats, out);
            fields = hn::ShiftRight<kBits>(fields);
          }
        }
      }
    }
  }
}

inline void unpack_panel(const PackedPanel& panel) {
  (panel.bits == 4   ? unpack_panel_of<4>
   : panel.bits == 8 ? unpack_panel_of<8>
                     : unpack_panel_of<2>)(panel);
}

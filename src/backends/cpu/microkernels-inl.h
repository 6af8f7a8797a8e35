// The inner loops of packed matrix multiplication, which sum in the order of "Dot products" in
// docs/contract.md. One call of a microkernel sums one block of terms, for a strip of the left
// matrix (kRows rows by one block) and a panel of the right one (one block by kColumns columns).

template <class T>
struct Microkernels : Packing<T> {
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
};

// The product of byte_product.h by x86's VNNI instruction, which multiplies four unsigned bytes by
// four signed ones in each lane, and adds them to its sum.
//
// Each left row is shifted to be unsigned, and an unsigned right matrix to be signed. What the
// shifts add to a result follows from the sums of its row and of its column.

#if HWY_ARCH_X86
struct ByteDots {
  static constexpr hn::ScalableTag<uint8_t> kBytes{};
  static constexpr int64_t kColumns = kLanesOf<uint8_t>;
  static constexpr int kRows = HWY_TARGET == HWY_AVX3 ? 6 : 3;
  static constexpr int64_t kPanelTerms = 384;
  // Four bytes, or their sum, in each lane. Sums are unsigned, since they may wrap.
  using Fours = WordVector;

  // Highway has this instruction only in targets that require much else, so it is written out.
  SAMEBITS_INLINE static void add_dots(Fours& sums, Fours unsigned_bytes, Fours signed_bytes) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(unsigned_bytes.raw), "v"(signed_bytes.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0"
        : "+x"(sums.raw)
        : "x"(unsigned_bytes.raw), "xm"(signed_bytes.raw));
#endif
  }

  struct RowShift {
    uint32_t lowest;  // What was taken off each of the row's factors.
    uint32_t excess;  // What the right matrix's shift takes off each of the row's results.
  };

  // The left matrix as unsigned bytes, with the same stride.
  struct Left {
    std::unique_ptr<uint8_t[]> bytes;
    std::vector<RowShift> shifts;
  };

  // Returns nothing if some row's factors, with the zeros that pad it, span more than a byte can.
  static std::optional<Left> narrowed(const ByteTask& task) {
    const hn::ScalableTag<int16_t> shorts;
    const hn::Rebind<uint8_t, decltype(shorts)> bytes;
    const int64_t stride = task.left_stride;
    Left left{std::unique_ptr<uint8_t[]>(new uint8_t[task.rows * stride]), {}};
    left.shifts.reserve(task.rows);
    for (int64_t row = 0; row < task.rows; ++row) {
      const int16_t* factors = task.left + row * stride;
      int16_t lowest = 0;
      int16_t highest = 0;
      uint32_t sum = 0;
      for (int64_t k = 0; k < stride; ++k) {
        lowest = std::min(lowest, factors[k]);
        highest = std::max(highest, factors[k]);
        sum += factors[k];
      }
      if (highest - lowest > UINT8_MAX) return {};
      for (int64_t k = 0; k < stride; k += kLanesOf<int16_t>) {
        const auto shifted = hn::Sub(hn::LoadU(shorts, factors + k), hn::Set(shorts, lowest));
        hn::StoreU(hn::DemoteTo(bytes, shifted), bytes, &left.bytes[row * stride + k]);
      }
      left.shifts.push_back({static_cast<uint32_t>(lowest), sum * right_shift(task)});
    }
    return left;
  }

  static uint8_t right_shift(const ByteTask& task) {
    return task.right_type == DType::kUint8 ? 128 : 0;
  }

  // A vector of columns of the right matrix, with four terms of one column in each lane.
  struct Panel {
    Range terms;
    Range columns;
    alignas(64) uint32_t column_sums[4][kWidth];
    alignas(64) uint32_t fours[kPanelTerms / 4][4][kWidth];
  };

  // Interleaving works within each 128 bits. With its groups of four columns in this order, a
  // vector's columns come out of it in their own.
  alignas(64) static constexpr auto kOrder = [] {
    std::array<int32_t, kWidth> order{};
    for (int i = 0; i < kWidth; ++i) order[i] = i % 4 * static_cast<int>(kWidth / 4) + i / 4;
    return order;
  }();

  static void pack(const ByteTask& task, Panel& panel) {
    const hn::ScalableTag<uint16_t> pairs;
    const auto order = hn::SetTableIndices(kWords, kOrder.data());
    const auto shift = hn::Set(kBytes, right_shift(task));
    const auto* matrix = static_cast<const uint8_t*>(task.right) + panel.columns.first;
    const int64_t last = panel.terms.first + panel.terms.count - 1;
    const int64_t stride = task.right_layout.row_stride;
    const int64_t count = panel.columns.count;
    // Past the end, the last term is read again. Its factors there are zero.
    const auto term = [&](int64_t k) HWY_ATTR {
      const uint8_t* from = matrix + std::min(k, last) * stride;
      __builtin_prefetch(from + 64, 0, 2);
      const Fours bytes = hn::BitCast(kWords, hn::Xor(load_some(kBytes, from, count), shift));
      return hn::BitCast(kBytes, hn::TableLookupLanes(bytes, order));
    };
    Fours sums[4] = {hn::Zero(kWords), hn::Zero(kWords), hn::Zero(kWords), hn::Zero(kWords)};
    auto* to = panel.fours;
    for (int64_t k = panel.terms.first; k <= last; k += 4, ++to) {
      const auto a = term(k);
      const auto b = term(k + 1);
      const auto c = term(k + 2);
      const auto d = term(k + 3);
      const auto low_ab = hn::BitCast(pairs, hn::InterleaveLower(kBytes, a, b));
      const auto low_cd = hn::BitCast(pairs, hn::InterleaveLower(kBytes, c, d));
      const auto high_ab = hn::BitCast(pairs, hn::InterleaveUpper(kBytes, a, b));
      const auto high_cd = hn::BitCast(pairs, hn::InterleaveUpper(kBytes, c, d));
      const Fours fours[4] = {hn::BitCast(kWords, hn::InterleaveLower(pairs, low_ab, low_cd)),
                              hn::BitCast(kWords, hn::InterleaveUpper(pairs, low_ab, low_cd)),
                              hn::BitCast(kWords, hn::InterleaveLower(pairs, high_ab, high_cd)),
                              hn::BitCast(kWords, hn::InterleaveUpper(pairs, high_ab, high_cd))};
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j) {
        hn::Store(fours[j], kWords, (*to)[j]);
        add_dots(sums[j], hn::Set(kWords, 0x01010101), fours[j]);
      }
    }
    for (int j = 0; j < 4; ++j) hn::Store(sums[j], kWords, panel.column_sums[j]);
  }

  template <int kTileRows>
  [[gnu::noinline]] static void multiply_panel(const ByteTask& task, const Left& left,
                                               const Panel& panel, int64_t row) {
    Fours sums[kTileRows][4];
#pragma GCC unroll 24
    for (int i = 0; i < 4 * kTileRows; ++i) sums[i / 4][i % 4] = hn::Zero(kWords);
    const int64_t stride = task.left_stride;
    const uint8_t* factors = &left.bytes[row * stride + panel.terms.first];
    const auto* fours = panel.fours;
    for (int64_t k = panel.terms.count; k > 0; k -= 4, factors += 4, ++fours) {
#pragma GCC unroll 6
      for (int i = 0; i < kTileRows; ++i) {
        uint32_t four = 0;
        std::memcpy(&four, factors + i * stride, sizeof four);
#pragma GCC unroll 4
        for (int j = 0; j < 4; ++j)
          add_dots(sums[i][j], hn::Set(kWords, four), hn::Load(kWords, (*fours)[j]));
      }
    }
    const int64_t columns = panel.columns.count;
    const bool adds = panel.terms.first > 0;
#pragma GCC unroll 6
    for (int i = 0; i < kTileRows; ++i) {
      const RowShift shift = left.shifts[row + i];
      auto* out =
          reinterpret_cast<uint32_t*>(task.out) + (row + i) * task.out_stride + panel.columns.first;
#pragma GCC unroll 4
      for (int j = 0; j < 4; ++j) {
        const int64_t count = columns - j * kWidth;
        if (count <= 0) continue;
        const Fours start =
            adds ? load_some(kWords, out + j * kWidth, count) : hn::Set(kWords, shift.excess);
        const Fours lost =
            hn::Mul(hn::Set(kWords, shift.lowest), hn::Load(kWords, panel.column_sums[j]));
        store_some(hn::Add(hn::Add(start, lost), sums[i][j]), kWords, out + j * kWidth, count);
      }
    }
  }

  // For a right matrix whose columns are consecutive in memory. Returns false, and does nothing, if
  // the processor lacks the instruction or the left matrix does not fit in bytes.
  static bool multiply(const ByteTask& task) {
    if (!has_byte_dots(HWY_TARGET == HWY_AVX3)) return false;
    const std::optional<Left> left = narrowed(task);
    if (!left) return false;
    const auto [depth, columns, unused, also_unused] = task.right_layout;
    Panel panel;
    for (int64_t k = 0; k < depth; k += kPanelTerms) {
      panel.terms = Range{0, depth}.part(k, kPanelTerms);
      for (int64_t j = 0; j < columns; j += kColumns) {
        panel.columns = Range{0, columns}.part(j, kColumns);
        pack(task, panel);
        int64_t row = 0;
        for (; row + kRows <= task.rows; row += kRows)
          multiply_panel<kRows>(task, *left, panel, row);
        for (; row + 2 <= task.rows; row += 2) multiply_panel<2>(task, *left, panel, row);
        if (row < task.rows) multiply_panel<1>(task, *left, panel, row);
      }
    }
    return true;
  }
};
#else
struct ByteDots {
  static bool multiply(const ByteTask& /*task*/) { return false; }
};
#endif

// The kernels that move values between memory and a tile, where they have their compute type. They
// are plain loops, which the compiler vectorises best where it knows a stride or a row's length.

// Loads and stores for `kDType`, which is held in memory as `Stored` and computed with as `Wide`.
template <DType kDType, class Stored, class Wide>
struct Storage {
  SAMEBITS_INLINE static Wide widen(Stored x) {
    if constexpr (kDType == DType::kBool) return x != 0;
    if constexpr (kDType == DType::kFloat16) return widen_float16(uint32_t{x});
    if constexpr (kDType == DType::kBfloat16) return widen_bfloat16(uint32_t{x});
    return static_cast<Wide>(x);
  }

  SAMEBITS_INLINE static Stored narrow(Wide x) {
    if constexpr (kDType == DType::kFloat16) return narrow_float16(x);
    if constexpr (kDType == DType::kBfloat16) return narrow_bfloat16(x);
    return static_cast<Stored>(x);
  }

  // Whether elements are moved as they are. Only these types get a loop for each common stride.
  static constexpr bool kIsPlain = std::same_as<Stored, Wide>;
  // Rows up to this length get a loop for each length.
  static constexpr int64_t kShortRow = 4;

  // Copies plain elements, or repeats one if `stride` is 0. `count` must be at least one vector,
  // since the last vector may overlap the one before it.
  SAMEBITS_INLINE static void move_vectors(Wide* target, const Wide* source, int64_t count,
                                           int64_t stride) {
    constexpr int64_t kLanes = kLanesOf<Wide>;
    const int64_t last = count - kLanes;
    if (stride == 0) {
      const auto value = hn::Set(kTag<Wide>, *source);
      for (int64_t i = 0; i < last; i += kLanes) hn::StoreU(value, kTag<Wide>, target + i);
      hn::StoreU(value, kTag<Wide>, target + last);
      return;
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < last; i += kLanes)
      hn::StoreU(hn::LoadU(kTag<Wide>, source + i), kTag<Wide>, target + i);
    hn::StoreU(hn::LoadU(kTag<Wide>, source + last), kTag<Wide>, target + last);
  }

  // `stride` and `given_columns` are numbers, or constants of type `Known`. GCC for Arm refuses to
  // unroll a loop whose condition converts such a constant, so it is converted first.
  template <class Stride, class Columns>
  SAMEBITS_INLINE static void load_each(Wide* __restrict target, const Stored* __restrict from,
                                        const Rows& rows, Stride stride, Columns given_columns) {
    const auto [offsets, count, unused_columns, unused_stride] = rows;
    const int64_t columns = given_columns;
    for (int64_t row = 0; row < count; ++row, target += columns) {
      const Stored* source = from + offsets[row];
#pragma GCC unroll 4
      for (int64_t i = 0; i < columns; ++i) target[i] = widen(source[i * stride]);
    }
  }

  template <class Stride, class Columns>
  SAMEBITS_INLINE static void store_each(Stored* __restrict to, const Wide* __restrict source,
                                         const Rows& rows, Stride stride, Columns given_columns) {
    const auto [offsets, count, unused_columns, unused_stride] = rows;
    const int64_t columns = given_columns;
    for (int64_t row = 0; row < count; ++row, source += columns) {
      Stored* target = to + offsets[row];
#pragma GCC unroll 4
      for (int64_t i = 0; i < columns; ++i) target[i * stride] = narrow(source[i]);
    }
  }

  // Widens a row of a type that has one or two bytes.
  SAMEBITS_INLINE static void widen_row(Wide* target, const Stored* source, int64_t count) {
    const hn::Rebind<Stored, hn::ScalableTag<int32_t>> narrow_tag;
    // A tile of these is too short for the processor's own prefetcher to get ahead.
    for (int64_t i = 0; i < count; i += 64 / sizeof(Stored))
      __builtin_prefetch(source + i + 2048 / sizeof(Stored));
    int64_t i = 0;
#pragma GCC unroll 4
    for (; i + kWidth <= count; i += kWidth) {
      const auto given = hn::LoadU(narrow_tag, source + i);
      auto words = hn::PromoteTo(kSigned, given);
      if constexpr (kDType == DType::kBool) words = hn::Min(words, hn::Set(kSigned, 1));
      if constexpr (kDType == DType::kBfloat16) words = hn::ShiftLeft<16>(words);
      if constexpr (kDType == DType::kFloat16) {
        const hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> halves;
        Floats wide(hn::PromoteTo(kFloats, hn::BitCast(halves, given)));
        // The processor's conversion would change the bits of a signalling NaN.
        if (any_lane(!is_number(wide))) wide = widen_float16(Words(hn::BitCast(kWords, words)));
        words = hn::BitCast(kSigned, wide.raw);
      }
      hn::StoreU(hn::BitCast(kTag<Wide>, words), kTag<Wide>, target + i);
    }
    for (; i < count; ++i) target[i] = widen(source[i]);
  }

  // The processor's conversion would change the bits of a signalling NaN, so a NaN ends its use.
  SAMEBITS_INLINE static void narrow_float16_row(Stored* target, const float* source,
                                                 int64_t count) {
    const hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> halves;
    const hn::Rebind<Stored, hn::ScalableTag<float>> bits;
    int64_t i = 0;
    for (; i + kWidth <= count; i += kWidth) {
      const Floats x = load_lanes(source + i);
      if (any_lane(!is_number(x))) break;
      hn::StoreU(hn::BitCast(bits, hn::DemoteTo(halves, x.raw)), bits, target + i);
    }
    for (; i < count; ++i) target[i] = narrow(source[i]);
  }

  // Loads every second element. The last is left to a plain load, since no memory need follow it.
  SAMEBITS_INLINE static void load_alternate(Wide* target, const Wide* source, int64_t count) {
    constexpr int64_t kLanes = kLanesOf<Wide>;
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + kLanes < count; i += kLanes) {
      const auto low = hn::LoadU(kTag<Wide>, source + 2 * i);
      const auto high = hn::LoadU(kTag<Wide>, source + 2 * i + kLanes);
      hn::StoreU(hn::ConcatEven(kTag<Wide>, high, low), kTag<Wide>, target + i);
    }
    for (; i < count; ++i) target[i] = source[2 * i];
  }

  template <int64_t kValue>
  using Known = std::integral_constant<int64_t, kValue>;

  static void load_rows(void* values, const std::byte* memory, const Rows& rows) {
    auto* target = static_cast<Wide*>(values);
    const auto* from = reinterpret_cast<const Stored*>(memory);
    const auto [offsets, count, columns, stride] = rows;
    if constexpr (kIsPlain) {
      if (columns >= kLanesOf<Wide> && (stride == 0 || stride == 1)) {
        for (int64_t row = 0; row < count; ++row)
          move_vectors(target + row * columns, from + offsets[row], columns, stride);
        return;
      }
      if (columns > kShortRow) {
        for (int64_t row = 0; stride == 2 && row < count; ++row)
          load_alternate(target + row * columns, from + offsets[row], columns);
        if (stride == 2) return;
        if (stride == 3) return load_each(target, from, rows, Known<3>(), columns);
        if (stride == 4) return load_each(target, from, rows, Known<4>(), columns);
        if (stride == -1) return load_each(target, from, rows, Known<-1>(), columns);
      }
    }
    if constexpr (sizeof(Stored) <= 2) {
      if (columns >= kWidth && stride == 1) {
        for (int64_t row = 0; row < count; ++row)
          widen_row(target + row * columns, from + offsets[row], columns);
        return;
      }
    }
    if (columns == 2) return load_each(target, from, rows, stride, Known<2>());
    if (columns == 3) return load_each(target, from, rows, stride, Known<3>());
    if (columns == kShortRow) return load_each(target, from, rows, stride, Known<kShortRow>());
    if constexpr (!kIsPlain) {
      if (stride == 0) return load_each(target, from, rows, Known<0>(), columns);
      if (sizeof(Stored) > 2 && stride == 1)
        return load_each(target, from, rows, Known<1>(), columns);
    }
    load_each(target, from, rows, stride, columns);
  }

  static void store_rows(std::byte* memory, const void* values, const Rows& rows) {
    auto* to = reinterpret_cast<Stored*>(memory);
    const auto* source = static_cast<const Wide*>(values);
    const auto [offsets, count, columns, stride] = rows;
    if constexpr (kIsPlain) {
      if (columns >= kLanesOf<Wide> && stride == 1) {
        for (int64_t row = 0; row < count; ++row)
          move_vectors(to + offsets[row], source + row * columns, columns, 1);
        return;
      }
      if (columns == 2) return store_each(to, source, rows, stride, Known<2>());
      if (columns == 3) return store_each(to, source, rows, stride, Known<3>());
      if (columns == kShortRow) return store_each(to, source, rows, stride, Known<kShortRow>());
      if (stride == -1) return store_each(to, source, rows, Known<-1>(), columns);
    } else if (stride == 1) {
      if constexpr (kDType == DType::kFloat16) {
        for (int64_t row = 0; row < count; ++row)
          narrow_float16_row(to + offsets[row], source + row * columns, columns);
        return;
      } else {
        return store_each(to, source, rows, Known<1>(), columns);
      }
    }
    store_each(to, source, rows, stride, columns);
  }

  static void load_pairs(void* firsts, void* seconds, const std::byte* memory, int64_t count) {
    constexpr int64_t kLanes = kLanesOf<Wide>;
    auto* first = static_cast<Wide*>(firsts);
    auto* second = static_cast<Wide*>(seconds);
    const auto* from = reinterpret_cast<const Wide*>(memory);
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
      __builtin_prefetch(from + 2 * (i + count), 0, 2);
      hn::Vec<hn::ScalableTag<Wide>> even;
      hn::Vec<hn::ScalableTag<Wide>> odd;
      hn::LoadInterleaved2(kTag<Wide>, from + 2 * i, even, odd);
      hn::StoreU(even, kTag<Wide>, first + i);
      hn::StoreU(odd, kTag<Wide>, second + i);
    }
    for (; i < count; ++i) {
      first[i] = from[2 * i];
      second[i] = from[2 * i + 1];
    }
  }

  static void store_pairs(std::byte* memory, const void* first, const void* second, int64_t count) {
    auto* __restrict to = reinterpret_cast<Wide*>(memory);
    for (int64_t i = 0; i < count; ++i) {
      to[2 * i] = static_cast<const Wide*>(first)[i];
      to[2 * i + 1] = static_cast<const Wide*>(second)[i];
    }
  }

  template <class Columns>
  SAMEBITS_INLINE static void count_each(void* values, int64_t start, const Rows& rows,
                                         Columns columns) {
    using Index = WordOf<Wide>;
    const auto [offsets, count, unused_columns, stride] = rows;
    auto* __restrict out = static_cast<Index*>(values);
    for (int64_t row = 0; row < count; ++row, out += columns) {
      auto index = static_cast<Index>(start + offsets[row]);
      for (int64_t i = 0; i < columns; ++i, index += static_cast<Index>(stride)) out[i] = index;
    }
  }

  static void count_rows(void* values, int64_t start, const Rows& rows) {
    if constexpr (kIsPlain) {
      if (rows.columns == 2) return count_each(values, start, rows, Known<2>());
      if (rows.columns == 3) return count_each(values, start, rows, Known<3>());
      if (rows.columns == kShortRow) return count_each(values, start, rows, Known<kShortRow>());
      count_each(values, start, rows, rows.columns);
    }
  }

  static void lookup(void* values, const std::byte* table, const void* offsets, int64_t count) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) {
      static_cast<Wide*>(values)[i] =
          widen(reinterpret_cast<const Stored*>(table)[static_cast<const int64_t*>(offsets)[i]]);
    }
  }

  static constexpr StorageKernels kKernels = {
      load_rows,  store_rows, kIsPlain ? load_pairs : nullptr, kIsPlain ? store_pairs : nullptr,
      count_rows, lookup};
};

inline StorageKernels storage_kernels(DType dtype) {
  switch (dtype) {
    case DType::kBool:
      return Storage<DType::kBool, uint8_t, int32_t>::kKernels;
    case DType::kInt8:
      return Storage<DType::kInt8, int8_t, int32_t>::kKernels;
    case DType::kUint8:
      return Storage<DType::kUint8, uint8_t, int32_t>::kKernels;
    case DType::kInt16:
      return Storage<DType::kInt16, int16_t, int32_t>::kKernels;
    case DType::kUint16:
      return Storage<DType::kUint16, uint16_t, int32_t>::kKernels;
    case DType::kUint32:
      return Storage<DType::kUint32, uint32_t, int64_t>::kKernels;
    case DType::kFloat16:
      return Storage<DType::kFloat16, uint16_t, float>::kKernels;
    case DType::kBfloat16:
      return Storage<DType::kBfloat16, uint16_t, float>::kKernels;
    case DType::kInt32:
    case DType::kFloat32:
      return Storage<DType::kInt32, int32_t, int32_t>::kKernels;
    default:
      return Storage<DType::kInt64, int64_t, int64_t>::kKernels;
  }
}

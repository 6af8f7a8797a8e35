// The lanes of the contract's sum, for any of the four reductions.

template <class Formula, class T>
struct Reduction {
  SAMEBITS_INLINE static void join(T* out, const T* a, const T* b, int64_t count) {
    map<Formula, T>(out, {a, b, nullptr}, count, std::make_index_sequence<2>());
  }

  // One output, whose lanes stay in registers. Returns how many terms it took.
  template <size_t... kVector>
  SAMEBITS_INLINE static int64_t accumulate_rounds(float* lanes, const float* terms, int64_t count,
                                                   std::index_sequence<kVector...> /*unused*/) {
    std::array partial = {Floats(hn::LoadU(kFloats, lanes + kVector * kWidth))...};
    int64_t i = 0;
    for (; i + kSumLanes <= count; i += kSumLanes) {
      partial = {Formula::apply(partial[kVector],
                                Floats(hn::LoadU(kFloats, terms + i + kVector * kWidth)))...};
    }
    (hn::StoreU(partial[kVector].raw, kFloats, lanes + kVector * kWidth), ...);
    return i;
  }

  static void accumulate(void* partials, const void* values, int64_t first, int64_t rows,
                         int64_t width) {
    T* lanes = static_cast<T*>(partials);
    const T* terms = static_cast<const T*>(values);
    for (int64_t row = 0; row < rows;) {
      const int64_t lane = (first + row) % kSumLanes;
      if constexpr (std::same_as<T, float>) {
        if (width == 1 && lane == 0 && rows - row >= kSumLanes) {
          row += accumulate_rounds(lanes, terms + row, rows - row,
                                   std::make_index_sequence<kSumLanes / kWidth>());
          continue;
        }
      }
      const int64_t taken = std::min(rows - row, kSumLanes - lane);
      join(lanes + lane * width, lanes + lane * width, terms + row * width, taken * width);
      row += taken;
    }
  }

  // A lane that took no term holds the identity, and joining it would change nothing.
  static void fold(void* out, void* partials, int64_t live, int64_t width, Lane identity) {
    T* lanes = static_cast<T*>(partials);
    for (int64_t stride = kSumLanes / 2; stride > 0; stride /= 2) {
      if (live <= stride) continue;
      join(lanes, lanes, lanes + stride * width, (live - stride) * width);
      live = stride;
    }
    for (int64_t i = 0; i < width; ++i) {
      static_cast<T*>(out)[i] = Formula::apply(lanes[i], from_lane<T>(identity));
    }
  }

  static void scan(void* values, int64_t rows, int64_t width) {
    T* lanes = static_cast<T*>(values);
    if (width < kWidth) {
      for (int64_t i = width; i < rows * width; ++i)
        lanes[i] = Formula::apply(lanes[i - width], lanes[i]);
      return;
    }
    for (; rows > 1; --rows, lanes += width) join(lanes + width, lanes, lanes + width, width);
  }
};

template <class Formula>
struct ReductionOf {
  template <class T>
  ReduceKernels operator()(T /*unused*/) const {
    return {Reduction<Formula, T>::accumulate, Reduction<Formula, T>::fold,
            Reduction<Formula, T>::scan};
  }
};

inline ReduceKernels reduce_kernels(Function function, DType type) {
  switch (function) {
    case Function::kAdd:
      return visit_lane_type(type, ReductionOf<formulas::Add>());
    case Function::kMultiply:
      return visit_lane_type(type, ReductionOf<formulas::Multiply>());
    case Function::kMaximum:
      return visit_lane_type(type, ReductionOf<formulas::Maximum>());
    default:
      return visit_lane_type(type, ReductionOf<formulas::Minimum>());
  }
}

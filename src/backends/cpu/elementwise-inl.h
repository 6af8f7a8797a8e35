// The tile kernels: loops that apply one function or conversion to a tile of values. Formulas of
// floats run on Highway vectors. The rest are plain loops, which the compiler vectorises for each
// instruction set.

template <class T>
struct Reader {
  SAMEBITS_INLINE explicit Reader(const Source& source)
      : values(static_cast<const T*>(source.values)), step(source.advance * kStep) {}
  const T* values;
  int64_t step;
};

template <class Result, class Formula, class... T>
SAMEBITS_INLINE void map_scalars(void* out, int64_t count, Reader<T>... in) {
  auto* results = static_cast<Result*>(out);
  for (; count >= kStep; count -= kStep, results += kStep) {
    // The results may replace an operand, but overlap none in any other way.
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (int64_t i = 0; i < kStep; ++i) results[i] = Formula::apply(in.values[i]...);
    ((in.values += in.step), ...);
  }
  for (int64_t i = 0; i < count; ++i) results[i] = Formula::apply(in.values[i]...);
}

// Stores the results from position `first` on, at most `count` of them.
template <class T>
SAMEBITS_INLINE void store_results(Lanes<T> results, void* out, int64_t first, int64_t count) {
  store_lanes(results, static_cast<T*>(out) + first, count);
}

template <class Word>
SAMEBITS_INLINE void store_results(LaneMask<Word> mask, void* out, int64_t first, int64_t count) {
  const auto flags = hn::IfThenElseZero(mask.raw, hn::Set(kTag<Word>, 1));
  const hn::Rebind<uint32_t, hn::ScalableTag<Word>> tag;
  if constexpr (sizeof(Word) == 4) {
    store_some(flags, tag, static_cast<uint32_t*>(out) + first, count);
  } else {
    store_some(hn::TruncateTo(tag, flags), tag, static_cast<uint32_t*>(out) + first, count);
  }
}

template <class Formula, class T, class... Readers>
SAMEBITS_INLINE void map_vectors(void* out, int64_t count, Readers... in) {
  constexpr int64_t kLanes = kLanesOf<T>;
  // How many vectors to compute side by side. Two costly formulas hide each other's latency, but
  // more would spill registers.
  constexpr bool is_cheap =
      Formula::kFunction < Function::kExp && Formula::kFunction != Function::kRemainder;
  constexpr int64_t kTogether = is_cheap ? std::min<int64_t>(kStep / kLanes, 4)
                                         : (Formula::kFunction <= Function::kSigmoid ? 2 : 1);
  int64_t done = 0;
  for (; done + kStep <= count; done += kStep) {
#pragma GCC unroll 1
    for (int64_t first = 0; first < kStep; first += kTogether * kLanes) {
#pragma GCC unroll 4
      for (int64_t j = 0; j < kTogether; ++j) {
        const int64_t i = first + j * kLanes;
        store_results(Formula::apply(load_lanes(in.values + i)...), out, done + i, kLanes);
      }
    }
    ((in.values += in.step), ...);
  }
  count -= done;
#pragma GCC unroll 1
  for (int64_t i = 0; i < count; i += kLanes) {
    store_results(Formula::apply(load_lanes(in.values + i, count - i)...), out, done + i,
                  count - i);
  }
}

template <class Formula, class T, size_t... kOperand>
SAMEBITS_INLINE void map(void* out, const Source* operands, int64_t count,
                         std::index_sequence<kOperand...> /*unused*/) {
  if constexpr (std::floating_point<T>) {
    map_vectors<Formula, T>(out, count, Reader<T>(operands[kOperand])...);
  } else {
    using Result =
        std::conditional_t<info(Formula::kFunction).domain == Domain::kComparison, int32_t, T>;
    map_scalars<Result, Formula>(out, count, Reader<T>(operands[kOperand])...);
  }
}

template <class Formula, class T>
void call_tile(void* out, const Source* operands, int64_t count) {
  map<Formula, T>(out, operands, count, std::make_index_sequence<info(Formula::kFunction).arity>());
}

// erf's tail costs several times what its central part does, and nearly every vector has some lane
// that needs it. So those elements are collected, and computed in vectors of their own.
inline void error_function_tile(void* out, const Source* operands, int64_t count) {
  constexpr int64_t kPart = 256;
  Reader<float> in(operands[0]);
  auto* results = static_cast<float*>(out);
  alignas(64) float outliers[kPart + kWidth];
  alignas(64) int32_t places[kPart + kWidth];
  for (; count > 0; count -= kPart, results += kPart) {
    int64_t found = 0;
    for (int64_t i = 0; i < std::min(count, kPart); i += kWidth) {
      const Floats x = load_lanes(in.values + i % kStep, count - i);
      if ((i + kWidth) % kStep == 0) in.values += in.step;
      const Floats size = absolute(flush(x));
      const Mask is_outlier = !(size < Floats(1));
      store_lanes(with_sign_of(central_error_function(size), x), results + i, count - i);
      hn::CompressStore(hn::Iota(kSigned, static_cast<int32_t>(i)),
                        hn::RebindMask(kSigned, is_outlier.raw), kSigned, places + found);
      found += static_cast<int64_t>(hn::CompressStore(
          x.raw, hn::RebindMask(kFloats, is_outlier.raw), kFloats, outliers + found));
    }
    store_lanes(Floats(1), outliers + found);
    for (int64_t i = 0; i < found; i += kWidth)
      store_lanes(error_function(load_lanes(outliers + i)), outliers + i);
    for (int64_t i = 0; i < found; ++i) results[places[i]] = outliers[i];
  }
}

// The quotient of two int32 is found in float64, where it is near enough to truncate exactly.
// Processors have no vector instruction that divides integers.
template <Function kWhich>
struct WordDivision {
  static constexpr Function kFunction = kWhich;
  SAMEBITS_INLINE static int32_t apply(int32_t a, int32_t b) {
    const bool is_plain = b != 0 && b != -1;
    const auto ratio = static_cast<int32_t>(static_cast<double>(a) / (is_plain ? b : 1));
    const int32_t whole = is_plain ? ratio : multiply(a, b);
    return kWhich == Function::kDivide ? whole : subtract(a, multiply(whole, b));
  }
};

template <class Formula>
struct CallTile {
  static constexpr Function kFunction = Formula::kFunction;
  bool for_arithmetic;

  template <class T>
  TileKernel operator()(T /*unused*/) const {
    if constexpr (std::floating_point<T> && ForArithmetic<Formula>::kSavesWork) {
      if (for_arithmetic) return call_tile<ForArithmetic<Formula>, T>;
    }
    if constexpr (std::same_as<T, int32_t> &&
                  (kFunction == Function::kDivide || kFunction == Function::kRemainder)) {
      return call_tile<WordDivision<kFunction>, T>;
    } else if constexpr (std::same_as<T, float> && kFunction == Function::kErf) {
      return error_function_tile;
    } else if constexpr (accepts(info(kFunction).domain, std::floating_point<T>, sizeof(T))) {
      return call_tile<Formula, T>;
    }
    return nullptr;
  }
};

inline TileKernel call_kernel(Function function, DType type, bool for_arithmetic) {
  switch (function) {
#define SAMEBITS_ROW(Name, name, arity, domain) \
  case Function::k##Name:                       \
    return visit_compute_type(type, CallTile<formulas::Name>{for_arithmetic});
    SAMEBITS_FUNCTIONS(SAMEBITS_ROW)
#undef SAMEBITS_ROW
  }
  return nullptr;
}

// Two simple functions as one formula. The speed of such a function is limited by storing its
// result, so computing two for one store is faster.
template <class Inner, class Outer, bool kSwaps>
struct Pair {
  // The pair does not compute this function. It is named only because it has the pair's arity, and
  // about its cost.
  static constexpr Function kFunction = Function::kMultiplyAdd;
  SAMEBITS_INLINE static Floats apply(Floats a, Floats b, Floats c) {
    const Floats x = ForArithmetic<Inner>::apply(a, b);
    return kSwaps ? Outer::apply(c, x) : Outer::apply(x, c);
  }
};

template <class Inner, class Outer, bool kSwaps = false>
TileKernel pair_of(bool for_arithmetic) {
  return for_arithmetic ? call_tile<Pair<Inner, ForArithmetic<Outer>, kSwaps>, float>
                        : call_tile<Pair<Inner, Outer, kSwaps>, float>;
}

template <class Inner>
TileKernel pair_after(Function outer, bool swaps, bool for_arithmetic) {
  if (outer == Function::kAdd) return pair_of<Inner, formulas::Add>(for_arithmetic);
  if (outer == Function::kMultiply) return pair_of<Inner, formulas::Multiply>(for_arithmetic);
  if (outer == Function::kDivide && !swaps) return pair_of<Inner, formulas::Divide>(for_arithmetic);
  if (outer != Function::kSubtract) return nullptr;
  return swaps ? pair_of<Inner, formulas::Subtract, true>(for_arithmetic)
               : pair_of<Inner, formulas::Subtract>(for_arithmetic);
}

inline TileKernel pair_kernel(Function inner, Function outer, bool swaps, bool for_arithmetic) {
  if (inner == Function::kMinimum && outer == Function::kMaximum)
    return pair_of<formulas::Minimum, formulas::Maximum>(for_arithmetic);
  if (inner == Function::kMaximum && outer == Function::kMinimum)
    return pair_of<formulas::Maximum, formulas::Minimum>(for_arithmetic);
  if (inner == Function::kAdd && outer == Function::kMaximum)
    return pair_of<formulas::Add, formulas::Maximum>(for_arithmetic);
  if (inner == Function::kAdd) return pair_after<formulas::Add>(outer, swaps, for_arithmetic);
  if (inner == Function::kSubtract)
    return pair_after<formulas::Subtract>(outer, swaps, for_arithmetic);
  if (inner == Function::kMultiply)
    return pair_after<formulas::Multiply>(outer, swaps, for_arithmetic);
  return nullptr;
}

template <class To>
struct Convert {
  template <class From>
  SAMEBITS_INLINE static To apply(From x) {
    return convert<To>(x);
  }
};

template <class From, class To>
void convert_tile(void* out, const Source* operands, int64_t count) {
  map_scalars<To, Convert<To>>(out, count, Reader<From>(operands[0]));
}

template <class From>
struct ConvertTo {
  template <class To>
  TileKernel operator()(To /*unused*/) const {
    return convert_tile<From, To>;
  }
};

struct ConvertFrom {
  DType to;
  template <class From>
  TileKernel operator()(From /*unused*/) const {
    return visit_compute_type(to, ConvertTo<From>());
  }
};

inline TileKernel convert_kernel(DType from, DType to) {
  return visit_compute_type(from, ConvertFrom{to});
}

template <class T>
void select_tile(void* out, const Source* operands, int64_t count) {
  constexpr int64_t kLanes = kLanesOf<T>;
  const hn::Rebind<int32_t, hn::ScalableTag<T>> flags;
  Reader<int32_t> condition(operands[0]);
  Reader<T> yes(operands[1]);
  Reader<T> no(operands[2]);
  auto* results = static_cast<T*>(out);
  for (; count >= kStep; count -= kStep, results += kStep) {
#pragma GCC unroll 8
    for (int64_t i = 0; i < kStep; i += kLanes) {
      const auto given = hn::LoadU(flags, condition.values + i);
      hn::Vec<hn::ScalableTag<T>> wide;
      if constexpr (sizeof(T) == 4) {
        wide = given;
      } else {
        wide = hn::PromoteTo(kTag<T>, given);
      }
      hn::StoreU(hn::IfThenElse(hn::Eq(wide, hn::Zero(kTag<T>)), hn::LoadU(kTag<T>, no.values + i),
                                hn::LoadU(kTag<T>, yes.values + i)),
                 kTag<T>, results + i);
    }
    condition.values += condition.step;
    yes.values += yes.step;
    no.values += no.step;
  }
  for (int64_t i = 0; i < count; ++i)
    results[i] = condition.values[i] != 0 ? yes.values[i] : no.values[i];
}

inline TileKernel select_kernel(DType type) {
  return compute_size(type) == 4 ? select_tile<int32_t> : select_tile<int64_t>;
}

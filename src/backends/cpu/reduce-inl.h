// The kernels of the reduce and scan primitives. They keep the 32 lanes of "Sums" in
// docs/contract.md in vectors, for sums, products, maxima and minima alike.

// Maps a float's bits to a signed integer that sorts as the float does. Applying it again gives the
// bits back.
template <class Vector>
SAMEBITS_INLINE Vector order_key(Vector bits) {
  const auto magnitudes = hn::Set(hn::DFromV<Vector>(), hwy::LimitsMax<hn::TFromV<Vector>>());
  return hn::Xor(bits, hn::And(hn::BroadcastSignBit(bits), magnitudes));
}

template <class Formula, std::floating_point T>
struct FloatReduction {
  using F = Lanes<T>;
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  using Key = hwy::MakeSigned<T>;
  static constexpr int64_t kLanes = kLanesOf<T>;
  static constexpr int kVectors = kSumLanes / kLanes;

  SAMEBITS_INLINE static Vector join(Vector a, Vector b) {
    return ForArithmetic<Formula>::apply(F(a), F(b)).raw;
  }

  // A maximum or minimum may be taken in any order, so it is found on integer keys, whose
  // comparisons have a short latency. Both extremes are tracked, because a NaN's key lies beyond
  // one end or the other.
  SAMEBITS_INLINE static Vector extremes_of(const T* terms, int64_t count) {
    auto least = order_key(hn::BitCast(kTag<Key>, hn::LoadU(kTag<T>, terms + count - kLanes)));
    auto greatest = least;
#pragma GCC unroll 2
    for (int64_t i = 0; i < count - kLanes; i += kLanes) {
      const auto keys = order_key(hn::BitCast(kTag<Key>, hn::LoadU(kTag<T>, terms + i)));
      least = hn::Min(least, keys);
      greatest = hn::Max(greatest, keys);
    }
    return join(hn::BitCast(kTag<T>, order_key(least)), hn::BitCast(kTag<T>, order_key(greatest)));
  }

  // Combines the terms into the lanes, which stay in registers.
  SAMEBITS_INLINE static void join_terms(Vector (&lanes)[kVectors], const T* terms, int64_t count) {
    if (Formula::kFunction >= Function::kMaximum && sizeof(T) == 4 && count >= 2 * kSumLanes) {
      lanes[0] = join(lanes[0], extremes_of(terms, count));
      return;
    }
    for (; count >= kSumLanes; count -= kSumLanes, terms += kSumLanes) {
#pragma GCC unroll 16
      for (int j = 0; j < kVectors; ++j)
        lanes[j] = join(lanes[j], hn::LoadU(kTag<T>, terms + j * kLanes));
    }
#pragma GCC unroll 16
    for (int j = 0; j < kVectors; ++j) {
      const int64_t live = count - j * kLanes;
      if (live <= 0) break;
      lanes[j] =
          hn::IfThenElse(hn::FirstN(kTag<T>, std::min(live, kLanes)),
                         join(lanes[j], load_some(kTag<T>, terms + j * kLanes, live)), lanes[j]);
    }
  }

  static void accumulate(void* partials, const void* terms, int64_t count) {
    T* lanes = static_cast<T*>(partials);
    Vector vectors[kVectors];
    for (int j = 0; j < kVectors; ++j) vectors[j] = hn::LoadU(kTag<T>, lanes + j * kLanes);
    join_terms(vectors, static_cast<const T*>(terms), count);
    for (int j = 0; j < kVectors; ++j) hn::StoreU(vectors[j], kTag<T>, lanes + j * kLanes);
  }

  // Reduces a row until its lanes fill one vector.
  SAMEBITS_INLINE static Vector fold_to_vector(const T* terms, int64_t count, Vector identity) {
    if (count <= kLanes) {
      // Lanes that hold only the identity change nothing, so they are left out.
      return join(identity, hn::IfThenElse(hn::FirstN(kTag<T>, count),
                                           load_some(kTag<T>, terms, count), identity));
    }
    Vector lanes[kVectors];
    for (Vector& vector : lanes) vector = identity;
    join_terms(lanes, terms, count);
#pragma GCC unroll 4
    for (int stride = kVectors / 2; stride > 0; stride /= 2) {
#pragma GCC unroll 8
      for (int j = 0; j < stride; ++j) {
        if ((j + stride) * kLanes < count) lanes[j] = join(lanes[j], lanes[j + stride]);
      }
    }
    return lanes[0];
  }

  // With a vector's lanes in the order of their reversed binary numbers, the partners of each step
  // of the contract's folding are neighbours.
  alignas(64) static constexpr auto kPartnersAdjacent = [] {
    std::array<Key, kLanes> order{};
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      for (int64_t bit = 1; bit < kLanes; bit *= 2)
        order[lane] = 2 * order[lane] + ((lane & bit) != 0 ? 1 : 0);
    }
    return order;
  }();

  // As many rows as a vector has lanes are folded together, so that every lane does useful work.
  static void reduce_rows(void* out, const void* values, int64_t rows, int64_t count,
                          Scalar identity_bits) {
    const Vector identity = hn::Set(kTag<T>, from_scalar<T>(identity_bits));
    const auto order = hn::SetTableIndices(kTag<T>, kPartnersAdjacent.data());
    const auto* terms = static_cast<const T*>(values);
    for (int64_t first = 0; first < rows; first += kLanes) {
      int64_t live = std::min(kLanes, rows - first);
      Vector folded[kLanes + 1];
      for (int64_t row = 0; row < live; ++row, terms += count)
        folded[row] = hn::TableLookupLanes(fold_to_vector(terms, count, identity), order);
#pragma GCC unroll 4
      for (int64_t width = kLanes; width > 1; width /= 2) {
        folded[live] = identity;
        live = (live + 1) / 2;
        for (int64_t i = 0; i < live; ++i) {
          const Vector low = folded[2 * i];
          const Vector high = folded[2 * i + 1];
          folded[i] = join(hn::ConcatEven(kTag<T>, high, low), hn::ConcatOdd(kTag<T>, high, low));
        }
      }
      store_lanes(Formula::apply(F(folded[0]), F(identity)), static_cast<T*>(out) + first,
                  rows - first);
    }
  }

  template <int kCount>
  SAMEBITS_INLINE static void join_columns(T* totals, const T* terms, int64_t rows, int64_t stride,
                                           int64_t last) {
    Vector sums[kCount];
#pragma GCC unroll 4
    for (int j = 0; j < kCount; ++j) sums[j] = load_some(kTag<T>, totals + j * kLanes, last);
    for (; rows > 0; --rows, terms += stride) {
#pragma GCC unroll 4
      for (int j = 0; j < kCount; ++j)
        sums[j] = join(sums[j], load_some(kTag<T>, terms + j * kLanes, last));
    }
#pragma GCC unroll 4
    for (int j = 0; j < kCount; ++j) store_some(sums[j], kTag<T>, totals + j * kLanes, last);
  }

  static void join_rows(void* memory, const void* values, int64_t rows, int64_t count,
                        int64_t stride) {
    auto* totals = static_cast<T*>(memory);
    const auto* terms = static_cast<const T*>(values);
    int64_t i = 0;
    for (; i + 4 * kLanes <= count; i += 4 * kLanes)
      join_columns<4>(totals + i, terms + i, rows, stride, kLanes);
    for (; i < count; i += kLanes) join_columns<1>(totals + i, terms + i, rows, stride, count - i);
  }
};

// Integers may be combined in any order.
template <class Formula, std::integral T>
struct IntegerReduction {
  SAMEBITS_INLINE static T reduce_row(const T* terms, int64_t count, T total) {
    for (int64_t i = 0; i < count; ++i) total = Formula::apply(total, terms[i]);
    return total;
  }

  static void accumulate(void* lanes, const void* terms, int64_t count) {
    T& total = *static_cast<T*>(lanes);
    total = reduce_row(static_cast<const T*>(terms), count, total);
  }

  static void reduce_rows(void* out, const void* terms, int64_t rows, int64_t count,
                          Scalar identity) {
    for (int64_t row = 0; row < rows; ++row) {
      static_cast<T*>(out)[row] =
          reduce_row(static_cast<const T*>(terms) + row * count, count, from_scalar<T>(identity));
    }
  }

  static void join_rows(void* memory, const void* values, int64_t rows, int64_t count,
                        int64_t stride) {
    auto* __restrict totals = static_cast<T*>(memory);
    for (const auto* terms = static_cast<const T*>(values); rows > 0; --rows, terms += stride) {
      for (int64_t i = 0; i < count; ++i) totals[i] = Formula::apply(totals[i], terms[i]);
    }
  }
};

template <class Formula, class T>
struct Scanning {
  SAMEBITS_INLINE static void scan_column(T* values, int64_t rows, int64_t width) {
    if constexpr (std::integral<T>) {
      for (int64_t i = width; i < rows * width; i += width)
        values[i] = Formula::apply(values[i - width], values[i]);
    } else {
      // Only what is stored is made canonical, which keeps that work out of the chain of steps.
      Lanes<T> total(values[0]);
      for (int64_t i = width; i < rows * width; i += width) {
        total = ForArithmetic<Formula>::apply(total, Lanes<T>(values[i]));
        values[i] = element_of(Formula::kFunction >= Function::kMaximum ? canonical(total)
                                                                        : canonical_nan(total));
      }
    }
  }

  static void scan(void* data, int64_t rows, int64_t width) {
    T* values = static_cast<T*>(data);
    if (width < kLanesOf<T>) {
      for (int64_t j = 0; j < width; ++j) scan_column(values + j, rows, width);
      return;
    }
    for (; rows > 1; --rows, values += width) {
      const std::array<Source, 2> operands = {{{values}, {values + width}}};
      call_tile<Formula, T>(values + width, operands.data(), width);
    }
  }
};

template <class Formula>
struct ReductionOf {
  template <class T>
  ReduceKernels operator()(T /*unused*/) const {
    if constexpr (std::integral<T>) {
      return kernels_of<IntegerReduction<Formula, T>, T>();
    } else {
      return kernels_of<FloatReduction<Formula, T>, T>();
    }
  }

  template <class Reduction, class T>
  static ReduceKernels kernels_of() {
    return {Reduction::accumulate, Reduction::join_rows, Reduction::reduce_rows,
            Scanning<Formula, T>::scan};
  }
};

inline ReduceKernels reduce_kernels(Function function, DType type) {
  switch (function) {
    case Function::kAdd:
      return visit_compute_type(type, ReductionOf<formulas::Add>());
    case Function::kMultiply:
      return visit_compute_type(type, ReductionOf<formulas::Multiply>());
    case Function::kMaximum:
      return visit_compute_type(type, ReductionOf<formulas::Maximum>());
    default:
      return visit_compute_type(type, ReductionOf<formulas::Minimum>());
  }
}

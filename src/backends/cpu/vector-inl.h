// The number types of Highway vectors, on which the formulas of src/numerics run.
// numerics/scalar-inl.h documents the functions that a number type must offer.

template <class T>
constexpr hn::ScalableTag<T> kTag;
template <class T>
constexpr int64_t kLanesOf = hn::MaxLanes(kTag<T>);

constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<uint32_t> kWords;
constexpr hn::ScalableTag<int32_t> kSigned;
constexpr int64_t kWidth = kLanesOf<float>;

using FloatVector = hn::Vec<hn::ScalableTag<float>>;
using WordVector = hn::Vec<hn::ScalableTag<uint32_t>>;

// A vector of floats, or of unsigned integers that hold their bits.
template <class T>
struct Lanes {
  SAMEBITS_INLINE explicit Lanes(hn::Vec<hn::ScalableTag<T>> vector) : raw(vector) {}
  SAMEBITS_INLINE explicit Lanes(T value) : raw(hn::Set(kTag<T>, value)) {}
  hn::Vec<hn::ScalableTag<T>> raw;
};

template <std::unsigned_integral Word>
struct LaneMask {
  hn::Mask<hn::ScalableTag<Word>> raw;
};

template <class T>
using WordOf = hwy::MakeUnsigned<T>;
template <class T>
using MaskOf = LaneMask<WordOf<T>>;

using Floats = Lanes<float>;
using Words = Lanes<uint32_t>;
using Mask = MaskOf<float>;

template <class T, class Other>
SAMEBITS_INLINE MaskOf<T> mask_of(Other mask) {
  return {hn::RebindMask(kTag<WordOf<T>>, mask)};
}

template <std::floating_point T>
SAMEBITS_INLINE T element_of(Lanes<T> x) {
  return hn::GetLane(x.raw);
}

template <std::floating_point T>
SAMEBITS_INLINE Lanes<WordOf<T>> to_bits(Lanes<T> x) {
  return Lanes<WordOf<T>>(hn::BitCast(kTag<WordOf<T>>, x.raw));
}

template <std::unsigned_integral Word>
SAMEBITS_INLINE auto from_bits(Lanes<Word> x) {
  return Lanes<hwy::MakeFloat<Word>>(hn::BitCast(kTag<hwy::MakeFloat<Word>>, x.raw));
}

#define SAMEBITS_LANEWISE(name, Operation)                \
  template <class T>                                      \
  SAMEBITS_INLINE Lanes<T> name(Lanes<T> a, Lanes<T> b) { \
    return Lanes<T>(hn::Operation(a.raw, b.raw));         \
  }
SAMEBITS_LANEWISE(operator+, Add)
SAMEBITS_LANEWISE(operator-, Sub)
SAMEBITS_LANEWISE(operator*, Mul)
SAMEBITS_LANEWISE(quotient, Div)
SAMEBITS_LANEWISE(operator&, And)
SAMEBITS_LANEWISE(operator|, Or)
SAMEBITS_LANEWISE(operator^, Xor)
SAMEBITS_LANEWISE(operator<<, Shl)
SAMEBITS_LANEWISE(operator>>, Shr)
#undef SAMEBITS_LANEWISE

#define SAMEBITS_COMPARISON(name, Operation)               \
  template <class T>                                       \
  SAMEBITS_INLINE MaskOf<T> name(Lanes<T> a, Lanes<T> b) { \
    return mask_of<T>(hn::Operation(a.raw, b.raw));        \
  }
SAMEBITS_COMPARISON(operator==, Eq)
SAMEBITS_COMPARISON(operator<, Lt)
SAMEBITS_COMPARISON(operator<=, Le)
#undef SAMEBITS_COMPARISON

template <class T>
SAMEBITS_INLINE Lanes<T> root(Lanes<T> x) {
  return Lanes<T>(hn::Sqrt(x.raw));
}

template <class T>
SAMEBITS_INLINE Lanes<T> fused(Lanes<T> a, Lanes<T> b, Lanes<T> c) {
  return Lanes<T>(hn::MulAdd(a.raw, b.raw, c.raw));
}

template <class Word>
SAMEBITS_INLINE Lanes<Word> operator~(Lanes<Word> x) {
  return Lanes<Word>(hn::Not(x.raw));
}

template <class Word>
SAMEBITS_INLINE Lanes<Word> operator<<(Lanes<Word> x, int count) {
  return Lanes<Word>(hn::ShiftLeftSame(x.raw, count));
}

template <class Word>
SAMEBITS_INLINE Lanes<Word> operator>>(Lanes<Word> x, int count) {
  return Lanes<Word>(hn::ShiftRightSame(x.raw, count));
}

SAMEBITS_INLINE Floats signed_to_real(Words x) {
  return Floats(hn::ConvertTo(kFloats, hn::BitCast(kSigned, x.raw)));
}

SAMEBITS_INLINE Words signed_shift(Words x, int count) {
  return Words(hn::BitCast(kWords, hn::ShiftRightSame(hn::BitCast(kSigned, x.raw), count)));
}

template <class Word>
SAMEBITS_INLINE LaneMask<Word> signed_less(Lanes<Word> a, Lanes<Word> b) {
  constexpr auto kAsSigned = kTag<hwy::MakeSigned<Word>>;
  return mask_of<Word>(hn::Lt(hn::BitCast(kAsSigned, a.raw), hn::BitCast(kAsSigned, b.raw)));
}

SAMEBITS_INLINE Words multiply_high(Words a, Words b) {
  const hn::ScalableTag<uint64_t> pairs;
  const auto odd_a = hn::BitCast(kWords, hn::ShiftRight<32>(hn::BitCast(pairs, a.raw)));
  const auto odd_b = hn::BitCast(kWords, hn::ShiftRight<32>(hn::BitCast(pairs, b.raw)));
  const auto even = hn::BitCast(kWords, hn::ShiftRight<32>(hn::MulEven(a.raw, b.raw)));
  return Words(hn::OddEven(hn::BitCast(kWords, hn::MulEven(odd_a, odd_b)), even));
}

template <class Word>
SAMEBITS_INLINE LaneMask<Word> operator!(LaneMask<Word> mask) {
  return {hn::Not(mask.raw)};
}

template <class Word>
SAMEBITS_INLINE LaneMask<Word> both(LaneMask<Word> a, LaneMask<Word> b) {
  return {hn::And(a.raw, b.raw)};
}

template <class Word>
SAMEBITS_INLINE LaneMask<Word> either(LaneMask<Word> a, LaneMask<Word> b) {
  return {hn::Or(a.raw, b.raw)};
}

template <class Word>
SAMEBITS_INLINE bool any_lane(LaneMask<Word> mask) {
  return !hn::AllFalse(kTag<Word>, mask.raw);
}

template <class T>
SAMEBITS_INLINE Lanes<T> choose(MaskOf<T> mask, Lanes<T> yes, Lanes<T> no) {
  return Lanes<T>(hn::IfThenElse(hn::RebindMask(kTag<T>, mask.raw), yes.raw, no.raw));
}

inline Lanes<double> lane_by_lane(double (*function)(double), Lanes<double> x) {
  std::array<double, kLanesOf<double>> values;
  hn::StoreU(x.raw, kTag<double>, values.data());
  for (double& value : values) value = function(value);
  return Lanes<double>(hn::LoadU(kTag<double>, values.data()));
}

// Loads `count` elements, or a whole vector if that is fewer. The remaining lanes are zero.
template <class Tag, class T>
SAMEBITS_INLINE hn::Vec<Tag> load_some(Tag tag, const T* from, int64_t count) {
  if (count >= static_cast<int64_t>(hn::MaxLanes(tag))) [[likely]] {
    return hn::LoadU(tag, from);
  }
  // AVX2 has no masked load of narrower elements.
  if constexpr (HWY_ARCH_X86 && sizeof(T) >= 4) {
    return hn::MaskedLoad(hn::FirstN(tag, count), tag, from);
  } else {
    std::array<T, hn::MaxLanes(Tag())> padded{};
    if constexpr (sizeof(T) < 4) {
      std::copy_n(from, count, padded.begin());
    } else {
      for (size_t i = 0; i + 1 < padded.size(); ++i) {
        if (static_cast<int64_t>(i) < count) padded[i] = from[i];
      }
    }
    return hn::LoadU(tag, padded.data());
  }
}

// Stores fewer elements than a whole vector. It works by halves, since a masked store is slow on
// some processors.
template <class Tag, class T>
SAMEBITS_INLINE void store_part(hn::Vec<Tag> vector, Tag /*tag*/, T* to, int64_t count) {
  if constexpr (hn::MaxLanes(Tag()) > 1) {
    const hn::Half<Tag> half;
    constexpr int64_t kHalf = hn::MaxLanes(half);
    auto rest = hn::LowerHalf(half, vector);
    if (count >= kHalf) {
      hn::StoreU(rest, half, to);
      rest = hn::UpperHalf(half, vector);
      to += kHalf;
    }
    store_part(rest, half, to, count & (kHalf - 1));
  }
}

template <class Tag, class T>
SAMEBITS_INLINE void store_some(hn::Vec<Tag> vector, Tag tag, T* to, int64_t count) {
  if (count >= static_cast<int64_t>(hn::MaxLanes(tag))) [[likely]] {
    hn::StoreU(vector, tag, to);
    return;
  }
  store_part(vector, tag, to, count);
}

template <class T>
SAMEBITS_INLINE Lanes<T> load_lanes(const T* from, int64_t count = kLanesOf<T>) {
  return Lanes<T>(load_some(kTag<T>, from, count));
}

template <class T>
SAMEBITS_INLINE void store_lanes(Lanes<T> x, T* to, int64_t count = kLanesOf<T>) {
  store_some(x.raw, kTag<T>, to, count);
}

// Packing copies the operands of a matrix product into the order in which the microkernels read
// them. On the way it finds their smallest exponents, which say whether an fma can underflow and so
// needs a flush.

// The types and helpers that all the matrix product kernels share.
template <class T, class VectorTag = hn::ScalableTag<T>>
struct Factors {
  using Tag = VectorTag;
  using Vector = hn::Vec<Tag>;
  using Keys = hn::RebindToUnsigned<Tag>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  // If two factors' biased exponents add up to at least this, their product is a multiple of twice
  // the smallest normal number, so their fma cannot need the flush of rule 4. For float32, that
  // means unbiased exponents that add up to at least -79.
  static constexpr int kSafeExponents =
      std::numeric_limits<T>::max_exponent + 1 + 2 * Format<T>::kFractionBits;

  // Tracks the smallest non-zero magnitude among the vectors that are passed to `see`.
  struct SmallestMagnitude {
    // Returns `x` unchanged. The key is the bits without the sign, minus one, so that a zero wraps
    // round to the largest key.
    SAMEBITS_INLINE Vector see(Vector x) {
      const auto bits = hn::BitCast(Keys(), x);
      keys = hn::Min(keys, hn::Add(hn::Add(bits, bits), hn::Set(Keys(), ~BitsOf<T>{0})));
      return x;
    }
    SAMEBITS_INLINE void merge(const SmallestMagnitude& other) { keys = hn::Min(keys, other.keys); }
    // The biased exponent of the smallest magnitude. It may be one too low, which errs on the safe
    // side.
    SAMEBITS_INLINE int exponent() const {
      return static_cast<int>(hn::GetLane(hn::MinOfLanes(Keys(), keys)) >>
                              (Format<T>::kFractionBits + 1));
    }
    SAMEBITS_INLINE static SmallestMagnitude none() { return {hn::Set(Keys(), ~BitsOf<T>{0})}; }

    hn::Vec<Keys> keys;
  };

  // Flushes by rule 4. The sign of a zero is dropped, since a dot whose result is zero gives +0
  // anyway.
  SAMEBITS_INLINE static Vector flush_step(Vector x) {
    return hn::IfThenZeroElse(hn::Le(hn::Abs(x), hn::Set(Tag(), std::numeric_limits<T>::min())), x);
  }

  // Stores a block's sum at `out`, after adding it to the sum that is already there if `adds`. A
  // zero is stored as +0, and a NaN as the canonical NaN.
  SAMEBITS_INLINE static void store_sum(Vector sum, T* out, int64_t count, bool adds) {
    const Tag tag;
    if (adds) sum = hn::Add(load_some(tag, out, count), sum);
    sum = hn::Add(sum, hn::Zero(tag));
    store_some(hn::IfThenElse(hn::Eq(sum, sum), sum, hn::Set(tag, nan_of<T>())), tag, out, count);
  }
};

static_assert(Factors<float>::kSafeExponents == 2 * 127 - 79);

// How the elements of a float matrix are stored, and how they are widened to float32.
template <DType kDType>
struct Elements {
  using Stored = std::conditional_t<kDType == DType::kFloat32, float, uint16_t>;
  using Tag = hn::Rebind<Stored, hn::ScalableTag<float>>;

  // The result is fit only for arithmetic, since a NaN's bits may change.
  SAMEBITS_INLINE static FloatVector widened(hn::Vec<Tag> stored) {
    if constexpr (kDType == DType::kFloat32) {
      return stored;
    } else if constexpr (kDType == DType::kBfloat16) {
      return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kWords, stored)));
    } else {
      const hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> halves;
      return hn::PromoteTo(kFloats, hn::BitCast(halves, stored));
    }
  }
};

// Loads four consecutive terms from every fourth line, one line after another.
template <class Tag, class T>
SAMEBITS_INLINE hn::Vec<Tag> load_fours(Tag tag, const T* from, const int64_t* lines) {
  if constexpr (hn::MaxLanes(Tag()) == 4) {
    return hn::LoadU(tag, from + lines[0]);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_fours(half, from, lines + hn::MaxLanes(half)),
                       load_fours(half, from, lines));
  }
}

// Loads four consecutive terms of as many lines as a vector has lanes, and returns one vector for
// each term.
template <DType kDType = DType::kFloat32>
SAMEBITS_INLINE void load_transposed(const typename Elements<kDType>::Stored* from,
                                     const int64_t* lines, FloatVector (&terms)[4]) {
  using Own = Elements<kDType>;
  const typename Own::Tag tag;
  const FloatVector a = Own::widened(load_fours(tag, from, lines));
  const FloatVector b = Own::widened(load_fours(tag, from, lines + 1));
  const FloatVector c = Own::widened(load_fours(tag, from, lines + 2));
  const FloatVector d = Own::widened(load_fours(tag, from, lines + 3));
  const FloatVector low_ac = hn::InterleaveLower(kFloats, a, c);
  const FloatVector low_bd = hn::InterleaveLower(kFloats, b, d);
  const FloatVector high_ac = hn::InterleaveUpper(kFloats, a, c);
  const FloatVector high_bd = hn::InterleaveUpper(kFloats, b, d);
  terms[0] = hn::InterleaveLower(kFloats, low_ac, low_bd);
  terms[1] = hn::InterleaveUpper(kFloats, low_ac, low_bd);
  terms[2] = hn::InterleaveLower(kFloats, high_ac, high_bd);
  terms[3] = hn::InterleaveUpper(kFloats, high_ac, high_bd);
}

// A line is a row of the left matrix or a column of the right one. Every function here may write up
// to one vector past what it fills, and leaves arbitrary values where there is no line.
template <class T>
struct Packing : Factors<T> {
  using Base = Factors<T>;
  using Base::kLanes;
  using typename Base::SmallestMagnitude;
  using typename Base::Tag;
  using typename Base::Vector;

  SAMEBITS_INLINE static void copy_run(T* to, const T* from, int64_t count, int64_t stride,
                                       SmallestMagnitude& least) {
    const Tag tag;
    int64_t i = 0;
    if (stride == 1) {
#pragma GCC unroll 2
      for (; i + kLanes <= count; i += kLanes)
        hn::StoreU(least.see(hn::LoadU(tag, from + i)), tag, to + i);
      if (i < count) hn::StoreU(least.see(load_some(tag, from + i, count - i)), tag, to + i);
      return;
    }
    for (; i < count; ++i) to[i] = from[i * stride];
    for (i = 0; i < count; i += kLanes) least.see(load_some(tag, to + i, count - i));
  }

  // Packs `count` lines as [line][term], `stride` apart. Returns their smallest exponent.
  static int pack_lines(T* to, int64_t stride, const T* matrix, const int64_t* lines, int64_t count,
                        const Runs& terms) {
    SmallestMagnitude least = SmallestMagnitude::none();
    for (int64_t i = 0; i < count; ++i, to += stride) {
      for (const Run& run : terms) {
        copy_run(to + run.first, matrix + lines[i] + run.offset, run.count, terms.stride(), least);
      }
    }
    return least.exponent();
  }

  // Packs panels of kLines lines as [term][line], with each term padded to whole vectors.
  template <int64_t kLines, int64_t kPanels>
  struct Panels {
    static constexpr int64_t kTermStride = round_up(kLines, kLanes);
    // The two spare terms keep the panels from falling on the same cache sets.
    static constexpr int64_t kSize = (kDotBlock + 2) * kTermStride;

    // Packs at most kPanels panels, and writes the smallest exponent of each to `exponents`.
    static void pack(T* to, const T* matrix, const Runs& lines, const Runs& terms, int* exponents) {
      const int64_t count = lines.total();
      std::array<int64_t, kLines * kPanels + kTermStride> offsets;
      lines.list_offsets(offsets.data());
      std::fill_n(offsets.begin() + count, kTermStride, offsets[count - 1]);
      if (terms.stride() == 1 && lines.stride() != 1) {
        for (int64_t p = 0; p * kLines < count; ++p) {
          exponents[p] = pack_transposed(to + p * kSize, matrix, &offsets[p * kLines],
                                         std::min(kLines, count - p * kLines), terms);
        }
        return;
      }
      pack_along(to, matrix, offsets.data(), count, lines.stride(), terms, exponents);
    }

   private:
    static int pack_transposed(float* to, const float* matrix, const int64_t* lines, int64_t count,
                               const Runs& terms) {
      SmallestMagnitude least = SmallestMagnitude::none();
      for (int64_t line = 0; line < count; line += kLanes) {
        std::array<int64_t, kLanes> own;
        std::copy_n(lines + line, kLanes, own.begin());
        for (const Run& run : terms) {
          const float* from = matrix + run.offset;
          float* out = to + run.first * kTermStride + line;
          int64_t k = 0;
          for (; k + 4 <= run.count; k += 4) {
            FloatVector four[4];
            load_transposed(from + k, own.data(), four);
#pragma GCC unroll 4
            for (int i = 0; i < 4; ++i)
              hn::Store(least.see(four[i]), kFloats, out + (k + i) * kTermStride);
          }
          for (; k < run.count; ++k) {
            for (int64_t i = 0; i < kLanes; ++i) out[k * kTermStride + i] = from[own[i] + k];
            least.see(hn::Load(kFloats, out + k * kTermStride));
          }
        }
      }
      return least.exponent();
    }

    static int pack_transposed(double* to, const double* matrix, const int64_t* lines,
                               int64_t count, const Runs& terms) {
      SmallestMagnitude least = SmallestMagnitude::none();
      for (int64_t line = 0; line < count; ++line) {
        for (const Run& run : terms) {
          const double* from = matrix + lines[line] + run.offset;
          for (int64_t k = 0; k < run.count; k += kLanes)
            least.see(load_some(Tag(), from + k, run.count - k));
          double* out = to + run.first * kTermStride + line;
#pragma GCC unroll 4
          for (int64_t k = 0; k < run.count; ++k) out[k * kTermStride] = from[k];
        }
      }
      return least.exponent();
    }

    // Packs a few terms of every panel at a time, so that the matrix is read in long contiguous
    // stretches.
    static void pack_along(T* to, const T* matrix, const int64_t* lines, int64_t count,
                           int64_t stride, const Runs& terms, int* exponents) {
      constexpr int64_t kTerms = 8;
      const int64_t panels = divide_up(count, kLines);
      const int64_t depth = terms.total();
      std::array<int64_t, kDotBlock> term_offsets;
      terms.list_offsets(term_offsets.data());
      SmallestMagnitude leasts[kPanels];
      // For each line, how many lines from it on are evenly spaced and in the same panel.
      std::array<uint8_t, kLines * kPanels> run_lengths;
      for (int64_t i = count - 1; i >= 0; --i) {
        const bool goes_on =
            i + 1 < count && (i + 1) % kLines != 0 && lines[i + 1] == lines[i] + stride;
        run_lengths[i] = goes_on ? run_lengths[i + 1] + 1 : 1;
      }
      for (int64_t first = 0; first < depth; first += kTerms) {
        const int64_t last = std::min(first + kTerms, depth);
        for (int64_t p = 0; p < panels; ++p) {
          const int64_t start = p * kLines;
          SmallestMagnitude least = first == 0 ? SmallestMagnitude::none() : leasts[p];
          T* out = to + p * kSize + first * kTermStride;
          const int64_t end = std::min(start + kLines, count);
          if (stride == 1 && run_lengths[start] == end - start) {
            const T* from = matrix + lines[start];
            const auto copy_terms = [&](auto length) HWY_ATTR {
              for (int64_t k = first; k < last; ++k, out += kTermStride) {
                __builtin_prefetch(from + term_offsets[std::min(k + kTerms, depth - 1)]);
                copy_run(out, from + term_offsets[k], length, 1, least);
              }
            };
            // Whole vectors are quicker, and may be read if a later line lies at their end. What
            // they bring along can only make the smallest exponent err on the safe side.
            const int64_t beyond = start + kTermStride - 1;
            if (beyond < count && lines[beyond] == lines[start] + kTermStride - 1) {
              copy_terms(std::integral_constant<int64_t, kTermStride>());
            } else {
              copy_terms(end - start);
            }
          } else {
            for (int64_t k = first; k < last; ++k, out += kTermStride) {
              for (int64_t i = start; i < end; i += run_lengths[i]) {
                copy_run(out + i - start, matrix + lines[i] + term_offsets[k], run_lengths[i],
                         stride, least);
              }
            }
          }
          leasts[p] = least;
        }
      }
      for (int64_t p = 0; p < panels; ++p) exponents[p] = leasts[p].exponent();
    }
  };
};

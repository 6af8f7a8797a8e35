// The kernels of a Fourier transform's stages, with one small transform in each lane. They take the
// steps of ops/complex/butterflies.cc. The sign of a zero and the bits of a NaN may differ on the
// way, which the last step of a transform hides.

template <class T>
struct FourierStages {
  // Wider vectors would be left half empty by the usual lengths.
  using Tag = hn::CappedTag<T, 32 / sizeof(T)>;
  using Vector = hn::Vec<Tag>;
  static constexpr int64_t kLanes = hn::MaxLanes(Tag());

  struct Complex {
    Vector re;
    Vector im;
  };

  SAMEBITS_INLINE static Complex plus(Complex a, Complex b) {
    return {hn::Add(a.re, b.re), hn::Add(a.im, b.im)};
  }
  SAMEBITS_INLINE static Complex minus(Complex a, Complex b) {
    return {hn::Sub(a.re, b.re), hn::Sub(a.im, b.im)};
  }
  SAMEBITS_INLINE static Complex plus_i_times(Complex a, Complex b) {
    return {hn::Sub(a.re, b.im), hn::Add(a.im, b.re)};
  }
  SAMEBITS_INLINE static Complex minus_i_times(Complex a, Complex b) {
    return {hn::Add(a.re, b.im), hn::Sub(a.im, b.re)};
  }
  SAMEBITS_INLINE static Vector flushed(Vector x) { return Factors<T, Tag>::flush_step(x); }
  SAMEBITS_INLINE static Complex plus_multiple(Complex sum, T factor, Complex z) {
    const Vector all = hn::Set(Tag(), factor);
    return {flushed(hn::MulAdd(all, z.re, sum.re)), flushed(hn::MulAdd(all, z.im, sum.im))};
  }

  // Where the inputs, twiddle factors and results of the small transforms in one vector lie.
  template <bool kIsTransposed>
  struct Place {
    SAMEBITS_INLINE Complex load(int64_t element) const {
      const T* from = input + element * input_step;
      return {load_some(Tag(), from, count), load_some(Tag(), from + input_im, count)};
    }

    SAMEBITS_INLINE void store(int64_t element, Complex z) const {
      if (element > 0 && positions > 1) {
        const T* at = twiddles + (element - 1) * positions;
        const Vector cosine = kIsTransposed ? load_some(Tag(), at, count) : hn::Set(Tag(), *at);
        const Vector sine = kIsTransposed ? load_some(Tag(), at + twiddle_im, count)
                                          : hn::Set(Tag(), at[twiddle_im]);
        z = {flushed(hn::MulSub(z.re, cosine, flushed(hn::Mul(z.im, sine)))),
             flushed(hn::MulAdd(z.im, cosine, flushed(hn::Mul(z.re, sine))))};
      }
      T* to = output + element * output_step;
      store_some(z.re, Tag(), to, count);
      store_some(z.im, Tag(), to + output_im, count);
    }

    const T* input;
    T* output;
    const T* twiddles;
    int64_t count;  // The lanes that are used.
    int64_t positions;
    int64_t input_step;  // The distances from one element to the next.
    int64_t output_step;
    int64_t input_im;  // The distances from a real part to its imaginary one.
    int64_t output_im;
    int64_t twiddle_im;
  };

  // A kRadix of 0 stands for any odd radix.
  template <int kRadix, class Where>
  SAMEBITS_INLINE static void transform_odd(const Where& at, int64_t radix, const T* matrix) {
    const int64_t half = (kRadix > 0 ? kRadix : radix) / 2;
    const T* sines = matrix + (half + 1) * half;
    const Complex zero = {hn::Zero(Tag()), hn::Zero(Tag())};
    Complex sums[(kRadix > 0 ? kRadix : kLargestRadix) / 2];
    Complex differences[(kRadix > 0 ? kRadix : kLargestRadix) / 2];
    Complex total = zero;
    for (int64_t i = 0; i < half; ++i) {
      const Complex near = at.load(i + 1);
      const Complex far = at.load(2 * half - i);
      sums[i] = plus(near, far);
      differences[i] = minus(near, far);
      total = plus_multiple(total, 1, sums[i]);
    }
    const Complex first = at.load(0);
    at.store(0, plus(first, total));
    for (int64_t k = 1; k <= half; ++k) {
      Complex even = zero;
      Complex odd = zero;
      for (int64_t i = 0; i < half; ++i) {
        even = plus_multiple(even, matrix[k * half + i], sums[i]);
        odd = plus_multiple(odd, sines[k * half + i], differences[i]);
      }
      even = plus(first, even);
      at.store(k, plus_i_times(even, odd));
      at.store(2 * half + 1 - k, minus_i_times(even, odd));
    }
  }

  template <int kRadix, class Where>
  SAMEBITS_INLINE static void transform(const Where& at, const StageTask& task) {
    if constexpr (kRadix == 2) {
      const Complex a = at.load(0);
      const Complex b = at.load(1);
      at.store(0, plus(a, b));
      at.store(1, minus(a, b));
    } else if constexpr (kRadix == 4) {
      // Swapping these two gives the inverse, since a sum does not depend on its order.
      const Complex b = at.load(task.is_inverse ? 3 : 1);
      const Complex d = at.load(task.is_inverse ? 1 : 3);
      const Complex a = at.load(0);
      const Complex c = at.load(2);
      at.store(0, plus(plus(a, c), plus(b, d)));
      at.store(2, minus(plus(a, c), plus(b, d)));
      at.store(1, minus_i_times(minus(a, c), minus(b, d)));
      at.store(3, plus_i_times(minus(a, c), minus(b, d)));
    } else {
      transform_odd<kRadix>(at, task.stage.radix, static_cast<const T*>(task.stage.matrix));
    }
  }

  // With `kIsWhole` there are enough lanes for a vector, and the last may overlap the one before
  // it.
  template <int kRadix, bool kIsTransposed, bool kIsWhole>
  static void run_lanes(const StageTask& given) {
    const StageTask task = given;
    const auto [radix, positions, done, matrix, twiddles] = task.stage;
    const auto* input = static_cast<const T*>(task.input.re);
    auto* output = static_cast<T*>(task.output.re);
    const Range lanes = kIsTransposed ? task.positions : task.done;
    const Range rows = kIsTransposed ? task.done : task.positions;
    Place<kIsTransposed> at = {.input = input,
                               .output = output,
                               .twiddles = nullptr,
                               .count = kIsWhole ? kLanes : lanes.count,
                               .positions = positions,
                               .input_step = kIsTransposed ? positions : positions * done,
                               .output_step = kIsTransposed ? positions * done : done,
                               .input_im = static_cast<const T*>(task.input.im) - input,
                               .output_im = static_cast<T*>(task.output.im) - output,
                               .twiddle_im = (radix - 1) * positions};
    for (int64_t row = rows.first; row < rows.first + rows.count; ++row) {
      for (int64_t i = 0; i < lanes.count; i += kLanes) {
        const int64_t lane = lanes.first + (kIsWhole ? std::min(i, lanes.count - kLanes) : 0);
        at.input = input + row * (kIsTransposed ? radix * positions : done) + lane;
        at.output = output + row * (kIsTransposed ? positions : radix * done) + lane;
        at.twiddles = static_cast<const T*>(twiddles) + (kIsTransposed ? lane : row);
        transform<kRadix>(at, task);
      }
    }
  }

  template <int kRadix>
  static void run_radix(const StageTask& task) {
    if ((task.is_transposed ? task.positions : task.done).count < kLanes) {
      // Short signals are not worth a kernel for each odd radix.
      constexpr int kShared = kRadix % 2 == 0 ? kRadix : 0;
      (task.is_transposed ? run_lanes<kShared, true, false>
                          : run_lanes<kShared, false, false>)(task);
    } else {
      (task.is_transposed ? run_lanes<kRadix, true, true> : run_lanes<kRadix, false, true>)(task);
    }
  }

  static void run_stage(const StageTask& task) {
    switch (task.stage.radix) {
      case 2:
        return run_radix<2>(task);
      case 3:
        return run_radix<3>(task);
      case 4:
        return run_radix<4>(task);
      case 5:
        return run_radix<5>(task);
      default:
        return run_radix<0>(task);
    }
  }

  static void read(const Parts& signal, int64_t count, const Parts& planes) {
    const auto* from = static_cast<const T*>(signal.re);
    auto* __restrict re = static_cast<T*>(planes.re);
    auto* __restrict im = static_cast<T*>(planes.im);
    if (signal.stride == 1) {
      std::copy_n(from, count, re);
      if (signal.im == nullptr) std::fill_n(im, count, 0);
      if (signal.im != nullptr) std::copy_n(static_cast<const T*>(signal.im), count, im);
      return;
    }
    int64_t i = 0;
    for (; i + kLanes <= count; i += kLanes) {
      Complex z;
      hn::LoadInterleaved2(Tag(), from + 2 * i, z.re, z.im);
      hn::StoreU(z.re, Tag(), re + i);
      hn::StoreU(z.im, Tag(), im + i);
    }
    for (; i < count; ++i) {
      re[i] = from[2 * i];
      im[i] = from[2 * i + 1];
    }
  }
};

// The steps after a transform's last stage, on whole vectors and by the contract's rules.
template <class T>
struct FourierResults {
  using F = Lanes<T>;
  using Kind = FourierEnding::Kind;
  static constexpr int64_t kLanes = kLanesOf<T>;

  struct Complex {
    F re;
    F im;
  };

  SAMEBITS_INLINE static Complex rotated(Complex z, Complex by) {
    return {flush_product(fused(z.re, by.re, negate(flush_product(z.im * by.im)))),
            flush_product(fused(z.im, by.re, flush_product(z.re * by.im)))};
  }

  // The results from `first` on, of which `count` are wanted.
  template <Kind kKind>
  SAMEBITS_INLINE static Complex results_at(const T* re, const T* im, int64_t length,
                                            bool is_inverse, const FourierEnding& ending,
                                            int64_t first, int64_t count) {
    Complex z = {load_lanes(re + first, count) + F(0), load_lanes(im + first, count) + F(0)};
    if (is_inverse) {
      const F divisor(static_cast<T>(length));
      z = {flush_product(quotient(z.re, divisor)), flush_product(quotient(z.im, divisor))};
    }
    if constexpr (kKind == Kind::kNothing) return z;
    const T* factors = static_cast<const T*>(ending.factors) + first;
    const Complex factor = {load_lanes(factors, count), load_lanes(factors + ending.count, count)};
    if constexpr (kKind == Kind::kRotate) return rotated(z, factor);
    const Complex mirrored = {backwards(re + length - first, count) + F(0),
                              backwards(im + length - first, count) + F(0)};
    const Complex odd = rotated({z.re - mirrored.re, z.im + mirrored.im}, factor);
    return {flush_product(fused(z.re + mirrored.re, F(0.5), odd.re)),
            flush_product(fused(z.im - mirrored.im, F(0.5), odd.im))};
  }

  // Loads `last` and the elements before it.
  SAMEBITS_INLINE static F backwards(const T* last, int64_t count) {
    if (count >= kLanes) return F(hn::Reverse(kTag<T>, hn::LoadU(kTag<T>, last - (kLanes - 1))));
    std::array<T, kLanes> few{};
    for (int64_t i = 0; i < count; ++i) few[i] = last[-i];
    return load_lanes(few.data());
  }

  template <Kind kKind>
  static void write_as(const Parts& planes, int64_t length, bool is_inverse,
                       const FourierEnding& given, const Parts& signal, int64_t count) {
    const FourierEnding ending = given;
    auto* re = static_cast<T*>(planes.re);
    auto* im = static_cast<T*>(planes.im);
    if constexpr (kKind == Kind::kUntangle) {
      // The results repeat, and the mirror image of the first is the one after the last.
      re[length] = re[0];
      im[length] = im[0];
    }
    const bool has_pairs = signal.stride == 2;
    auto* out_re = static_cast<T*>(signal.re);
    auto* out_im = static_cast<T*>(signal.im);
    for (int64_t next = 0; next < count; next += kLanes) {
      // The last vector may overlap the one before it.
      const int64_t i = std::max<int64_t>(std::min(next, count - kLanes), 0);
      const int64_t left = count - i;
      Complex z = results_at<kKind>(re, im, length, is_inverse, ending, i, left);
      z = {canonical_nan(z.re), canonical_nan(z.im)};
      if (!has_pairs) {
        store_lanes(z.re, out_re + i, left);
        if (out_im != nullptr) store_lanes(z.im, out_im + i, left);
      } else if (left >= kLanes) {
        hn::StoreInterleaved2(z.re.raw, z.im.raw, kTag<T>, out_re + 2 * i);
      } else {
        std::array<T, 2 * kLanes> pairs;
        hn::StoreInterleaved2(z.re.raw, z.im.raw, kTag<T>, pairs.data());
        std::copy_n(pairs.begin(), 2 * left, out_re + 2 * i);
      }
    }
  }

  static void write(const Parts& planes, int64_t length, bool is_inverse,
                    const FourierEnding& ending, const Parts& signal, int64_t count) {
    const std::array kinds = {write_as<Kind::kNothing>, write_as<Kind::kRotate>,
                              write_as<Kind::kUntangle>};
    kinds[static_cast<size_t>(ending.kind)](planes, length, is_inverse, ending, signal, count);
  }

  static constexpr FourierKernels kKernels = {FourierStages<T>::read, FourierStages<T>::run_stage,
                                              write};
};

inline FourierKernels fourier_kernels(DType type) {
  return type == DType::kFloat64 ? FourierResults<double>::kKernels
                                 : FourierResults<float>::kKernels;
}

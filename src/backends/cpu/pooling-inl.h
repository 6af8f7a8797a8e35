// The kernels of max pooling and its gradient. Each takes a line of pixels, and has their channels
// in its lanes.

struct MaxPooling {
  // Calls visit(pixel, channel, count) for each vector of channels, of which `count` are left.
  template <class Visit>
  SAMEBITS_INLINE static void for_vectors(const PixelLine& line, const Visit& visit) {
    const auto [pixels, channels, unused] = line;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      int64_t channel = 0;
      for (; channel + kWidth <= channels; channel += kWidth) visit(pixel, channel, kWidth);
      if (channel < channels) visit(pixel, channel, channels - channel);
    }
  }

  static void raise_peaks(PixelLine line, const float* input, float* peaks) {
    for_vectors(line, [=](int64_t pixel, int64_t channel, int64_t count) HWY_ATTR {
      float* peak = peaks + pixel * line.channels + channel;
      const Floats x = load_lanes(input + pixel * line.stride + channel, count);
      store_lanes(maximum(load_lanes(peak, count), x), peak, count);
    });
  }

  static void mark_peaks(PixelLine line, const float* input, const float* peaks, uint32_t tap,
                         uint32_t* taps) {
    for_vectors(line, [=](int64_t pixel, int64_t channel, int64_t count) HWY_ATTR {
      const int64_t at = pixel * line.channels + channel;
      const Floats x = load_lanes(input + pixel * line.stride + channel, count);
      const Mask is_peak = either(x == load_lanes(peaks + at, count), !is_number(x));
      store_lanes(choose(is_peak, Words(tap), load_lanes(taps + at, count)), taps + at, count);
    });
  }

  // Term i of a sum of at most kTerms is its lane i. This folds the lanes kFirst, kFirst + kStride
  // and so on, as "Sums" in docs/contract.md says.
  template <int kTerms, int kFirst = 0, int kStride = 1, class Term>
  SAMEBITS_INLINE static Floats folded(const Term& term) {
    if constexpr (kStride == kTerms) {
      return term(kFirst);
    } else {
      return folded<kTerms, kFirst, 2 * kStride>(term) +
             folded<kTerms, kFirst + kStride, 2 * kStride>(term);
    }
  }

  template <int kTerms>
  static void sum_few_shares(PixelLine line, const WindowShares& shares, float* output) {
    std::array<WindowShares::Term, kTerms> terms;
    std::copy_n(shares.terms.begin(), kTerms, terms.begin());
    const float* gradient = shares.gradient;
    const uint32_t* taps = shares.taps;
    for_vectors(line, [&](int64_t pixel, int64_t channel, int64_t count) HWY_ATTR {
      const auto share = [&](int i) HWY_ATTR __attribute__((always_inline)) {
        const WindowShares::Term& term = terms[i];
        if (pixel < term.first || pixel >= term.last) return Floats(0);
        const int64_t at = term.offset + pixel * line.channels + channel;
        return choose(load_lanes(taps + at, count) == Words(term.tap),
                      load_lanes(gradient + at, count), Floats(0));
      };
      Factors<float>::store_sum(folded<kTerms>(share).raw, output + pixel * line.stride + channel,
                                count, false);
    });
  }

  static void sum_shares(PixelLine line, const WindowShares& shares, float* output) {
    const auto sum =
        shares.count == 1
            ? sum_few_shares<1>
            : (shares.count <= 4 ? sum_few_shares<4> : sum_few_shares<kMostCoveringWindows>);
    sum(line, shares, output);
  }

  static constexpr PoolingKernels kKernels = {raise_peaks, mark_peaks, sum_shares};
};

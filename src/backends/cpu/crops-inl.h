// The kernels of bilinear crops. A vector holds neighbouring channels of one sample.

inline void cut_crops(const CropSamples& samples, Range own, const float* images, float outside,
                      float* output) {
  const int64_t channels = samples.channels;
  for (int64_t sample = own.first; sample < own.first + own.count; ++sample) {
    const int64_t* corners = samples.corners + 4 * sample;
    float* out = output + sample * channels;
    if (corners[0] < 0) {
      std::fill_n(out, channels, outside);
      continue;
    }
    const Floats down(samples.fractions[2 * sample]);
    const Floats right(samples.fractions[2 * sample + 1]);
    const float* pixels[4];
    for (int i = 0; i < 4; ++i) pixels[i] = images + corners[i] * channels;
    for (int64_t j = 0; j < channels; j += kWidth) {
      const int64_t count = channels - j;
      const Floats top_left = load_lanes(pixels[0] + j, count);
      const Floats bottom_left = load_lanes(pixels[2] + j, count);
      const Floats top =
          top_left + flush_product((load_lanes(pixels[1] + j, count) - top_left) * right);
      const Floats bottom =
          bottom_left + flush_product((load_lanes(pixels[3] + j, count) - bottom_left) * right);
      store_lanes(add(top, flush_product((bottom - top) * down)), out + j, count);
    }
  }
}

// Adds one row's share of a sample's gradient to that row's two pixels, and prefetches `ahead`.
template <bool kIsCareful>
SAMEBITS_INLINE void add_shares(const float* incoming, float height, float right,
                                const std::array<float*, 2>& pixels,
                                const std::array<const float*, 3>& ahead, int64_t channels) {
  const Floats widths[] = {Floats(1) - Floats(right), Floats(right)};
  for (int64_t j = 0; j < channels; j += kWidth) {
    const int64_t count = channels - j;
    if (j % 16 == 0) {
      for (const float* memory : ahead) __builtin_prefetch(memory + j);
    }
    const Floats given = load_lanes(incoming + j, count);
    const Floats share = kIsCareful ? multiply(given, Floats(height)) : given * Floats(height);
#pragma GCC unroll 2
    for (int i = 0; i < 2; ++i) {
      const Floats sum = load_lanes(pixels[i] + j, count);
      store_lanes(kIsCareful ? add(sum, multiply(share, widths[i])) : sum + share * widths[i],
                  pixels[i] + j, count);
    }
  }
}

// The biased exponents of the smallest number that is not zero, and of the largest.
SAMEBITS_INLINE std::pair<int, int> exponent_range(const float* numbers, int64_t count) {
  auto smallest = Factors<float>::SmallestMagnitude::none();
  WordVector largest = hn::Zero(kWords);
  for (int64_t i = 0; i < count; i += kWidth) {
    const Floats x(smallest.see(load_some(kFloats, numbers + i, count - i)));
    largest = hn::Max(largest, magnitude_bits(x).raw);
  }
  const uint32_t bits = hn::GetLane(hn::MaxOfLanes(kWords, largest));
  return {smallest.exponent(), static_cast<int>(bits >> Format<float>::kFractionBits)};
}

inline void add_crop_gradients(const CropSamples& samples, Range own, const float* gradient,
                               float* images) {
  const int64_t channels = samples.channels;
  constexpr int kBias = 127;
  bool are_sums_finite = true;
  for (int64_t sample = 0; sample < samples.count; ++sample) {
    const int64_t* corners = samples.corners + 4 * sample;
    const auto owns = [&](int64_t pixel) {
      return own.first <= pixel && pixel < own.first + own.count;
    };
    if (!owns(corners[0]) && !owns(corners[2])) continue;
    const int64_t* later =
        sample + 1 < samples.count && owns(corners[4]) && owns(corners[6]) ? corners + 4 : corners;
    const float* fractions = samples.fractions + 2 * sample;
    const float* incoming = gradient + sample * channels;
    // Usually no product can need a flush and no sum can be a NaN, which saves most of the work.
    const auto [smallest, largest] = exponent_range(incoming, channels);
    const int least_weight = std::min(exponent_range(fractions, 2).first, kBias - 24);
    are_sums_finite = are_sums_finite && largest < kBias + 90;
    const bool is_plain = are_sums_finite && smallest + 2 * (least_weight - kBias) > 2;
    for (int row = 0; row < 2; ++row) {
      if (!owns(corners[2 * row])) continue;
      const auto pixel = [&](const int64_t* of, int column) {
        return images + of[2 * row + column] * channels;
      };
      const float height = row == 0 ? 1 - fractions[0] : fractions[0];
      const std::array pixels = {pixel(corners, 0), pixel(corners, 1)};
      const std::array<const float*, 3> ahead = {pixel(later, 0), pixel(later, 1),
                                                 incoming + (1 + row) * channels};
      if (is_plain) {
        add_shares<false>(incoming, height, fractions[1], pixels, ahead, channels);
      } else {
        add_shares<true>(incoming, height, fractions[1], pixels, ahead, channels);
      }
    }
  }
}

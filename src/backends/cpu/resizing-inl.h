// The kernels that resize images. A vector holds neighbouring channels of one pixel.

// kCount vectors of one output pixel, of which the last has `last` channels.
template <int kCount, class Tag>
SAMEBITS_INLINE void resample_channels(Tag tag, const WeightedTerms& terms, int64_t pixel,
                                       const float* line, int64_t first_source, int64_t stride,
                                       int64_t last, float* output) {
  constexpr int64_t kLanes = hn::MaxLanes(Tag());
  const auto tiny = hn::Set(tag, std::numeric_limits<float>::min());
  hn::Vec<Tag> sums[kCount];
  for (auto& sum : sums) sum = hn::Zero(tag);
  for (int64_t i = terms.starts[pixel]; i < terms.starts[pixel + 1]; ++i) {
    const auto weight = hn::Set(tag, terms.weights[i]);
    const float* source = line + (terms.sources[i] - first_source) * stride;
#pragma GCC unroll 4
    for (int j = 0; j < kCount; ++j) {
      const auto sum = hn::MulAdd(weight, load_some(tag, source + j * kLanes, last), sums[j]);
      sums[j] = hn::Xor(sum, hn::IfThenElseZero(hn::Eq(hn::Abs(sum), tiny), tiny));
    }
  }
#pragma GCC unroll 4
  for (int j = 0; j < kCount; ++j) {
    const auto sum =
        hn::IfThenElse(hn::Eq(sums[j], sums[j]), sums[j], hn::Set(tag, nan_of<float>()));
    store_some(sum, tag, output + j * kLanes, last);
  }
}

inline void resample_line(const WeightedTerms& given, int64_t pixels, int64_t channels,
                          const float* line, int64_t first_source, int64_t stride, float* output,
                          int64_t output_stride) {
  const WeightedTerms terms = given;
  for (int64_t pixel = 0; pixel < pixels; ++pixel, output += output_stride) {
    if (channels <= 4) {
      resample_channels<1>(hn::Full128<float>(), terms, pixel, line, first_source, stride, channels,
                           output);
      continue;
    }
    int64_t j = 0;
    for (; j + 4 * kWidth <= channels; j += 4 * kWidth)
      resample_channels<4>(kFloats, terms, pixel, line + j, first_source, stride, kWidth,
                           output + j);
    for (; j < channels; j += kWidth)
      resample_channels<1>(kFloats, terms, pixel, line + j, first_source, stride, channels - j,
                           output + j);
  }
}

inline void interpolate_line(const Interpolation& given, int64_t pixels, const float* line,
                             int64_t stride, int64_t channels, float* output) {
  const Interpolation between = given;
  for (int64_t pixel = 0; pixel < pixels; ++pixel, output += channels) {
    const float* lower = line + between.lower[pixel] * stride;
    const float* upper = line + between.upper[pixel] * stride;
    const Floats fraction(between.fractions[pixel]);
    for (int64_t j = 0; j < channels; j += kWidth) {
      const Floats low = load_lanes(lower + j);
      const Floats result = add(low, flush_product((load_lanes(upper + j) - low) * fraction));
      store_lanes(result, output + j, pixels == 1 ? channels - j : kWidth);
    }
  }
}

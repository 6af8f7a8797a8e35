// The softmax of float32 rows of at most one chunk, with the steps of ops/softmax.cc. A row stays
// in the L1 cache from its maximum to its quotients.

struct Softmax {
  // An exponential is a long chain of steps, so this many vectors are worked on side by side.
  static constexpr int kVectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;
  static constexpr int64_t kGroup = kVectors * kWidth;

  // The maximum of at least kGroup logits. It may miss a NaN, whose own weight makes the whole row
  // NaN anyway, and the sign of a zero, which no weight depends on.
  SAMEBITS_INLINE static float peak_of(const float* logits, int64_t count) {
    FloatVector peaks[kVectors];
    for (int j = 0; j < kVectors; ++j)
      peaks[j] = hn::LoadU(kFloats, logits + count - kGroup + j * kWidth);
    for (int64_t i = 0; i < count - kGroup; i += kGroup) {
      for (int j = 0; j < kVectors; ++j)
        peaks[j] = hn::Max(peaks[j], hn::LoadU(kFloats, logits + i + j * kWidth));
    }
    for (int j = 1; j < kVectors; ++j) peaks[0] = hn::Max(peaks[0], peaks[j]);
    return hn::GetLane(hn::MaxOfLanes(kFloats, peaks[0]));
  }

  // Stores exp(logit - peak), and prefetches as many values from `ahead` on.
  SAMEBITS_INLINE static void weigh(const float* logits, int64_t count, Floats peak, float* weights,
                                    const float* ahead) {
    const auto weigh_any = [&](int64_t first, int64_t last) HWY_ATTR {
      for (int64_t i = first; i < last; i += kWidth)
        store_lanes(exponential(load_lanes(logits + i, last - i) - peak), weights + i, last - i);
    };
    int64_t i = 0;
    for (; i + kGroup <= count; i += kGroup) {
      FloatVector shifted[kVectors];
      Mask is_normal = Floats(0) == Floats(0);
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) {
        __builtin_prefetch(ahead + i + j * kWidth);
        shifted[j] = (load_lanes(logits + i + j * kWidth) - peak).raw;
        is_normal = both(is_normal, Floats(-kNormalExpLimit) < Floats(shifted[j]));
      }
      if (any_lane(!is_normal)) {
        weigh_any(i, i + kGroup);
        continue;
      }
#pragma GCC unroll 4
      for (int j = 0; j < kVectors; ++j) {
        store_lanes(normal_exponential(split_exp(Floats(shifted[j]), Floats(0))),
                    weights + i + j * kWidth);
      }
    }
    weigh_any(i, count);
  }

  SAMEBITS_INLINE static void normalise(const float* weights, int64_t count, Floats total,
                                        float* output) {
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + kWidth <= count; i += kWidth)
      store_lanes(divide(load_lanes(weights + i), total), output + i);
    if (i < count)
      store_lanes(divide(load_lanes(weights + i, count - i), total), output + i, count - i);
  }

  static void of_rows(const float* logits, int64_t rows, int64_t count, float* output) {
    // Short rows are reduced several at a time, which fills the vectors.
    const int64_t together = std::clamp<int64_t>(1024 / count, 1, kWidth);
    const int64_t step = together * count;
    std::array<float, kWidth> peaks;
    std::array<float, kWidth> totals;
    alignas(64) float weights[numerics::kSumChunk];
    for (; rows > 0; rows -= together, logits += step, output += step) {
      const int64_t own = std::min(together, rows);
      if (count < kGroup) {
        FloatReduction<formulas::Maximum, float>::reduce_rows(peaks.data(), logits, own, count,
                                                              to_scalar(-INFINITY));
      } else {
        for (int64_t row = 0; row < own; ++row) peaks[row] = peak_of(logits + row * count, count);
      }
      for (int64_t at = 0, row = 0; row < own; ++row, at += count)
        weigh(logits + at, count, Floats(peaks[row]), weights + at, logits + step + at);
      FloatReduction<formulas::Add, float>::reduce_rows(totals.data(), weights, own, count,
                                                        to_scalar(0.0F));
      for (int64_t at = 0, row = 0; row < own; ++row, at += count)
        normalise(weights + at, count, Floats(totals[row]), output + at);
    }
  }
};

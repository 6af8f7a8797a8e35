// The kernel of arg-max and arg-min.

// Integers that rise as the values do in a sort, or fall if `flip` has all bits set.
SAMEBITS_INLINE auto ranks_of(FloatVector values, hn::Vec<hn::ScalableTag<int32_t>> flip) {
  const Floats x(values);
  const Words size = choose(x == Floats(0), Words(0), magnitude_bits(x));
  const Words rank =
      choose(is_number(x), choose(x < Floats(0), Words(0) - size, size), Words(INT32_MAX));
  return hn::Xor(hn::BitCast(kSigned, rank.raw), flip);
}

// `count` must be at least a vector. Only the first block that holds the best rank is searched for
// its position.
inline int64_t find_extreme(bool is_maximum, const float* values, int64_t count) {
  constexpr int64_t kBlock = 512;
  const auto flip = hn::Set(kSigned, is_maximum ? 0 : -1);
  const int64_t last = count - kWidth;
  int32_t best = INT32_MIN;
  int64_t start = 0;
  for (int64_t first = 0; first < count; first += kBlock) {
    auto ranks = hn::Set(kSigned, INT32_MIN);
    for (int64_t i = first; i < std::min(first + kBlock, count); i += kWidth)
      ranks = hn::Max(ranks, ranks_of(hn::LoadU(kFloats, values + std::min(i, last)), flip));
    const int32_t found = hn::GetLane(hn::MaxOfLanes(kSigned, ranks));
    if (found > best) start = first;
    best = std::max(best, found);
  }
  for (;; start += kWidth) {
    const int64_t first = std::min(start, last);
    const auto ranks = ranks_of(hn::LoadU(kFloats, values + first), flip);
    const intptr_t lane = hn::FindFirstTrue(kSigned, hn::Eq(ranks, hn::Set(kSigned, best)));
    if (lane >= 0) return first + lane;
  }
}

// The kernels that rank the values of a row: for arg-max, arg-min and in-top-k.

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

inline int64_t count_larger(const float* values, int64_t count, float bound) {
  const auto bounds = hn::Set(kFloats, bound);
  auto larger = hn::Zero(kSigned);
  auto marks = hn::Zero(kFloats);  // x - x is NaN unless x is finite.
  const auto add = [&](FloatVector x, auto is_larger) HWY_ATTR {
    larger = hn::Sub(larger, hn::VecFromMask(kSigned, hn::RebindMask(kSigned, is_larger)));
    marks = hn::Or(marks, hn::Sub(x, x));
  };
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kWidth <= count; i += kWidth) {
    const FloatVector x = hn::LoadU(kFloats, values + i);
    add(x, hn::Gt(x, bounds));
  }
  const FloatVector rest = load_some(kFloats, values + i, count - i);
  add(rest, hn::And(hn::FirstN(kFloats, count - i), hn::Gt(rest, bounds)));
  const bool are_finite = hn::AllTrue(kFloats, hn::Eq(marks, marks));
  return are_finite ? hn::GetLane(hn::SumOfLanes(kSigned, larger)) : -1;
}

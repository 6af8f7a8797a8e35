// The kernel of fake quantisation.

template <bool kIsPerChannel>
SAMEBITS_INLINE Floats grid_field(const float* grid, GridField field, int64_t first,
                                  int64_t count) {
  const auto row = static_cast<int64_t>(field);
  return kIsPerChannel ? load_lanes(grid + row * count + first, count - first) : Floats(grid[row]);
}

template <bool kIsPerChannel>
SAMEBITS_INLINE void round_values(const float* __restrict grid, bool divides, const float* input,
                                  float* output, int64_t count) {
  for (int64_t i = 0; i < count; i += kWidth) {
    const Floats start = grid_field<kIsPerChannel>(grid, GridField::kStart, i, count);
    const Floats end = grid_field<kIsPerChannel>(grid, GridField::kEnd, i, count);
    const Floats step = grid_field<kIsPerChannel>(grid, GridField::kStep, i, count);
    const Floats x = load_lanes(input + i, count - i);
    const Floats distance =
        unflushed_extreme<true>(unflushed_extreme<false>(x, end), start) - start;
    // A place as small as 2^-126 needs no flush, since the next two steps would lose it anyway.
    const Floats place =
        divides ? quotient(distance, step)
                : distance * grid_field<kIsPerChannel>(grid, GridField::kInverseStep, i, count);
    const Floats shifted = place - grid_field<kIsPerChannel>(grid, GridField::kZeroLevel, i, count);
    const Floats result = multiply(Floats(hn::Floor((shifted + Floats(0.5F)).raw)), step);
    const Mask is_used = Floats(0) < grid_field<kIsPerChannel>(grid, GridField::kIsUsed, i, count);
    store_lanes(choose(is_used, result, Floats(0)), output + i, count - i);
  }
}

inline void round_to_grid(const float* grid, int64_t channels, bool divides, const float* input,
                          float* output, int64_t count) {
  if (channels == 1) {
    round_values<false>(grid, divides, input, output, count);
  } else {
    round_values<true>(grid, divides, input, output, count);
  }
}

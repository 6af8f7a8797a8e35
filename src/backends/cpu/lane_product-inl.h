// Products whose neighbouring batches lie side by side, as the channels of a depthwise convolution
// do. With nothing packed, no bound on the exponents is known, so every step follows rule 4.

template <class T>
struct LaneProduct : Factors<T> {
  using Base = Factors<T>;
  using Base::kLanes;
  using typename Base::Tag;
  using typename Base::Vector;

  struct Chain {
    const T* left;
    const T* right;
    const int64_t* left_terms;
    const int64_t* right_terms;
    int64_t depth;
    T* out;
    bool adds;
  };

  // One block, for the lanes from `lane` on: kCount vectors at a time, and then fewer.
  template <int kCount>
  SAMEBITS_INLINE static void run(const Chain& chain, int64_t lane, int64_t lanes) {
    const Tag tag;
    for (; kCount == 1 ? lane < lanes : lane + kCount * kLanes <= lanes; lane += kCount * kLanes) {
      const int64_t live = kCount == 1 ? lanes - lane : kLanes;
      Vector sums[kCount];
#pragma GCC unroll 8
      for (int j = 0; j < kCount; ++j) sums[j] = hn::Zero(tag);
      for (int64_t k = 0; k < chain.depth; ++k) {
        const T* left = chain.left + chain.left_terms[k] + lane;
        const T* right = chain.right + chain.right_terms[k] + lane;
#pragma GCC unroll 8
        for (int j = 0; j < kCount; ++j) {
          sums[j] = Base::flush_step(hn::MulAdd(load_some(tag, left + j * kLanes, live),
                                                load_some(tag, right + j * kLanes, live), sums[j]));
        }
      }
#pragma GCC unroll 8
      for (int j = 0; j < kCount; ++j)
        Base::settle(sums[j], chain.out + lane + j * kLanes, live, chain.adds);
    }
    if constexpr (kCount > 1) run<kCount / 2>(chain, lane, lanes);
  }

  static void multiply(const Product& product, int64_t lanes) {
    std::array<int64_t, kDotBlock> left_terms;
    std::array<int64_t, kDotBlock> right_terms;
    std::array<int64_t, kDotBlock> rows;
    for (int64_t k = 0; k < product.depth.count; k += kDotBlock) {
      const Range block = product.depth.part(k, kDotBlock);
      Runs(product.left_depth, block).list_offsets(left_terms.data());
      Runs(product.right_depth, block).list_offsets(right_terms.data());
      // The rows of a deep block share their right factors, so those are kept few enough for L2.
      const int64_t width = block.count > kDotBlock / 4 ? 8 * kLanes : lanes;
      for (int64_t lane = 0; lane < lanes; lane += width) {
        for (int64_t i = 0; i < product.rows.count; ++i) {
          if (i % kDotBlock == 0) {
            Runs(product.left_rows, product.rows.part(i, kDotBlock)).list_offsets(rows.data());
          }
          const T* left = static_cast<const T*>(product.left) + rows[i % kDotBlock];
          for (int64_t j = 0; j < product.columns.count; ++j) {
            const T* right = static_cast<const T*>(product.right) +
                             product.right_columns.offset(product.columns.first + j);
            T* out = static_cast<T*>(product.out) + i * product.out_stride + j * lanes;
            run<8>({left, right, left_terms.data(), right_terms.data(), block.count, out, k > 0},
                   lane, std::min(lane + width, lanes));
          }
        }
      }
    }
  }
};

// Matrix products whose batches are interleaved in memory, as the channels of a depthwise
// convolution are. Each lane of a vector computes one batch. Nothing is packed, so no bound on the
// exponents is known, and every fma is followed by the flush of rule 4 of the contract.

template <class T>
class InterleavedProduct : Factors<T> {
 public:
  static void multiply(const Product& product, int64_t batches) {
    for (int64_t k = 0; k < product.depth.count; k += kDotBlock) {
      const InterleavedProduct block(product, product.depth.part(k, kDotBlock), batches);
      block.multiply_wide();
      block.multiply_narrow();
    }
  }

 private:
  using Base = Factors<T>;
  using Base::kLanes;
  using typename Base::Tag;
  using typename Base::Vector;

  // An fma with its flush takes long, so this many vectors of sums take turns. They are different
  // batches as far as those last, and different rows for the rest.
  static constexpr int kChains = 8;
  static constexpr int64_t kWide = kChains * kLanes;

  InterleavedProduct(const Product& product, Range block, int64_t batches)
      : product_(product),
        batches_(batches),
        wide_batches_(batches / kWide * kWide),
        depth_(block.count),
        adds_(block.first > product.depth.first) {
    Runs(product.left_depth, block).list_offsets(left_terms_.data());
    Runs(product.right_depth, block).list_offsets(right_terms_.data());
  }

  // Some consecutive rows, whose batches lie end to end in the left matrix.
  struct Rows {
    const T* left;
    T* out;
  };

  // Calls visit(rows, count) for all the rows, in groups of at most `most`.
  template <class Visit>
  SAMEBITS_INLINE void for_rows(int64_t most, const Visit& visit) const {
    const auto* left = static_cast<const T*>(product_.left);
    for (int64_t first = 0; first < product_.rows.count; first += kDotBlock) {
      const Runs runs(product_.left_rows, product_.rows.part(first, kDotBlock));
      T* out = static_cast<T*>(product_.out) + first * product_.out_stride;
      for (const Run& run : runs) {
        for (int64_t i = 0; i < run.count; i += most) {
          visit(Rows{left + run.offset + i * runs.stride(),
                     out + (run.first + i) * product_.out_stride},
                std::min(most, run.count - i));
        }
      }
    }
  }

  const T* column(int64_t j) const {
    return static_cast<const T*>(product_.right) +
           product_.right_columns.offset(product_.columns.first + j);
  }

  // Sums kChains vectors of batches of one row and column.
  SAMEBITS_INLINE void sum_batches(const T* row, const T* column, T* out) const {
    const Tag tag;
    Vector sums[kChains];
#pragma GCC unroll 8
    for (int j = 0; j < kChains; ++j) sums[j] = hn::Zero(tag);
    for (int64_t k = 0; k < depth_; ++k) {
      const T* left = row + left_terms_[k];
      const T* right = column + right_terms_[k];
#pragma GCC unroll 8
      for (int j = 0; j < kChains; ++j) {
        sums[j] = Base::flush_step(hn::MulAdd(hn::LoadU(tag, left + j * kLanes),
                                              hn::LoadU(tag, right + j * kLanes), sums[j]));
      }
    }
#pragma GCC unroll 8
    for (int j = 0; j < kChains; ++j) Base::store_sum(sums[j], out + j * kLanes, kLanes, adds_);
  }

  void multiply_wide() const {
    // All rows read the same right factors. For a deep block, the batches are taken a few at a
    // time, so that those factors stay in the L2 cache.
    const int64_t width = depth_ > kDotBlock / 4 ? kWide : wide_batches_;
    for (int64_t first = 0; first < wide_batches_; first += width) {
      for_rows(1, [&](Rows row, int64_t /*count*/) HWY_ATTR {
        for (int64_t j = 0; j < product_.columns.count; ++j) {
          const T* right = column(j);
          for (int64_t batch = first; batch < first + width; batch += kWide)
            sum_batches(row.left + batch, right + batch, row.out + j * batches_ + batch);
        }
      });
    }
  }

  // Groups of rows that wait to be summed together. All have the same number of rows.
  struct Waiting {
    std::array<Rows, kChains> groups;
    int count = 0;
  };

  // Stores a vector that has `width` batches of each of `height` rows.
  SAMEBITS_INLINE void store_rows(Vector sums, T* out, int64_t height, int64_t width) const {
    if (height == 1 || product_.out_stride == width) {
      Base::store_sum(sums, out, height * width, adds_);
      return;
    }
    alignas(64) T lanes[2 * kLanes] = {};
    hn::Store(sums, Tag(), lanes);
    for (int64_t i = 0; i < height; ++i) {
      Base::store_sum(hn::LoadU(Tag(), lanes + i * width), out + i * product_.out_stride, width,
                      adds_);
    }
  }

  // Sums the batches that `multiply_wide` leaves, for at most kCount groups of `height` rows.
  template <int kCount, bool kSharesVectors>
  [[gnu::noinline]] void sum_groups(const Waiting& waiting, int64_t height) const {
    const Tag tag;
    std::array<hwy::MakeSigned<T>, kLanes> batch_of_lane{};
    for (int lane = 0, batch = 0; kSharesVectors && lane < kLanes; ++lane) {
      batch_of_lane[lane] = batch;
      batch = batch + 1 < batches_ ? batch + 1 : 0;
    }
    const auto repeat = hn::SetTableIndices(tag, batch_of_lane.data());
    // A chain without a group of its own repeats the last one's work.
    std::array<const T*, kCount> rows;
    for (int i = 0; i < kCount; ++i) rows[i] = waiting.groups[std::min(i, waiting.count - 1)].left;
    for (int64_t j = 0; j < product_.columns.count; ++j) {
      const T* factors = column(j);
      for (int64_t batch = wide_batches_; batch < batches_; batch += kLanes) {
        const int64_t width = std::min(kLanes, batches_ - batch);
        Vector sums[kCount];
#pragma GCC unroll 8
        for (int i = 0; i < kCount; ++i) sums[i] = hn::Zero(tag);
        for (int64_t k = 0; k < depth_; ++k) {
          Vector right = load_some(tag, factors + right_terms_[k] + batch, width);
          if constexpr (kSharesVectors) right = hn::TableLookupLanes(right, repeat);
          const int64_t term = left_terms_[k] + batch;
#pragma GCC unroll 8
          for (int i = 0; i < kCount; ++i) {
            const Vector left = load_some(tag, rows[i] + term, height * width);
            sums[i] = Base::flush_step(hn::MulAdd(left, right, sums[i]));
          }
        }
#pragma GCC unroll 8
        for (int i = 0; i < kCount; ++i) {
          if (i < waiting.count)
            store_rows(sums[i], waiting.groups[i].out + j * batches_ + batch, height, width);
        }
      }
    }
  }

  template <int kCount>
  SAMEBITS_INLINE void sum_waiting(Waiting& waiting, int64_t height) const {
    if (height > 1) {
      sum_groups<kCount, true>(waiting, height);
    } else {
      sum_groups<kCount, false>(waiting, 1);
    }
    waiting.count = 0;
  }

  // With few batches, as an image's colours are, neighbouring rows share a vector.
  void multiply_narrow() const {
    if (wide_batches_ == batches_) return;
    const bool are_adjacent = product_.left_rows.stride() == batches_;
    const int64_t tallest = are_adjacent ? std::max<int64_t>(1, kLanes / batches_) : 1;
    std::array<Waiting, kLanes + 1> by_height;
    for_rows(tallest, [&](Rows rows, int64_t height) HWY_ATTR {
      Waiting& waiting = by_height[height];
      waiting.groups[waiting.count++] = rows;
      if (waiting.count == kChains) sum_waiting<kChains>(waiting, height);
    });
    for (int64_t height = 1; height <= tallest; ++height) {
      Waiting& waiting = by_height[height];
      if (waiting.count > kChains / 2) sum_waiting<kChains>(waiting, height);
      if (waiting.count > 0) sum_waiting<kChains / 2>(waiting, height);
    }
  }

  const Product& product_;
  const int64_t batches_;
  const int64_t wide_batches_;
  const int64_t depth_;
  const bool adds_;
  std::array<int64_t, kDotBlock> left_terms_;
  std::array<int64_t, kDotBlock> right_terms_;
};

// The product of one row and a matrix, in float32. Each element of the matrix is used once, so
// packing it would cost more than the product. The matrix is read in place by fma with no flush
// after it, and its exponents are checked afterwards. If they are so low that a flush could have
// been needed, the product is done again with `kFlushes`.

inline constexpr int64_t kMostRowColumns = 2048;

template <DType kDType, bool kFlushes = false>
struct RowProduct : Packing<float> {
  using Stored = typename Elements<kDType>::Stored;

  SAMEBITS_INLINE static FloatVector add_term(FloatVector factor, FloatVector term, FloatVector sum,
                                              SmallestMagnitude& least) {
    if constexpr (kFlushes) return flush_step(hn::MulAdd(factor, term, sum));
    if constexpr (kDType != DType::kFloat16) least.see(term);
    return hn::MulAdd(factor, term, sum);
  }

  // Whether the terms that were added to `least` need no flush, given the row's smallest exponent.
  SAMEBITS_INLINE static bool is_safe(int exponent, const SmallestMagnitude& least) {
    constexpr int kLeastOfFloat16 = 127 - 24;
    return kFlushes ||
           exponent + (kDType == DType::kFloat16 ? kLeastOfFloat16 : least.exponent()) >=
               kSafeExponents;
  }

  SAMEBITS_INLINE static FloatVector load(const Stored* from, int64_t count) {
    return Elements<kDType>::widened(load_some(typename Elements<kDType>::Tag(), from, count));
  }

  // Adds kTerms rows of the matrix into the sums.
  template <int kTerms>
  SAMEBITS_INLINE static void add_rows(float* sums, const float* row, const Stored* matrix,
                                       const int64_t* terms, int64_t columns,
                                       SmallestMagnitude& least) {
    FloatVector factors[kTerms];
    for (int k = 0; k < kTerms; ++k) factors[k] = hn::Set(kFloats, row[k]);
    for (int64_t j = 0; j < columns; j += kLanes) {
      FloatVector sum = hn::Load(kFloats, sums + j);
      SmallestMagnitude seen = SmallestMagnitude::none();
#pragma GCC unroll 8
      for (int k = 0; k < kTerms; ++k)
        sum = add_term(factors[k], load(matrix + terms[k] + j, columns - j), sum, seen);
      least.merge(seen);
      hn::Store(sum, kFloats, sums + j);
    }
  }

  // The kernel for a matrix whose columns are consecutive in memory. Returns false if the exponents
  // were too low.
  static bool along_columns(const Product& product) {
    const int64_t columns = product.columns.count;
    const Stored* matrix = static_cast<const Stored*>(product.right) + product.columns.first;
    alignas(64) float row[kDotBlock + kLanes];
    alignas(64) float sums[kMostRowColumns];
    std::array<int64_t, kDotBlock> terms;
    for (int64_t first = 0; first < product.depth.count; first += kDotBlock) {
      const Range block = product.depth.part(first, kDotBlock);
      const int exponent = pack_row(row, product, block);
      Runs(product.right_depth, block).list_offsets(terms.data());
      std::fill_n(sums, round_up(columns, kLanes), 0.0F);
      SmallestMagnitude least = SmallestMagnitude::none();
      int64_t k = 0;
      for (; !kFlushes && k + 8 <= block.count; k += 8)
        add_rows<8>(sums, row + k, matrix, &terms[k], columns, least);
      for (; k < block.count; ++k) add_rows<1>(sums, row + k, matrix, &terms[k], columns, least);
      if (!is_safe(exponent, least)) return false;
      for (int64_t j = 0; j < columns; j += kLanes) {
        store_sum(hn::Load(kFloats, sums + j), static_cast<float*>(product.out) + j, columns - j,
                  first > 0);
      }
    }
    return true;
  }

  template <int kTerms>
  SAMEBITS_INLINE static FloatVector add_terms(FloatVector sum, const float* row,
                                               const Stored* matrix, const int64_t* lines,
                                               SmallestMagnitude& least) {
#pragma GCC unroll 4
    for (int k = 0; k < kTerms; k += 4) {
      FloatVector four[4];
      load_transposed<kDType>(matrix + k, lines, four);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) sum = add_term(hn::Set(kFloats, row[k + i]), four[i], sum, least);
    }
    return sum;
  }

  // The kernel for a matrix whose terms are consecutive in memory. Two vectors of columns take
  // turns, a cache line at a time, to hide the latency of fma. Returns false if the exponents were
  // too low.
  static bool along_terms(const Product& product) {
    const auto* matrix = static_cast<const Stored*>(product.right);
    alignas(64) float row[numerics::kDotSpan + kLanes];
    const int64_t blocks = divide_up(product.depth.count, kDotBlock);
    int exponent = kSafeExponents;
    std::vector<Runs> terms;
    terms.reserve(blocks);
    for (int64_t b = 0; b < blocks; ++b) {
      const Range block = product.depth.part(b * kDotBlock, kDotBlock);
      exponent = std::min(exponent, pack_row(row + b * kDotBlock, product, block));
      terms.emplace_back(product.right_depth, block);
    }
    SmallestMagnitude least = SmallestMagnitude::none();
    for (int64_t j = 0; j < product.columns.count; j += 2 * kLanes) {
      const Range columns = product.columns.part(j, 2 * kLanes);
      std::array<int64_t, 2 * kLanes> lines;
      Runs(product.right_columns, columns).list_offsets(lines.data());
      std::fill(lines.begin() + columns.count, lines.end(), lines[0]);
      for (int64_t b = 0; b < blocks; ++b) {
        FloatVector low = hn::Zero(kFloats);
        FloatVector high = low;
        for (const Run& run : terms[b]) {
          const float* factors = row + b * kDotBlock + run.first;
          const Stored* from = matrix + run.offset;
          int64_t k = 0;
          for (; !kFlushes && k + 16 <= run.count; k += 16) {
            low = add_terms<16>(low, factors + k, from + k, &lines[0], least);
            high = add_terms<16>(high, factors + k, from + k, &lines[kLanes], least);
          }
          for (; k + 4 <= run.count; k += 4) {
            low = add_terms<4>(low, factors + k, from + k, &lines[0], least);
            high = add_terms<4>(high, factors + k, from + k, &lines[kLanes], least);
          }
          for (; k < run.count; ++k) {
            alignas(64) Stored term[2 * kLanes];
            for (size_t i = 0; i < lines.size(); ++i) term[i] = from[lines[i] + k];
            const FloatVector factor = hn::Set(kFloats, factors[k]);
            low = add_term(factor, load(term, kLanes), low, least);
            high = add_term(factor, load(term + kLanes, kLanes), high, least);
          }
        }
        float* out = static_cast<float*>(product.out) + j;
        store_sum(low, out, columns.count, b > 0);
        if (columns.count > kLanes) store_sum(high, out + kLanes, columns.count - kLanes, b > 0);
      }
      if (!is_safe(exponent, least)) return false;
    }
    return true;
  }

  static int pack_row(float* to, const Product& product, Range block) {
    const int64_t line = product.left_rows.offset(product.rows.first);
    return pack_lines(to, 0, static_cast<const float*>(product.left), &line, 1,
                      Runs(product.left_depth, block));
  }

  static void multiply(const Product& product) {
    const bool is_done =
        product.right_columns.is_contiguous() ? along_columns(product) : along_terms(product);
    if constexpr (!kFlushes) {
      if (!is_done) RowProduct<kDType, true>::multiply(product);
    }
  }
};

// Returns false, and does nothing, if the right matrix has no contiguous axis.
inline bool multiply_row(const Product& product) {
  if (!product.right_columns.is_contiguous() && product.right_depth.stride() != 1) return false;
  if (product.right_type == DType::kFloat16) {
    RowProduct<DType::kFloat16>::multiply(product);
  } else if (product.right_type == DType::kBfloat16) {
    RowProduct<DType::kBfloat16>::multiply(product);
  } else {
    RowProduct<DType::kFloat32>::multiply(product);
  }
  return true;
}

// The kernel that multiplies complex numbers as they lie, with their parts in alternate lanes.

template <class T>
void multiply_pairs(const T* a, const T* b, T* out, int64_t count) {
  using F = Lanes<T>;
  for (int64_t i = 0; i < count; i += kLanesOf<T>) {
    const F x = load_lanes(a + i, count - i);
    const F y = load_lanes(b + i, count - i);
    const F by_real = flush_product(F(hn::DupEven(x.raw)) * y);
    const F by_imaginary = flush_product(F(hn::DupOdd(x.raw)) * F(hn::Reverse2(kTag<T>, y.raw)));
    const F signed_terms(hn::OddEven(by_imaginary.raw, negate(by_imaginary).raw));
    store_lanes(add(by_real, signed_terms), out + i, count - i);
  }
}

inline void multiply_complex(DType type, const void* a, const void* b, void* out, int64_t count) {
  if (type == DType::kFloat64) {
    multiply_pairs(static_cast<const double*>(a), static_cast<const double*>(b),
                   static_cast<double*>(out), 2 * count);
  } else {
    multiply_pairs(static_cast<const float*>(a), static_cast<const float*>(b),
                   static_cast<float*>(out), 2 * count);
  }
}

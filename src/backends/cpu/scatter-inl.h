// The kernels of the scatter primitive.

// `Formula` is void if an update replaces its row.
template <class Formula, class T>
SAMEBITS_INLINE void update_row(T* __restrict row, const T* __restrict update, int64_t columns) {
  if constexpr (std::is_void_v<Formula>) {
    std::copy_n(update, columns, row);
  } else if constexpr (std::integral<T>) {
    for (int64_t j = 0; j < columns; ++j) row[j] = Formula::apply(row[j], update[j]);
  } else if (columns < kLanesOf<T> / 2) {
    for (int64_t j = 0; j < columns; ++j)
      row[j] = element_of(Formula::apply(Lanes<T>(row[j]), Lanes<T>(update[j])));
  } else {
    for (int64_t j = 0; j < columns; j += kLanesOf<T>) {
      const int64_t count = columns - j;
      store_lanes(Formula::apply(load_lanes(row + j, count), load_lanes(update + j, count)),
                  row + j, count);
    }
  }
}

template <class Formula, class T>
void scatter_rows(const RowUpdates& all) {
  const auto [memory, rows, stride, slots, values, update_stride, count, columns] = all;
  auto* target = static_cast<T*>(memory);
  const auto* updates = static_cast<const T*>(values);
  if (stride == 1) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i, updates += update_stride) {
      const int64_t slot = slots[i];
      if (static_cast<uint64_t>(slot) < static_cast<uint64_t>(rows)) [[likely]] {
        update_row<Formula>(target + slot, updates, 1);
      }
    }
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    if (static_cast<uint64_t>(slots[i]) < static_cast<uint64_t>(rows))
      update_row<Formula>(target + slots[i] * stride, updates + i * update_stride, columns);
  }
}

template <class Formula>
struct ScatterOf {
  template <class T>
  ScatterKernel operator()(T /*unused*/) const {
    return scatter_rows<Formula, T>;
  }
};

// Returns null for a function that has no kernel of its own.
inline ScatterKernel scatter_kernel(std::optional<Function> function, DType type) {
  if (!function)
    return compute_size(type) == 4 ? scatter_rows<void, uint32_t> : scatter_rows<void, uint64_t>;
  switch (*function) {
    case Function::kAdd:
      return visit_compute_type(type, ScatterOf<formulas::Add>());
    case Function::kSubtract:
      return visit_compute_type(type, ScatterOf<formulas::Subtract>());
    case Function::kMaximum:
      return visit_compute_type(type, ScatterOf<formulas::Maximum>());
    case Function::kMinimum:
      return visit_compute_type(type, ScatterOf<formulas::Minimum>());
    default:
      return nullptr;
  }
}

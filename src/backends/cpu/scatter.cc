// The scatter primitive on the CPU. Each thread takes a strip of columns, so every element still
// gets its updates in order.

#include <algorithm>
#include <cstring>
#include <vector>

#include "backends/cpu/backend.h"
#include "backends/cpu/evaluator.h"
#include "core/value.h"

namespace samebits::cpu {
namespace {

int64_t columns_in_grain(const Scatter& scatter) {
  return round_up(divide_up(kThreadGrain, scatter.updates.shape[0]), 64);
}

// The target has a compute type. The updates are read in place, or else widened a tile at a time.
void scatter_by_kernel(const CpuBackend& backend, ScatterKernel kernel, const Scatter& scatter) {
  const View& target = scatter.target;
  const View& updates = scatter.updates;
  const int64_t count = updates.shape[0];
  const int64_t width = target.shape[1];
  const auto* slots = reinterpret_cast<const int64_t*>(scatter.indices.address());
  const bool is_in_place =
      size_of(updates.dtype) == size_of(target.dtype) && (width == 1 || updates.strides[1] == 1);
  const StorageKernels storage = backend.kernels().storage(updates.dtype);
  backend.split(width, columns_in_grain(scatter), [&](int64_t first, int64_t last) {
    if (is_in_place) {
      kernel({target.address(first), target.shape[0], width, slots, updates.address(first),
              updates.strides[0], count, last - first});
      return;
    }
    alignas(64) Scalar tile[kTile];
    std::array<int64_t, kTile> offsets;
    for (; first < last; first += kTile) {
      const int64_t columns = std::min(kTile, last - first);
      const int64_t together = kTile / columns;
      for (int64_t i = 0; i < together; ++i) offsets[i] = i * updates.strides[0];
      for (int64_t i = 0; i < count; i += together) {
        const int64_t rows = std::min(together, count - i);
        storage.load_rows(tile,
                          updates.address(i * updates.strides[0] + first * updates.strides[1]),
                          width == 1 ? Rows{offsets.data(), 1, rows, updates.strides[0]}
                                     : Rows{offsets.data(), rows, columns, updates.strides[1]});
        kernel({target.address(first), target.shape[0], width, slots + i, tile, columns, rows,
                columns});
      }
    }
  });
}

// Many updates of a small, narrow target of integers, as in a histogram. Their order changes
// nothing, so each thread takes a share of them into a target of its own. Returns false if the
// scatter is of another kind.
bool scatter_in_shares(CpuBackend& backend, ScatterKernel kernel, const Scatter& scatter) {
  constexpr int64_t kUpdateCost = 8;
  const auto& [function, target, indices, updates] = scatter;
  const int64_t count = updates.shape[0];
  const int64_t shares =
      std::min<int64_t>(backend.thread_count(), updates.count() * kUpdateCost / kThreadGrain);
  if (shares < 2 || is_float(target.dtype) || !function || function == Function::kSubtract ||
      target.shape[1] > columns_in_grain(scatter) || target.shape[0] * shares > count / 8)
    return false;
  const Array all(backend, target.dtype, {shares, target.shape[0], target.shape[1]});
  const Scalar identity = identity_of(*function, target.dtype);
  backend.kernels().storage(target.dtype).load(all.view().base, &identity, all.view().count(), 0);
  backend.split_backends(shares, 1, [&](const CpuBackend& own, int64_t first, int64_t last) {
    const int64_t start = count * first / shares;
    const int64_t length = count * last / shares - start;
    scatter_by_kernel(
        own, kernel,
        {scatter.function, all.view().sliced(0, first, 1).permuted({1, 2}),
         scatter.indices.sliced(0, start, length), scatter.updates.sliced(0, start, length)});
  });
  Expression e(target.expanded(0).shape);
  e.store(target.expanded(0), call(*function, {e.load(target), e.result(target.dtype)}));
  backend.reduce({*function, {0}, Expression::reading(all.view()), e});
  return true;
}

// Serves every function and type, with a call of a tile kernel for each update.
void scatter_by_tiles(CpuBackend& backend, const Scatter& scatter) {
  const Kernels& kernels = backend.kernels();
  const View& target = scatter.target;
  const View& updates = scatter.updates;
  const int64_t count = updates.shape[0];
  const int64_t width = target.shape[1];
  const DType dtype = scatter.function ? target.dtype : carrier_type(size_of(target.dtype));
  const StorageKernels storage = kernels.storage(dtype);
  const TileKernel join =
      scatter.function ? kernels.call(*scatter.function, dtype, false) : nullptr;
  const auto* slots = reinterpret_cast<const int64_t*>(scatter.indices.address());

  // A narrow dtype must stay in its compute type from a slot's first update to its last. So the
  // updates are sorted by slot, which makes those of one slot consecutive.
  std::vector<int64_t> order;
  if (join != nullptr && size_of(dtype) < compute_size(dtype)) {
    order.resize(count);
    backend.sort(
        {scatter.indices.expanded(0), View::row_major(DType::kInt64, order.data(), {1, count})});
  }
  const auto position = [&](int64_t i) { return order.empty() ? i : order[i]; };

  backend.split(width, columns_in_grain(scatter), [&](int64_t first, int64_t last) {
    alignas(64) Scalar total[kTile];
    alignas(64) Scalar update[kTile];
    const std::array<Source, 2> operands = {{{total}, {update}}};
    for (; first < last; first += kTile) {
      const int64_t columns = std::min(kTile, last - first);
      for (int64_t i = 0; i < count;) {
        const int64_t slot = slots[position(i)];
        if (slot < 0 || slot >= target.shape[0]) {
          ++i;
          continue;
        }
        std::byte* elements = target.address(slot * width + first);
        if (join != nullptr) storage.load(total, elements, columns);
        for (; i < count && slots[position(i)] == slot; ++i) {
          storage.load(
              join != nullptr ? update : total,
              updates.address(position(i) * updates.strides[0] + first * updates.strides[1]),
              columns, updates.strides[1]);
          if (join != nullptr) join(total, operands.data(), columns);
        }
        storage.store(elements, total, columns);
      }
    }
  });
}

}  // namespace

void CpuBackend::scatter(const Scatter& scatter) {
  const View& target = scatter.target;
  if (target.count() == 0 || scatter.updates.count() == 0) return;
  const bool is_narrow = size_of(target.dtype) < compute_size(target.dtype);
  const ScatterKernel kernel = kernels_.scatter(scatter.function, target.dtype);
  if (kernel != nullptr && !is_narrow) {
    if (!scatter_in_shares(*this, kernel, scatter)) scatter_by_kernel(*this, kernel, scatter);
    return;
  }
  // A narrow target is widened as a whole, unless that would cost more than its updates do.
  const bool widens = kernel != nullptr && scatter.function && target.dtype != DType::kBool &&
                      target.shape[0] <= 4 * scatter.updates.shape[0];
  if (!widens) {
    scatter_by_tiles(*this, scatter);
    return;
  }
  const Array wide(*this, compute_type(target.dtype), target.shape);
  elementwise(Expression::reading(target).with_yield_to(wide.view()));
  scatter_by_kernel(*this, kernel,
                    {scatter.function, wide.view(), scatter.indices, scatter.updates});
  elementwise(Expression::reading(wide.view()).with_yield_to(target));
}

}  // namespace samebits::cpu

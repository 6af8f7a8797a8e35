// The shortcut for Householder reflections. It runs the tile kernels of the composition on one row
// at a time, which then stays in the L1 cache through all the reflections.

#include "backends/cpu/backend.h"
#include "numerics/numerics.h"

namespace samebits::cpu {

bool CpuBackend::reflect(const View& vectors, const View& taus, int64_t first, int64_t step,
                         const View& rows) {
  constexpr int64_t kShortestRow = 64;
  const int64_t count = vectors.shape[1];
  const int64_t length = rows.shape[2];
  if (length < kShortestRow || length > numerics::kSumChunk) return false;
  const DType type = rows.dtype;
  const TileKernel multiply = kernels_.call(Function::kMultiply, type, true);
  const TileKernel subtract = kernels_.call(Function::kSubtract, type, false);
  const TileKernel subtract_product =
      type == DType::kFloat32
          ? kernels_.call_pair(Function::kMultiply, Function::kSubtract, true, false)
          : nullptr;
  const auto sum_row = kernels_.reduce(Function::kAdd, type).reduce_rows;
  const StorageKernels storage = kernels_.storage(type);

  const int64_t grain = divide_up(kThreadGrain, 4 * count * length);
  split(rows.shape[0] * rows.shape[1], grain, [&](int64_t task, int64_t last) {
    alignas(64) Scalar products[numerics::kSumChunk];
    alignas(64) Scalar weights[kStep];
    for (; task < last; ++task) {
      const int64_t batch = task / rows.shape[1];
      for (int64_t i = 0; i < count; ++i) {
        const int64_t j = first + i * step;
        std::byte* row = rows.address(offset_at(rows.strides, {batch, task % rows.shape[1], j}));
        const Source vector{vectors.address(offset_at(vectors.strides, {batch, i, j}))};
        Scalar weight = 0;
        const std::array<Source, 2> factors = {{{row}, vector}};
        multiply(products, factors.data(), length - j);
        sum_row(&weight, products, 1, length - j, 0);
        const std::array<Source, 2> scalars = {
            {{&weight}, {taus.address(offset_at(taus.strides, {batch, i}))}}};
        multiply(&weight, scalars.data(), 1);
        storage.load(weights, &weight, kStep, 0);
        const std::array<Source, 3> terms = {{{weights, 0}, vector, {row}}};
        if (subtract_product != nullptr) {
          subtract_product(row, terms.data(), length - j);
          continue;
        }
        multiply(products, terms.data(), length - j);
        const std::array<Source, 2> difference = {{{row}, {products}}};
        subtract(row, difference.data(), length - j);
      }
    }
  });
  return true;
}

}  // namespace samebits::cpu

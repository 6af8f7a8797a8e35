#include <algorithm>
#include <vector>

#include "backends/reference/backend.h"
#include "backends/reference/evaluator.h"
#include "numerics/numerics.h"

namespace samebits::reference {
namespace {

using numerics::kDotBlock;
using numerics::kDotSpan;

template <class T>
T dot_product(const T* left, const T* right, int64_t depth) {
  T total = 0;
  for (int64_t span_start = 0; span_start < depth; span_start += kDotSpan) {
    const int64_t span_end = std::min(span_start + kDotSpan, depth);
    T span = 0;
    for (int64_t start = span_start; start < span_end; start += kDotBlock) {
      T block = 0;
      for (int64_t k = start; k < std::min(start + kDotBlock, span_end); ++k) {
        block = numerics::multiply_add(left[k], right[k], block);
      }
      span = numerics::add(span, block);
    }
    total = numerics::add(total, span);
  }
  return numerics::canonical_total(total);
}

// One matrix of the batch, with k running fastest. `k_axis` is 0 or 1.
template <class T>
std::vector<T> read_matrix(const Expression& operand, const Dims& batch, int k_axis) {
  const Dims& shape = operand.shape();
  const int rank = batch.size();
  std::vector<T> values;
  Dims at = batch;
  at.resize(rank + 2, 0);
  for_each_position({shape[rank + 1 - k_axis], shape[rank + k_axis]}, [&](const Dims& element) {
    at[rank + 1 - k_axis] = element[0];
    at[rank + k_axis] = element[1];
    values.push_back(from_lane<T>(evaluate(operand, at)));
  });
  return values;
}

template <class T>
void multiply_matrices(const Dot& dot) {
  const int64_t depth = dot.depth();
  for_each_position(dot.output.shape().part(0, dot.batch_rank()), [&](const Dims& batch) {
    const std::vector<T> left = read_matrix<T>(dot.left, batch, 1);
    const std::vector<T> right = read_matrix<T>(dot.right, batch, 0);
    for_each_position({dot.rows(), dot.columns()}, [&](const Dims& element) {
      const T product =
          dot_product(left.data() + element[0] * depth, right.data() + element[1] * depth, depth);
      Dims at = batch;
      at.append(element);
      evaluate(dot.output, at, to_lane(product));
    });
  });
}

}  // namespace

void ReferenceBackend::dot(const Dot& dot) {
  if (dot.left.yielded_type() == DType::kFloat64) {
    multiply_matrices<double>(dot);
  } else {
    multiply_matrices<float>(dot);
  }
}

}  // namespace samebits::reference

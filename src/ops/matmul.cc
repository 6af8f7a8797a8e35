#include "ops/matmul.h"

namespace samebits::ops {
namespace {

Dims batch_of(const Dims& shape) { return shape.part(0, shape.size() - 2); }

View with_batch(const View& matrices, Dims batch) {
  batch.append(matrices.shape.part(matrices.rank() - 2, matrices.rank()));
  return matrices.broadcast_to(batch);
}

}  // namespace

Dims product_shape(const Dims& left, const Dims& right) {
  require(left.back() == right[right.size() - 2], "Matrix size-incompatible: In[0]: ", left,
          ", In[1]: ", right);
  Dims shape = broadcast_shapes(batch_of(left), batch_of(right));
  shape.append(Dims{left[left.size() - 2], right.back()});
  return shape;
}

void matmul(Backend& backend, const View& left, const View& right, const View& output) {
  if (output.count() == 0) return;
  const auto multiply = [&](const View& a, const View& b, const View& c) {
    backend.dot({Expression::reading(a), Expression::reading(b), Expression::writing(c)});
  };
  const Dims batch = batch_of(output.shape);
  if (!batch.empty() && element_count(batch_of(right.shape)) == 1 && left.is_row_major()) {
    // With one matrix on the right, the batch is just more rows.
    const int64_t rows = output.count() / output.shape.back();
    multiply(left.reshaped({rows, left.shape.back()}),
             right.permuted({right.rank() - 2, right.rank() - 1}),
             output.reshaped({rows, output.shape.back()}));
  } else {
    multiply(with_batch(left, batch), with_batch(right, batch), output);
  }
}

}  // namespace samebits::ops

// The rows for arithmetic on sparse and ragged tensors. Integers are exact, and are left to stock.

#include "frontends/tensorflow/kernels/rows/rows.h"

namespace samebits::tf_plugin::rows {
namespace {

OpRow on_host(std::string_view name, Adapter adapter) {
  return cpu_only({name, adapter, {{"T", kFloats}}});
}

}  // namespace

Table sparse() {
  return {
      on_host("SparseAdd", with<sparse_with_sparse, kAdd>),
      on_host("SparseSparseMaximum", with<sparse_with_sparse, kMaximum>),
      on_host("SparseSparseMinimum", with<sparse_with_sparse, kMinimum>),
      on_host("SparseDenseCwiseAdd", with<sparse_with_dense, plain<kAdd>>),
      on_host("SparseDenseCwiseMul", with<sparse_with_dense, plain<kMultiply>>),
      on_host("SparseDenseCwiseDiv", with<sparse_with_dense, plain<kDivide>>),
      unfused({"SparseTensorDenseAdd", add_sparse_to_dense, {{"T", kFloats}}, {"a_shape"}}),
      on_host("SparseReduceSum", with<sparse_reduction, kAdd>),
      on_host("SparseReduceMax", with<sparse_reduction, kMaximum>),
      on_host("SparseReduceSumSparse", with<sparse_reduction, kAdd>),
      on_host("SparseReduceMaxSparse", with<sparse_reduction, kMaximum>),
      on_host("SparseSoftmax", sparse_softmax),
      on_host("SparseFillEmptyRowsGrad", fill_empty_rows_gradient),
      on_host("RaggedFillEmptyRowsGrad", fill_empty_rows_gradient),
      on_host("SparseBincount", sparse_bincount),
      on_host("RaggedBincount", ragged_bincount),
  };
}

}  // namespace samebits::tf_plugin::rows

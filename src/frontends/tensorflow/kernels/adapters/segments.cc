// Adapters for the segment reductions, the bin counts, and the product with a sparse matrix.

#include "ops/segments.h"

#include <vector>

#include "frontends/tensorflow/kernels/adapters/adapters.h"

namespace samebits::tf_plugin {
namespace {

// Reads input `index`, which must be a vector of one id for each of `rows`.
std::vector<int64_t> ids_of(const Call& call, int index, int64_t rows) {
  require(call.input(index).shape == Dims{rows}, "segment_ids must be a vector of ", rows,
          " ids, but has shape ", call.input(index).shape);
  return call.integer_list(index);
}

// Makes the output for sorted ids, which are input `index`. The number of segments is the next
// input, if the op has one.
View output_for(Call& call, const std::vector<int64_t>& ids, int index) {
  int64_t count = ops::sorted_segment_count(ids);
  if (call.input_count() > index + 1) count = call.integer_scalar(index + 1, "num_segments");
  return call.output(0, ops::with_rows(call.input(0).shape, count));
}

}  // namespace

Kernel unsorted_segments(const Attributes& /*attributes*/, Function function) {
  return [function](Call& call) {
    const View data = call.input(0);
    const View ids = call.input(1);
    Dims shape = ops::segment_row_shape(data.shape, ids.shape);
    shape.insert(0, call.integer_scalar(2, "num_segments"));
    ops::reduce_unsorted_segments(call.backend(), call.op(), function, data, ids,
                                  call.output(0, shape));
  };
}

Kernel sorted_segments(const Attributes& /*attributes*/, Function function, ops::Scaling scaling) {
  return [function, scaling](Call& call) {
    const View data = call.input(0);
    require(data.rank() >= 1, "the data must have at least one dimension");
    const std::vector<int64_t> ids = ids_of(call, 1, data.shape[0]);
    ops::reduce_segments(call.backend(), function, scaling, data, ids, output_for(call, ids, 1));
  };
}

// A sparse segment op gathers the rows that input 1 names, and then sums them by segment.
Kernel sparse_segments(const Attributes& /*attributes*/, ops::Scaling scaling) {
  return [scaling](Call& call) {
    const View data = call.input(0);
    const View indices = call.input(1);
    require(data.rank() >= 1, "the data must have at least one dimension");
    require(indices.rank() == 1, "indices should be a vector, not shape ", indices.shape);
    const ops::RowIndices picks(call.backend(), call.op(), indices.expanded(1), {data.shape[0]},
                                ops::BadIndex::kRaises);
    const std::vector<int64_t> ids = ids_of(call, 2, indices.count());
    ops::sum_picked_segments(call.backend(), scaling, data, picks, ids, output_for(call, ids, 2));
  };
}

Kernel sparse_segments_gradient(const Attributes& /*attributes*/, ops::Scaling scaling) {
  return [scaling](Call& call) {
    const View gradient = call.input(0);
    std::vector<int64_t> indices = ids_of(call, 1, call.input(1).count());
    int64_t count = call.integer_scalar(3, "output_dim0");
    for (const int64_t index : indices)
      require(0 <= index && index < count, "Index ", index, " out of range [0, ", count, ")");
    // The V2 ops give a gradient only for the rows that were gathered, and list those rows in a
    // second output.
    if (call.output_count() == 2) {
      const Dims named = ops::renumber_densely(indices);
      count = named.size();
      call.output_integers(1, {count}, named);
    }
    const View output = call.output(0, ops::with_rows(gradient.shape, count));
    ops::sparse_segments_gradient(call.backend(), scaling, gradient, indices,
                                  ids_of(call, 2, std::ssize(indices)), output);
  };
}

Kernel bincount(const Attributes& attributes, Bins bins) {
  return [is_binary = attributes.flag("binary_output"),
          by_row = bins == Bins::kForEachRow](Call& call) {
    const View values = call.input(0);
    const View weights = call.input(2);
    require(!by_row || values.rank() <= 2, "Shape must be at most rank 2 but is ", values.shape);
    require(weights.count() == 0 || weights.shape == values.shape,
            "weights must be empty or have shape ", values.shape, ", not ", weights.shape);
    const int64_t size = call.integer_scalar(1, "size");
    const int64_t rows = by_row && values.rank() == 2 ? values.shape[0] : 1;
    const View output =
        call.output(0, by_row && values.rank() == 2 ? Dims{rows, size} : Dims{size});
    const Dims shape = {rows, rows == 0 ? 0 : values.count() / rows};
    ops::count_bins(call.backend(), call.op(), values.reshaped(shape),
                    is_binary || weights.count() == 0 ? std::nullopt : std::optional(weights),
                    is_binary, output.reshaped({rows, size}));
  };
}

// The inputs are the sparse matrix, as indices [entries, 2], values and shape, and then the dense
// one.
Kernel sparse_matmul(const Attributes& attributes) {
  return [flips = attributes.flag("adjoint_a") ? 1 : 0,
          flips_dense = attributes.flag("adjoint_b")](Call& call) {
    const View indices = call.input(0);
    const View values = call.input(1);
    const Dims shape = call.integer_vector(2, "a_shape");
    require(shape.size() == 2 && call.input(3).rank() == 2 && values.rank() == 1 &&
                indices.shape == Dims{values.count(), 2},
            "both factors must be matrices, but have shapes ", shape, " and ", call.input(3).shape,
            ", with indices ", indices.shape, " and values ", values.shape);
    const View dense = flips_dense ? call.input(3).transposed() : call.input(3);
    require(shape[1 - flips] == dense.shape[0],
            "Cannot multiply A and B because inner dimension does not match: ", shape[1 - flips],
            " vs. ", dense.shape[0]);
    const auto column = [&](int i) { return indices.sliced(1, i, 1).permuted({0}); };
    ops::sparse_matmul(call.backend(), call.op(), column(flips), column(1 - flips), values, dense,
                       call.output(0, {shape[flips], dense.shape[1]}));
  };
}

}  // namespace samebits::tf_plugin

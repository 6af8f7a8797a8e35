// Ops that read or write at indices that are data.

#include "frontends/onnxruntime/ops/indexing.h"

#include "frontends/onnxruntime/ops/table.h"
#include "ops/gather.h"
#include "ops/joining.h"
#include "ops/layers/attention.h"
#include "ops/offsets.h"
#include "ops/scatter.h"
#include "ops/shapes.h"

namespace samebits::onnx {
namespace {

using ops::kOffset;

// An index that is out of range stays as it is, so that the error shows it.
Value from_start(Value given, Value extent) {
  const Value index = ops::as_computed(given, kOffset);
  return select((index < 0) & (index >= -extent), index + extent, index);
}

void gather_into(Op& op, const View& table, const View& indices, int axis, const View& output) {
  const View places = op.map(indices.shape, [&](Expression& e) {
    return from_start(e.load(indices), e.parameter(kOffset, table.shape[axis]));
  });
  ops::gather(op.backend(), op.label(), table, places, {axis, 0}, output);
}

void gather(Op& op) {
  const int axis = op.axis(0, op[0].rank());
  gather_into(op, op[0], op[1], axis,
              op.output(ops::gather_shape(op[0].shape, op[1].shape, {axis, 0})));
}

// For each index, the offset in input 0 of the element that it names along the axis, or -1.
View element_offsets(Op& op) {
  const View data = op[0];
  const View indices = op.ranked(1, data.rank(), "indices");
  const int axis = op.axis(0, data.rank());
  for (int other = 0; other < data.rank(); ++other) {
    require(other == axis || indices.shape[other] <= data.shape[other], "indices of shape ",
            indices.shape, " do not fit in ", data.shape);
  }
  const int64_t extent = data.shape[axis];
  return op.map(indices.shape, [&](Expression& e) {
    const Value index = from_start(e.load(indices), e.parameter(kOffset, extent));
    const Value is_inside = ops::is_within(index, 0, extent - 1);
    e.check(is_inside, index,
            [label = op.label(), extent, shape = indices.shape](int64_t position, int64_t value) {
              return text(label, ": indices", coordinates_of(position, shape), " = ", value,
                          " is not in [", -extent, ", ", extent, ")");
            });
    Dims strides = data.strides;
    const Value stride = e.parameter(kOffset, std::exchange(strides[axis], 0));
    return select(is_inside, e.index(kOffset, strides) + index * stride, like(index, -1));
  });
}

void gather_elements(Op& op) {
  const View offsets = element_offsets(op);
  op.store(ops::as_bits(op.output(offsets.shape)),
           [&](Expression& e) { return e.lookup_clamped(ops::as_bits(op[0]), e.load(offsets)); });
}

// The last axis of the result holds positions along the axes of `shape`, counted from the start.
View positions_from_start(Op& op, const View& indices, const Dims& shape) {
  require(indices.rank() > 0 && indices.shape.back() <= shape.size(), "indices of shape ",
          indices.shape, " cannot index into shape ", shape);
  const View extents = op.table({shape.begin(), shape.begin() + indices.shape.back()});
  return op.map(indices.shape, [&](Expression& e) {
    const Value index = e.load(indices);
    return from_start(index, e.load(extents));
  });
}

void gather_nd(Op& op) {
  View table = op[0];
  const int64_t given = op.node.get("batch_dims", 0);
  require(0 <= given && given < std::min(table.rank(), op[1].rank()), "batch_dims cannot be ",
          given, " for shapes ", table.shape, " and ", op[1].shape);
  const int batch_rank = static_cast<int>(given);
  ops::require_same_shape(table.shape.part(0, batch_rank), op[1].shape.part(0, batch_rank));
  View indices = positions_from_start(op, op[1], table.shape.part(batch_rank, table.rank()));
  if (batch_rank > 0) {
    // Each position gets its own batch's coordinates in front.
    const int last = indices.rank() - 1;
    std::vector<View> parts;
    parts.reserve(batch_rank + 1);
    for (int axis = 0; axis < batch_rank; ++axis) {
      parts.push_back(op.map(collapse_axes(indices.shape, {last}),
                             [&](Expression& e) { return e.coordinate(kOffset, axis); }));
    }
    parts.push_back(indices);
    indices = op.array(kOffset, ops::concatenated_shape(parts, last));
    ops::concatenate(op.backend(), parts, last, indices);
  }
  ops::gather_nd(op.backend(), op.label(), table, indices, ops::BadIndex::kRaises,
                 op.output(ops::gather_nd_shape(table.shape, indices.shape)));
}

ops::ScatterSettings scatter_settings(const Op& op, ops::BadIndex bad_index) {
  using enum Function;
  const std::array<std::optional<Function>, 5> functions = {std::nullopt, kAdd, kMultiply, kMaximum,
                                                            kMinimum};
  return {op.label(), functions[op.node.choice("reduction", {"none", "add", "mul", "max", "min"})],
          bad_index};
}

View copy_of_data(Op& op) {
  View output = op.output(op[0].shape);
  op.backend().copy(op[0], output);
  return output;
}

void scatter_elements(Op& op) {
  const View offsets = element_offsets(op);
  const View updates = op.shaped(2, offsets.shape, "updates");
  const auto flat = [](const View& view) { return view.reshaped({view.count()}); };
  ops::scatter_rows(op.backend(), scatter_settings(op, ops::BadIndex::kIsSkipped), flat(offsets),
                    flat(updates), flat(copy_of_data(op)));
}

void scatter_nd(Op& op) {
  const View indices = positions_from_start(op, op[1], op[0].shape);
  ops::scatter_nd(op.backend(), scatter_settings(op, ops::BadIndex::kRaises), indices.expanded(0),
                  op[2].expanded(0), copy_of_data(op));
}

void scatter_into_cache(Op& op) {
  const View past = op[0];
  const int axis = op.axis(-2, past.rank());
  require(axis > 0, "axis cannot be the batch");
  Dims shape = past.shape;
  shape[axis] = -1;
  const View fresh = op.shaped(1, shape, "update");
  const int64_t length = past.shape[axis];
  require(fresh.shape[axis] <= length, "update ", fresh.shape, " is longer than the cache ",
          past.shape);
  const bool wraps = op.node.choice("mode", {"linear", "circular"}) == 1;
  const auto as_cache = [&](const View& view) {
    return view.reshaped({view.shape[0], element_count(view.shape.part(1, axis)), view.shape[axis],
                          element_count(view.shape.part(axis + 1, view.rank()))});
  };
  const View first =
      op.has(2) ? op.shaped(2, {past.shape[0]}, "write_indices") : op.zeros(kOffset, {1});
  ops::write_into_cache(op, op.label(), as_cache(past), as_cache(fresh), first, wraps,
                        as_cache(op.output(past.shape)));
}

}  // namespace

View gathered(Op& op, const View& table, const View& indices, int axis) {
  View result = op.array(table.dtype, ops::gather_shape(table.shape, indices.shape, {axis, 0}));
  gather_into(op, table, indices, axis, result);
  return result;
}

Rows indexing_rows() {
  return {
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"GatherND", gather_nd},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_nd},
      {"TensorScatter", scatter_into_cache},
  };
}

}  // namespace samebits::onnx

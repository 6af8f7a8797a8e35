#include "ops/row_indices.h"

#include "core/value.h"
#include "ops/updates.h"

namespace samebits::ops {
namespace {

void look_up_rows(Backend& backend, const View& table, const View& rows, const View& output) {
  if (output.count() == 0) return;
  const DType carrier = carrier_type(size_of(table.dtype));
  Expression e({rows.count(), output.count() / rows.count()});
  const Value row = e.load(rows.expanded(1));
  const Value offset = row * e.parameter(row.type, e.shape()[1]) + e.coordinate(row.type, 1);
  const Value element = e.lookup_clamped(table.as(carrier), offset);
  e.store(output.as(carrier).reshaped(e.shape()), select(row >= 0, element, like(element, 0)));
  backend.elementwise(e);
}

}  // namespace

Dims picked_shape(const Dims& whole, const Dims& indices) {
  require(!indices.empty() && indices.back() <= whole.size(), "indices of shape ", indices,
          " cannot index into shape ", whole);
  Dims shape = indices.part(0, indices.size() - 1);
  shape.append(whole.part(static_cast<int>(indices.back()), whole.size()));
  return shape;
}

RowIndices RowIndices::into(Backend& backend, std::string_view op, const View& indices,
                            const Dims& whole, BadIndex bad_index) {
  return {backend, op, indices, whole.part(0, static_cast<int>(indices.shape.back())), bad_index};
}

RowIndices::RowIndices(Backend& backend, std::string_view op, const View& indices,
                       const Dims& extents, BadIndex bad_index)
    : backend_(backend),
      row_count_(element_count(extents)),
      rows_(backend, DType::kInt64, {element_count(indices.shape.part(0, indices.rank() - 1))}) {
  const int64_t count = rows_.view().count();
  const View matrix = indices.reshaped({count, extents.size()});
  Expression e({count, 1});
  Value row = e.constant(DType::kInt64, 0);
  Value stray = row;  // The first coordinate that is out of range, if there is one.
  Value inside = e.constant(DType::kBool, 1);
  for (int axis = 0; axis < extents.size(); ++axis) {
    const Value index = cast(e.load(matrix.sliced(1, axis, 1)), DType::kInt64);
    const Value extent = e.parameter(DType::kInt64, extents[axis]);
    stray = select(inside, index, stray);
    inside = inside & (index >= 0) & (index < extent);
    row = row * extent + index;
  }
  if (bad_index != BadIndex::kIsSkipped) {
    e.check(bad_index == BadIndex::kRaises ? inside : inside | (stray < 0), stray,
            [op, extents, shape = indices.shape.part(0, indices.rank() - 1)](int64_t position,
                                                                             int64_t index) {
              const std::string place = text(op, ": indices", coordinates_of(position, shape));
              return extents.size() == 1
                         ? text(place, " = ", index, " is not in [0, ", extents[0], ")")
                         : text(place, " holds ", index, ", and does not index into shape ",
                                extents);
            });
  }
  e.store(rows_.view().expanded(1), select(inside, row, like(row, -1)));
  backend.elementwise(e);
}

void RowIndices::skip_all_if_faulted() const {
  const std::optional<View> flag = backend_.fault_flag();
  if (!flag) return;
  Expression e(rows_.view().shape);
  const Value row = e.load(rows_.view());
  e.store(rows_.view(), unless_faulted(flag, row, like(row, -1)));
  backend_.elementwise(e);
}

void RowIndices::gather(const View& table, const View& output) const {
  look_up_rows(backend_, table, rows_.view(), output);
}

void RowIndices::scatter(std::optional<Function> function, const View& updates,
                         const View& target) const {
  if (target.count() == 0) return;
  const Dims shape = {rows_.view().count(), target.count() / row_count_};
  backend_.scatter({function, target.reshaped({row_count_, shape[1]}), rows_.view(),
                    updates.rank() == 0 ? updates.broadcast_to(shape) : updates.reshaped(shape)});
}

void add_picked_rows(Backend& backend, const View& table, const View& sources,
                     const std::optional<View>& weights, const View& targets, const View& sums) {
  const int64_t width = sums.shape[1];
  if (sources.count() == 0 || sums.count() == 0) return;
  const int64_t elements = backend.is_gpu() ? 1 << 24 : 1 << 15;
  const int64_t together = std::clamp<int64_t>(elements / width, 1, sources.count());
  const Array memory(backend, sums.dtype, {together, width});
  for (int64_t first = 0; first < sources.count(); first += together) {
    const int64_t count = std::min(together, sources.count() - first);
    const View terms = memory.view().sliced(0, 0, count);
    const View picked = sources.sliced(0, first, count);
    if (backend.is_gpu()) {
      look_up_rows(backend, table, picked, terms);
    } else {
      backend.gather({table.reshaped({1, 1, table.shape[0], width}), picked.reshaped({1, count}),
                      terms.reshaped({1, 1, count, width}),
                      [](int64_t, int64_t) { return "a checked row is out of range"; }});
    }
    if (weights) {
      Expression e(terms.shape);
      const Value weight = e.load(weights->sliced(0, first, count).expanded(1));
      e.store(terms, weight * e.load(terms));
      backend.elementwise(e);
    }
    backend.scatter({Function::kAdd, sums, targets.sliced(0, first, count), terms});
  }
}

}  // namespace samebits::ops

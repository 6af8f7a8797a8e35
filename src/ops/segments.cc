#include "ops/segments.h"

#include <algorithm>
#include <set>
#include <vector>

#include "core/storage.h"
#include "core/value.h"
#include "ops/elementwise.h"
#include "ops/reductions.h"
#include "ops/row_indices.h"
#include "ops/widening.h"

namespace samebits::ops {
namespace {

std::vector<int64_t> sizes_of(std::span<const int64_t> ids, int64_t count) {
  std::vector<int64_t> sizes(count);
  for (const int64_t id : ids) {
    require(0 <= id && id < count, "Segment id ", id, " out of range [0, ", count, ")");
    ++sizes[id];
  }
  return sizes;
}

Value scaled(Value sum, Value size, Scaling scaling) {
  if (scaling == Scaling::kNone) return sum;
  const Value count = cast(size, sum.type);
  return sum / (scaling == Scaling::kCount ? count : unary<Function::kSquareRoot>(count));
}

View as_rows(const View& view) {
  return view.reshaped({view.shape[0], element_count(view.shape.part(1, view.rank()))});
}

void reduce_unsorted(Backend& backend, Function function, const RowIndices& rows, const View& data,
                     const View& output) {
  fill(backend, output, stored_bits(output.dtype, finite_identity(function, output.dtype)));
  rows.scatter(function, data, output);
}

// The segment of each row and the number of rows in each segment, in the back end's memory.
class Segments {
 public:
  // Fails unless the ids are in [0, count).
  Segments(Backend& backend, std::span<const int64_t> ids, int64_t count);

  // A segment without rows gives `empty`.
  void reduce(Function function, Scaling scaling, const View& data, Scalar empty,
              const View& output) const;
  // Sums the rows of `data` that `picks` names, as if they were the data.
  void sum_picked(Scaling scaling, const View& data, const RowIndices& picks,
                  const View& output) const;
  // Gives each row the gradient of its segment, scaled. `output` must have a compute type.
  void spread(Scaling scaling, const View& gradient, const View& output) const;

 private:
  void finish(const View& totals, Scaling scaling, Scalar empty, const View& output) const;

  Backend& backend_;
  const Array ids_;
  const Array sizes_;
};

Segments::Segments(Backend& backend, std::span<const int64_t> ids, int64_t count)
    : backend_(backend),
      ids_(backend, DType::kInt64, {std::ssize(ids)}, ids.data()),
      sizes_(backend, DType::kInt64, {count}, sizes_of(ids, count).data()) {}

void Segments::reduce(Function function, Scaling scaling, const View& data, Scalar empty,
                      const View& output) const {
  const WidenedView rows(backend_, as_rows(data));
  const DType type = rows.view().dtype;
  const Array totals(backend_, type, as_rows(output).shape);
  fill(backend_, totals.view(), identity_of(function, type));
  backend_.scatter({function, totals.view(), ids_.view(), rows.view()});
  finish(totals.view(), scaling, empty, output);
}

void Segments::sum_picked(Scaling scaling, const View& data, const RowIndices& picks,
                          const View& output) const {
  const WidenedView table(backend_, as_rows(data));
  const Array totals(backend_, table.view().dtype, as_rows(output).shape);
  fill(backend_, totals.view(), 0);
  add_picked_rows(backend_, table.view(), picks.rows(), std::nullopt, ids_.view(), totals.view());
  finish(totals.view(), scaling, 0, output);
}

void Segments::finish(const View& totals, Scaling scaling, Scalar empty, const View& output) const {
  Expression e(totals.shape);
  const Value size = e.load(sizes_.view().expanded(1));
  e.store(as_rows(output), select(size > 0, scaled(e.load(totals), size, scaling),
                                  e.parameter_scalar(totals.dtype, empty)));
  backend_.elementwise(e);
}

void Segments::spread(Scaling scaling, const View& gradient, const View& output) const {
  Expression e(as_rows(output).shape);
  const Value id = e.load(ids_.view().expanded(1));
  const Value offset = id * e.parameter(id.type, e.shape()[1]) + e.coordinate(id.type, 1);
  e.store(as_rows(output),
          scaled(e.lookup(gradient, offset), e.lookup(sizes_.view(), id), scaling));
  backend_.elementwise(e);
}

// `row_start` gives the number of the first bin of each value's row, if there are several rows.
template <class RowStart>
void count_into(Backend& backend, std::string_view op, const View& values,
                const RowStart& row_start, const std::optional<View>& weights, bool is_binary,
                const View& bins) {
  const Array targets(backend, DType::kInt64, {values.count()});
  Expression e(values.shape);
  const Value given = e.load(values);
  const Value checked = e.check(given >= 0, given, [op](int64_t, int64_t bad) {
    return text(op, ": Input arr must be non-negative, but holds ", bad);
  });
  Value bin = cast(checked, DType::kInt64);
  // The scatter itself skips a value that lies outside the only row.
  if (bins.shape[0] > 1) {
    const Value has_bin = (bin >= 0) & (bin < e.parameter(bin.type, bins.shape[1]));
    bin = select(has_bin, row_start(e) + bin, like(bin, -1));
  }
  e.store(targets.view().reshaped(values.shape), bin);
  backend.elementwise(e);

  const uint64_t bits = stored_bits(bins.dtype, scalar_of(bins.dtype, 1));
  const Array one(backend, bins.dtype, {}, &bits);
  const Dims column = {values.count(), 1};
  fill(backend, bins, 0);
  backend.scatter({is_binary ? Function::kMaximum : Function::kAdd,
                   bins.reshaped({bins.count(), 1}), targets.view(),
                   weights ? weights->reshaped(column) : one.view().broadcast_to(column)});
}

}  // namespace

Dims with_rows(Dims shape, int64_t rows) {
  require(!shape.empty(), "the data must have at least one dimension");
  shape[0] = rows;
  return shape;
}

Dims segment_row_shape(const Dims& data, const Dims& ids) {
  require(ids.size() <= data.size() && data.part(0, ids.size()) == ids, "data.shape = ", data,
          " does not start with segment_ids.shape = ", ids);
  return data.part(ids.size(), data.size());
}

void reduce_unsorted_segments(Backend& backend, std::string_view op, Function function,
                              const View& data, const View& ids, const View& output) {
  if (data.count() == 0 && output.count() == 0) return;
  const RowIndices rows(backend, op, ids.expanded(ids.rank()), {output.shape[0]},
                        BadIndex::kRaisesUnlessNegative);
  reduce_unsorted(backend, function, rows, data.rank() == 0 ? data.expanded(0) : data, output);
}

int64_t sorted_segment_count(std::span<const int64_t> ids) {
  if (ids.empty()) return 0;
  require(std::is_sorted(ids.begin(), ids.end()), "segment ids are not increasing");
  require(ids[0] >= 0 && ids.back() < INT64_MAX, "segment ids must be >= 0");
  return ids.back() + 1;
}

void reduce_segments(Backend& backend, Function function, Scaling scaling, const View& data,
                     std::span<const int64_t> ids, const View& output) {
  const int64_t count = output.shape[0];
  if (output.count() == 0 && count > 0) return;
  const Scalar empty = scalar_of(data.dtype, function == Function::kMultiply ? 1 : 0);
  Segments(backend, ids, count).reduce(function, scaling, data, empty, output);
}

void sum_picked_segments(Backend& backend, Scaling scaling, const View& data,
                         const RowIndices& picks, std::span<const int64_t> ids,
                         const View& output) {
  const int64_t count = output.shape[0];
  if (output.count() == 0 && count > 0) return;
  const Segments segments(backend, ids, count);
  // Widening a table of 16-bit rows could cost more than gathering the few that are picked.
  if (data.dtype == compute_type(data.dtype) || data.shape[0] <= std::ssize(ids)) {
    segments.sum_picked(scaling, data, picks, output);
    return;
  }
  const Array rows(backend, data.dtype, with_rows(data.shape, std::ssize(ids)));
  picks.gather(data, rows.view());
  segments.reduce(Function::kAdd, scaling, rows.view(), 0, output);
}

void sparse_segments_gradient(Backend& backend, Scaling scaling, const View& gradient,
                              std::span<const int64_t> indices, std::span<const int64_t> ids,
                              const View& output) {
  const Array rows(backend, compute_type(gradient.dtype),
                   with_rows(gradient.shape, std::ssize(indices)));
  Segments(backend, ids, gradient.shape[0]).spread(scaling, gradient, rows.view());
  Segments(backend, indices, output.shape[0])
      .reduce(Function::kAdd, Scaling::kNone, rows.view(), 0, output);
}

Dims renumber_densely(std::vector<int64_t>& indices) {
  Dims distinct;
  distinct.append(std::set<int64_t>(indices.begin(), indices.end()));
  for (int64_t& index : indices)
    index = std::lower_bound(distinct.begin(), distinct.end(), index) - distinct.begin();
  return distinct;
}

void count_bins(Backend& backend, std::string_view op, const View& values,
                const std::optional<View>& weights, bool is_binary, const View& bins) {
  const auto row_start = [&](Expression& e) { return e.index(DType::kInt64, {bins.shape[1], 0}); };
  count_into(backend, op, values, row_start, weights, is_binary, bins);
}

void count_bins_of_rows(Backend& backend, std::string_view op, const View& values, const View& rows,
                        const std::optional<View>& weights, bool is_binary, const View& bins) {
  const auto row_start = [&](Expression& e) {
    const Value row = e.load(rows);
    return row * e.parameter(DType::kInt64, bins.shape[1]);
  };
  count_into(backend, op, values, row_start, weights, is_binary, bins);
}

void sparse_matmul(Backend& backend, std::string_view op, const View& rows, const View& columns,
                   const View& values, const View& dense, const View& output) {
  const auto rows_at = [&](const View& indices, int64_t extent) {
    const WidenedView list(backend, indices);
    return RowIndices(backend, op, list.view().expanded(1), {extent}, BadIndex::kRaises);
  };
  const RowIndices sources = rows_at(columns, dense.shape[0]);
  const RowIndices targets = rows_at(rows, output.shape[0]);
  const WidenedView table(backend, dense);
  const Array sums(backend, table.view().dtype, output.shape);
  if (values.count() == 0 || dense.count() == 0) {
    fill(backend, sums.view(), 0);
  } else {
    backend.as_one_step({table.view(), sources.rows(), values, targets.rows(), sums.view()},
                        [](Backend& own, std::span<const View> views) {
                          fill(own, views[4], 0);
                          add_picked_rows(own, views[0], views[1], views[2], views[3], views[4]);
                        });
  }
  convert_storage(backend, sums.view(), output);
}

}  // namespace samebits::ops

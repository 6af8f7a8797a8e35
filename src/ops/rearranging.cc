#include "ops/rearranging.h"

#include <algorithm>
#include <list>

#include "core/value.h"
#include "ops/elementwise.h"

namespace samebits::ops {
namespace {

constexpr DType kOffset = DType::kInt64;

View carried(const View& view) { return view.as(carrier_type(size_of(view.dtype))); }

// A vector as a view that runs along one axis of `rank`.
View along(View vector, int axis, int rank) {
  for (int i = axis + 1; i < rank; ++i) vector = vector.expanded(1);
  return vector;
}

Value is_within(Value x, int64_t lowest, int64_t highest) {
  return (x >= x.expression->parameter(kOffset, lowest)) &
         (x <= x.expression->parameter(kOffset, highest));
}

Value length_of(const Band& band, Value diagonal) {
  Expression& e = *diagonal.expression;
  return minimum(e.parameter(kOffset, band.rows) + minimum(diagonal, 0),
                 e.parameter(kOffset, band.columns) - maximum(diagonal, 0));
}

// Where a diagonal starts in its packed row.
Value start_of(const Band& band, Value diagonal) {
  Expression& e = *diagonal.expression;
  const Value ends_last = select(diagonal > 0, e.parameter(kOffset, band.upper_ends_last),
                                 e.parameter(kOffset, band.lower_ends_last));
  return ends_last * (e.parameter(kOffset, band.length()) - length_of(band, diagonal));
}

}  // namespace

void pad_with_zeros(Backend& backend, const View& input, const Dims& before, const View& output) {
  if (output.shape != input.shape) fill(backend, output, 0);
  backend.copy(input, output.inside(before, input.shape));
}

void take(Backend& backend, const View& input, const Sources& sources, const View& output) {
  if (output.count() == 0) return;
  Dims strides = input.strides;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (sources[axis]) strides[axis] = 0;
  }
  Expression e(output.shape);
  Value offset = e.index(kOffset, strides);
  std::list<Array> tables;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (!sources[axis]) continue;
    std::vector<int64_t> offsets = *sources[axis];
    for (int64_t& source : offsets) source *= input.strides[axis];
    const Array& table =
        tables.emplace_back(backend, kOffset, Dims{output.shape[axis]}, offsets.data());
    offset = offset + e.load(along(table.view(), axis, input.rank()));
  }
  e.store(carried(output), e.lookup(carried(input), offset));
  backend.elementwise(e);
}

void reverse_prefixes(Backend& backend, std::string_view op, const View& input, int axis,
                      int batch_axis, const View& lengths, const View& output) {
  Expression e(input.shape);
  const int64_t extent = input.shape[axis];
  const Value given = cast(e.load(along(lengths, batch_axis, input.rank())), kOffset);
  const Value length =
      e.check(is_within(given, 0, extent), given, [op, extent](int64_t, int64_t value) {
        return text(op, ": a sequence length of ", value, " is not in [0, ", extent, "]");
      });
  const Value position = e.coordinate(kOffset, axis);
  const Value shift =
      select(position < length, length - 1 - position - position, like(position, 0));
  const Value offset =
      e.index(kOffset, input.strides) + shift * e.parameter(kOffset, input.strides[axis]);
  e.store(carried(output), e.lookup_clamped(carried(input), offset));
  backend.elementwise(e);
}

int64_t Band::length() const {
  return std::min(rows + std::min<int64_t>(highest, 0), columns - std::max<int64_t>(lowest, 0));
}

void keep_band(Backend& backend, const Band& band, const View& input, const View& output) {
  Expression e(output.shape);
  const Value x = e.load(carried(input));
  e.store(
      carried(output),
      select(is_within(e.index(kOffset, {0, -1, 1}), band.lowest, band.highest), x, like(x, 0)));
  backend.elementwise(e);
}

void pack_band(Backend& backend, const Band& band, const View& matrices, const View& others,
               const View& packed) {
  Expression e(packed.shape);
  const Value diagonal = e.index(kOffset, {0, -1, 0}, band.highest);
  const Value step = e.coordinate(kOffset, 2) - start_of(band, diagonal);
  const Value row = step - minimum(diagonal, 0);
  const Value offset = e.index(kOffset, {band.rows * band.columns, 0, 0}) +
                       row * e.parameter(kOffset, band.columns + 1) + diagonal;
  const Value is_real = (step >= 0) & (step < length_of(band, diagonal));
  e.store(carried(packed),
          select(is_real, e.lookup_clamped(carried(matrices), offset), e.load(carried(others))));
  backend.elementwise(e);
}

void unpack_band(Backend& backend, const Band& band, const View& packed, const View& others,
                 const View& matrices) {
  Expression e(matrices.shape);
  const int64_t length = band.length();
  const Value diagonal = e.index(kOffset, {0, -1, 1});
  const Value line =
      e.index(kOffset, {band.count() * length, length, -length}, band.highest * length);
  const Value step = e.coordinate(kOffset, 1) + minimum(diagonal, 0);
  const Value element = e.lookup_clamped(carried(packed), line + start_of(band, diagonal) + step);
  e.store(carried(matrices),
          select(is_within(diagonal, band.lowest, band.highest), element, e.load(carried(others))));
  backend.elementwise(e);
}

}  // namespace samebits::ops

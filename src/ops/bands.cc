#include "ops/bands.h"

#include <algorithm>

#include "ops/offsets.h"

namespace samebits::ops {
namespace {

Value length_of(const Band& band, Value diagonal) {
  Expression& e = *diagonal.expression;
  return minimum(e.parameter(kOffset, band.rows) + minimum(diagonal, 0),
                 e.parameter(kOffset, band.columns) - maximum(diagonal, 0));
}

// The position in its packed row at which a diagonal starts.
Value start_of(const Band& band, Value diagonal) {
  Expression& e = *diagonal.expression;
  const Value ends_last = select(diagonal > 0, e.parameter(kOffset, band.upper_ends_last),
                                 e.parameter(kOffset, band.lower_ends_last));
  return ends_last * (e.parameter(kOffset, band.length()) - length_of(band, diagonal));
}

}  // namespace

int64_t Band::length() const {
  return std::min(rows + std::min<int64_t>(highest, 0), columns - std::max<int64_t>(lowest, 0));
}

Band fit_to_matrices(Band band, const View& matrices) {
  band.rows = matrices.shape[1];
  band.columns = matrices.shape[2];
  for (const int64_t k : {band.lowest, band.highest}) {
    require(k == 0 || (-band.rows < k && k < band.columns), "diag_index ", k,
            " is out of bound: it must be between ", -band.rows, " and ", band.columns);
  }
  return band;
}

Band fit_to_diagonals(Band band, int64_t length, int64_t rows, int64_t columns) {
  const int64_t least_rows = length - std::min<int64_t>(band.highest, 0);
  const int64_t least_columns = length + std::max<int64_t>(band.lowest, 0);
  const bool is_square = rows == -1 && columns == -1;
  band.rows = is_square ? std::max(least_rows, least_columns) : (rows == -1 ? least_rows : rows);
  band.columns = is_square ? band.rows : (columns == -1 ? least_columns : columns);
  require(band.length() == length, "a matrix of ", band.rows, " by ", band.columns,
          " does not fit diagonals of length ", length);
  return band;
}

Dims packed_shape(Dims batch, const Band& band) {
  if (band.count() > 1) batch.push_back(band.count());
  batch.push_back(band.length());
  return batch;
}

Dims packed_batch(const Dims& packed, const Band& band) {
  const int own_axes = band.count() > 1 ? 2 : 1;
  require(packed.size() >= own_axes && (own_axes == 1 || packed[packed.size() - 2] == band.count()),
          "diagonal has shape ", packed, ", which does not hold ", band.count(), " diagonals");
  return packed.part(0, packed.size() - own_axes);
}

void keep_band(Backend& backend, const Band& band, const View& input, const View& output) {
  Expression e(output.shape);
  const Value x = e.load(as_bits(input));
  e.store(
      as_bits(output),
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
  e.store(as_bits(packed),
          select(is_real, e.lookup_clamped(as_bits(matrices), offset), e.load(as_bits(others))));
  backend.elementwise(e);
}

void unpack_band(Backend& backend, const Band& band, const View& packed, const View& others,
                 const View& matrices) {
  const int64_t length = band.length();
  if (band.count() == 1 && matrices.count() > 0) {
    if (others.base != matrices.base) backend.copy(others.broadcast_to(matrices.shape), matrices);
    const int64_t k = band.highest;
    const View diagonals{matrices.dtype,
                         matrices.base,
                         {matrices.shape[0], length},
                         {matrices.strides[0], band.columns + 1},
                         matrices.offset + (k < 0 ? -k * band.columns : k)};
    backend.copy(packed.reshaped(diagonals.shape), diagonals);
    return;
  }
  Expression e(matrices.shape);
  const Value diagonal = e.index(kOffset, {0, -1, 1});
  const Value line =
      e.index(kOffset, {band.count() * length, length, -length}, band.highest * length);
  const Value step = e.coordinate(kOffset, 1) + minimum(diagonal, 0);
  const Value element = e.lookup_clamped(as_bits(packed), line + start_of(band, diagonal) + step);
  e.store(as_bits(matrices),
          select(is_within(diagonal, band.lowest, band.highest), element, e.load(as_bits(others))));
  backend.elementwise(e);
}

}  // namespace samebits::ops

#include "ops/ordering.h"

#include <bit>
#include <limits>

#include "core/shortcuts.h"
#include "ops/reductions.h"

namespace samebits::ops {
namespace {

// The sort primitive puts keys in rising order, so the keys are inverted.
void sort_falling(Backend& backend, const View& rows, const View& order) {
  Expression falling(rows.shape);
  const Value key = sort_key(falling.load(rows)) ^ -1;
  const Array keys(backend, key.type, rows.shape);
  falling.store(keys.view(), key);
  backend.elementwise(falling);
  backend.sort({keys.view(), order});
}

// For each row, how many of its values are above its bound, or -1 if one of them is not finite. The
// bounds and the counts are columns.
void count_larger(Backend& backend, const View& rows, const View& bounds, const View& counts) {
  const int64_t length = rows.shape[1];
  const DType type = length < INT32_MAX / (length + 1) ? DType::kInt32 : DType::kInt64;
  Expression terms(rows.shape);
  const Value x = terms.load(rows);
  const Value is_finite = unary<Function::kAbsolute>(x) < std::numeric_limits<float>::infinity();
  // A value that is not finite outweighs all the others.
  terms.yield(
      select(is_finite, cast(x > terms.load(bounds), type), terms.parameter(type, -length)));
  Expression e(counts.shape);
  e.store(counts, cast(maximum(e.result(type), -1), counts.dtype));
  backend.reduce({Function::kAdd, {1}, terms, e});
}

}  // namespace

Value sort_key(Value x) {
  if (x.type == DType::kUint64) return bitcast(x, DType::kInt64) ^ INT64_MIN;
  if (!is_float(x.type)) return x;
  const DType integer = carrier_type(size_of(x.type));
  const Value size = bitcast(unary<Function::kAbsolute>(unary<Function::kCanonical>(x)), integer);
  return select(x < 0, -size, size);
}

void require_position_fits(int64_t last, DType type) {
  require(type != DType::kInt32 || last <= INT32_MAX, "a position may be as large as ", last,
          ", and the limit of int32 is ", INT32_MAX, "; ask for int64");
}

Dims top_k_shape(const Dims& input, int64_t k) {
  require(k >= 0, "Need k >= 0, got ", k);
  require(!input.empty() && input.back() >= k, "input must have at least k = ", k,
          " columns, but has shape ", input);
  Dims shape = input;
  shape.back() = k;
  return shape;
}

void top_k(Backend& backend, const View& input, const View& values, const View& indices) {
  if (values.count() == 0) return;
  require_position_fits(input.shape.back() - 1, indices.dtype);
  const View rows = input.reshaped({input.count() / input.shape.back(), input.shape.back()});
  const Dims chosen = {rows.shape[0], values.shape.back()};
  const Array order(backend, DType::kInt64, chosen);
  if (chosen[1] == 1 && !backend.is_gpu()) {
    arg_extreme(backend, Function::kMaximum, rows, 1, order.view());
  } else {
    sort_falling(backend, rows, order.view());
  }

  const DType carrier = carrier_type(size_of(input.dtype));
  Expression e(chosen);
  const Value position = e.load(order.view());
  e.store(values.as(carrier).reshaped(chosen),
          e.lookup(rows.as(carrier), e.index(DType::kInt64, {rows.shape[1], 0}) + position));
  e.store(indices.reshaped(chosen), cast(position, indices.dtype));
  backend.elementwise(e);
}

void require_target_per_row(const Dims& predictions, const Dims& targets) {
  require(predictions.size() == 2 && targets == Dims{predictions[0]},
          "predictions must be a matrix with a row for each target, but the shapes are ",
          predictions, " and ", targets);
}

void in_top_k(Backend& backend, const View& predictions, const View& targets, int64_t k,
              const View& output) {
  const int64_t classes = predictions.shape[1];
  const auto target_in = [&](Expression& e) {
    return cast(e.load(targets.expanded(1)), DType::kInt64);
  };
  const Array picked(backend, predictions.dtype, output.expanded(1).shape);
  Expression pick(picked.view().shape);
  pick.store(
      picked.view(),
      pick.lookup_clamped(predictions, pick.index(DType::kInt64, {classes, 0}) + target_in(pick)));
  backend.elementwise(pick);

  const Array counts(backend, DType::kInt64, picked.view().shape);
  if (classes < kShortestSearchedRow || classes > INT32_MAX || output.count() == 0) {
    count_larger(backend, predictions, picked.view(), counts.view());
  } else {
    by_shortcut_or(
        backend, {predictions, picked.view(), counts.view()},
        [](Shortcuts& shortcuts, auto views) {
          shortcuts.count_larger(views[0], views[1], views[2]);
        },
        [](Backend& own, auto views) { count_larger(own, views[0], views[1], views[2]); });
  }

  Expression e(picked.view().shape);
  const Value target = target_in(e);
  const Value larger = e.load(counts.view());
  const Value is_class = (target >= 0) & (target < e.parameter(target.type, classes));
  e.store(output.expanded(1), is_class & (larger >= 0) & (larger < e.parameter(larger.type, k)));
  backend.elementwise(e);
}

void search_sorted(Backend& backend, const View& sorted, const View& values, Side side,
                   const View& output) {
  require(sorted.rank() == 2 && values.rank() == 2 && sorted.shape[0] == values.shape[0],
          "both inputs must be matrices with as many rows, but have shapes ", sorted.shape, " and ",
          values.shape);
  // This is a binary search. Each pass halves the range a fixed number of times, so that one GPU
  // program serves every length.
  constexpr int kHalvings = 8;
  const int64_t count = sorted.shape[1];
  require_position_fits(count, output.dtype);
  auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(count)));
  for (bool is_first = true; is_first || step > 0; is_first = false) {
    Expression e(values.shape);
    const Value given = e.load(values);
    const DType type = is_float(given.type) ? given.type : compute_type(sorted.dtype);
    const Value value = given.type == type ? given : cast(given, type);
    const Value row = e.index(DType::kInt64, {count, 0}, -1);
    const Value end = e.parameter(DType::kInt64, count);
    Value passed = is_first ? e.constant(DType::kInt64, 0) : cast(e.load(output), DType::kInt64);
    for (int i = 0; i < kHalvings; ++i, step /= 2) {
      const Value probe = minimum(passed + e.parameter(DType::kInt64, step), end);
      Value entry = e.lookup_clamped(sorted, row + probe);
      if (entry.type != type) entry = cast(entry, type);
      passed = select(side == Side::kLeft ? entry < value : !(value < entry), probe, passed);
    }
    e.store(output, cast(passed, output.dtype));
    backend.elementwise(e);
  }
}

void bucketize(Backend& backend, std::span<const float> boundaries, const View& input,
               const View& output) {
  const Dims row = {1, input.count()};
  const Array sorted(backend, DType::kFloat32, {1, std::ssize(boundaries)}, boundaries.data());
  search_sorted(backend, sorted.view(), input.reshaped(row), Side::kRight, output.reshaped(row));
}

}  // namespace samebits::ops

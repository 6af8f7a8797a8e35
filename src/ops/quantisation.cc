#include "ops/quantisation.h"

#include <limits>

#include "core/value.h"
#include "ops/reductions.h"

namespace samebits::ops {
namespace {

Value round_ties_up(Value x) {
  const Value whole = unary<Function::kRoundDown>(x);
  return select(x - whole >= 0.5, whole + 1, whole);
}

Dims stacked(int64_t count, Dims shape) {
  shape.insert(0, count);
  return shape;
}

View layer_of(const Array& stack, int64_t index) {
  const View& view = stack.view();
  return view.sliced(0, index, 1).reshaped(view.shape.part(1, view.rank()));
}

Value is_within(Expression& e, Value x, const Range& range) {
  const Value is_above = x >= e.load(range.low);
  return is_above & (x <= e.load(range.high));
}

// `grid` is [field, channel].
void round_to_grid(Backend& backend, const View& grid, bool divides, const View& input,
                   const View& output) {
  Expression e(output.shape);
  const auto field = [&](GridField which) {
    const View row = grid.sliced(0, static_cast<int64_t>(which), 1);
    return e.load(row.permuted(grid.shape[1] == 1 ? Dims{} : Dims{1}));
  };
  const Value x = e.load(input);
  const Value start = field(GridField::kStart);
  const Value step = field(GridField::kStep);
  const Value distance = maximum(minimum(x, field(GridField::kEnd)), start) - start;
  const Value place = divides ? distance / step : distance * field(GridField::kInverseStep);
  const Value level = unary<Function::kRoundDown>(place - field(GridField::kZeroLevel) + 0.5);
  const Value is_used = field(GridField::kIsUsed) > 0;
  e.store(output, select(is_used, level * step, like(x, 0)));
  backend.elementwise(e);
}

}  // namespace

ShiftedGrid::ShiftedGrid(Backend& backend, const Range& range, Levels levels)
    : backend_(backend),
      fields_(backend, DType::kFloat32,
              stacked(static_cast<int64_t>(GridField::kCount), range.low.shape)) {
  Expression e(range.low.shape);
  const Value low = e.load(range.low);
  const Value high = e.load(range.high);
  const Value first = e.parameter(low.type, levels.lowest);
  const Value last = e.parameter(low.type, levels.highest);
  const Value step = (high - low) / (last - first);
  const Value zero = round_ties_up(minimum(maximum(first - low / step, first), last));
  e.store(field(GridField::kStart), (first - zero) * step);
  e.store(field(GridField::kEnd), (last - zero) * step);
  e.store(field(GridField::kStep), step);
  e.store(field(GridField::kInverseStep), (last - first) / (high - low));
  e.store(field(GridField::kZeroLevel), zero - first);
  e.store(field(GridField::kIsUsed), cast(!(equal(low, 0) & equal(high, 0)), low.type));
  backend.elementwise(e);
}

View ShiftedGrid::field(GridField which) const {
  return layer_of(fields_, static_cast<int64_t>(which));
}

void ShiftedGrid::round(const View& input, bool divides, const View& output) const {
  const View grid =
      fields_.view().reshaped({fields_.view().shape[0], field(GridField::kStart).count()});
  by_shortcut_or(
      backend_, {grid, input, output},
      [divides](Shortcuts& shortcuts, auto views) {
        shortcuts.round_to_grid(views[0], divides, views[1], views[2]);
      },
      [divides](Backend& own, auto views) {
        round_to_grid(own, views[0], divides, views[1], views[2]);
      });
}

void ShiftedGrid::input_gradient(const View& gradient, const View& input,
                                 const View& output) const {
  Expression e(output.shape);
  const Value is_inside =
      is_within(e, e.load(input), {field(GridField::kStart), field(GridField::kEnd)});
  const Value passes = is_inside | equal(e.load(field(GridField::kIsUsed)), 0);
  e.store(output, e.load(gradient) * cast(passes, DType::kFloat32));
  backend_.elementwise(e);
}

void ShiftedGrid::range_gradient(const View& gradient, const View& input,
                                 const Range& output) const {
  const int summed = input.rank() - field(GridField::kStart).rank();
  for (const bool is_low : {true, false}) {
    Expression terms(input.shape);
    const Value x = terms.load(input);
    const Value is_beyond =
        is_low ? x < terms.load(field(GridField::kStart)) : x > terms.load(field(GridField::kEnd));
    terms.yield(terms.load(gradient) * cast(is_beyond, x.type));
    Expression e(output.low.shape);
    const Value sum = e.result(x.type);
    e.store(is_low ? output.low : output.high,
            select(e.load(field(GridField::kIsUsed)) > 0, sum, like(sum, 0)));
    backend_.reduce({Function::kAdd, axis_range(0, summed), terms, e});
  }
}

void ScaledGrid::round(Backend& backend, std::string_view op, const View& input,
                       std::optional<Range> range, const View& output) const {
  Dims others = axis_range(0, input.rank());
  if (axis) others.erase(*axis);
  const DType type = compute_type(input.dtype);
  const Array fields(backend, type, stacked(4, collapse_axes(input.shape, others)));
  const Range ends = {layer_of(fields, 0), layer_of(fields, 1)};
  const bool clamps = range.has_value();
  if (!clamps) {
    reduce(backend, Function::kMinimum, input, others, ends.low);
    reduce(backend, Function::kMaximum, input, others, ends.high);
    range = ends;
  }

  Expression grid(ends.low.shape);
  const Value low = grid.load(range->low);
  const Value high = grid.load(range->high);
  const Value first = grid.parameter(type, levels.lowest);
  const Value last = grid.parameter(type, levels.highest);
  const auto scale_for = [&](Value level, Value end) {
    const double largest = type == DType::kFloat32 ? std::numeric_limits<float>::max()
                                                   : std::numeric_limits<double>::max();
    return select(level * end > 0, level / end, like(end, largest));
  };
  const Value low_scale = scale_for(first, low);
  const Value high_scale = scale_for(last, high);
  Value by_low = low_scale < high_scale;
  if (clamps) {
    by_low = grid.check(low <= high, by_low, [op](int64_t position, int64_t) {
      return text(op, ": Invalid range: input_min is not at most input_max, at index ", position);
    });
  }
  const Value step = select(by_low, low / first, high / last);
  grid.store(ends.low, select(by_low, low, first * step));
  grid.store(ends.high, select(by_low, last * step, high));
  grid.store(layer_of(fields, 2), select(by_low, low_scale, high_scale));
  grid.store(layer_of(fields, 3), step);
  backend.elementwise(grid);

  Expression e(output.shape);
  Value x = e.load(input);
  if (clamps) x = minimum(x, e.load(ends.high));
  if (clamps) x = maximum(x, e.load(ends.low));
  const Value place = x * e.load(layer_of(fields, 2));
  const Value level = rounds_ties_up ? round_ties_up(place) : unary<Function::kRoundEven>(place);
  e.store(output, level * e.load(layer_of(fields, 3)));
  backend.elementwise(e);
}

void pass_within_range(Backend& backend, const View& gradient, const View& input,
                       const Range& range, const View& output) {
  Expression e(output.shape);
  const Value x = e.load(input);
  const Value passes = cast(is_within(e, x, range), x.type);
  e.store(output, e.load(gradient) * passes);
  backend.elementwise(e);
}

}  // namespace samebits::ops

#include "ops/pooling.h"

#include <optional>

#include "core/shortcuts.h"
#include "core/value.h"
#include "ops/elementwise.h"

namespace samebits::ops {
namespace {

bool is_pooled(const WindowAxis& along) { return along.taps > 1 || along.stride > 1; }

// The gradients identify a tap (a position within the window) by one number, which has a digit for
// each axis. This is the base of an axis's digit, and `tap_weights` gives the digits' place values.
int64_t tap_base(const WindowAxis& along) { return round_up(along.taps, along.stride); }

Dims tap_weights(const WindowGeometry& geometry) {
  Dims bases;
  for (const WindowAxis& along : geometry) bases.push_back(tap_base(along));
  require(element_count(bases) < INT32_MAX, "a pooling window of ", bases, " is too large");
  return row_major_strides(bases);
}

// The iteration space [outputs..., taps...], which pairs each output with the inputs in its window.
// `of_input` and `of_output` view a tensor in that space.
class Windows {
 public:
  explicit Windows(const WindowGeometry& geometry) : geometry_(geometry) {
    for (const WindowAxis& along : geometry) shape_.push_back(along.output);
    for (int axis = 0; axis < geometry.size(); ++axis) {
      const WindowAxis& along = geometry[axis];
      if (!is_pooled(along)) continue;
      if (along.before > 0 || along.after() > 0) {
        padded_.push_back(
            {axis, shape_.size(), along.stride, along.dilation, along.before, along.input});
      }
      taps_.push_back(shape_.size());
      shape_.push_back(along.taps);
    }
  }

  const Dims& shape() const { return shape_; }
  Value tap(Expression& e) const {
    const Dims weights = tap_weights(geometry_);
    Dims strides(geometry_.size(), 0);
    for (int axis = 0; axis < geometry_.size(); ++axis) {
      if (is_pooled(geometry_[axis])) strides.push_back(weights[axis]);
    }
    return e.index(DType::kInt32, strides);
  }
  View of_output(const View& output) const { return output.reshaped(collapse_axes(shape_, taps_)); }
  View of_input(View input) const {
    for (int axis = 0; axis < geometry_.size(); ++axis) {
      if (!is_pooled(geometry_[axis])) continue;
      input.offset -= geometry_[axis].before * input.strides[axis];
      input = windows_along(input, axis, geometry_[axis]);
    }
    return input;
  }
  void reduce(Backend& backend, Function function, const Expression& terms,
              const Expression& output) const {
    backend.reduce({function, taps_, terms, output, padded_});
  }

 private:
  const WindowGeometry& geometry_;
  Dims shape_;
  Dims taps_;                      // The axes of `shape_` that are taps, one for each pooled axis.
  SmallVector<Window, 3> padded_;  // The pooled axes that have padding.
};

// How many elements of each window are not padding. The first axes of `e` must be the output's.
Value window_size(Expression& e, const WindowGeometry& geometry, DType type) {
  int64_t whole = 1;
  std::optional<Value> clipped;
  for (int axis = 0; axis < geometry.size(); ++axis) {
    const WindowAxis& along = geometry[axis];
    if (along.before == 0 && along.after() == 0) {
      whole *= along.taps;
      continue;
    }
    Dims strides(e.shape().size(), 0);
    strides[axis] = along.stride;
    const Value first = e.index(DType::kInt64, strides, -along.before);
    const Value size =
        minimum(first + e.parameter(first.type, along.taps), e.parameter(first.type, along.input)) -
        maximum(first, 0);
    clipped = clipped ? *clipped * size : size;
  }
  return clipped ? cast(*clipped * e.parameter(DType::kInt64, whole), type)
                 : e.parameter(type, whole);
}

Value is_peak(Expression& e, const Windows& windows, const View& input, const View& peaks) {
  const Value x = e.load(windows.of_input(input));
  return equal(x, e.load(windows.of_output(peaks))) | !equal(x, x);
}

// Writes for each window the number of the first tap that holds its maximum or a NaN.
void find_peak_taps(Backend& backend, const Windows& windows, const View& input, const View& peaks,
                    const View& taps) {
  Expression e(windows.shape());
  const Value is_found = is_peak(e, windows, input, peaks);
  e.yield(select(is_found, windows.tap(e), e.constant(DType::kInt32, INT32_MAX)));
  windows.reduce(backend, Function::kMinimum, e, Expression::writing(windows.of_output(taps)));
}

// The iteration space that pairs each input with the windows that cover it, so that a gradient is a
// sum for each input and needs no scatter. Along a pooled axis, a position in the padded input is
// written as step * stride + phase. The window at output position step - back covers it, with tap
// back * stride + phase. The space has the axes (step, phase) for each pooled axis of the input, or
// just the position for any other, and then a `back` axis for each pooled axis.
class CoveringWindows {
 public:
  explicit CoveringWindows(const WindowGeometry& geometry) : geometry_(geometry) {
    for (const WindowAxis& along : geometry) {
      positions_.push_back(shape_.size());
      shape_.push_back(divide_up(along.before + along.input, along.stride));
      if (is_pooled(along)) shape_.push_back(along.stride);
    }
    for (int axis = 0; axis < geometry.size(); ++axis) {
      const WindowAxis& along = geometry[axis];
      back_of_.push_back(shape_.size());
      if (!is_pooled(along)) continue;
      if (along.taps > along.stride || shape_[positions_[axis]] > along.output) {
        partial_.push_back(
            {static_cast<int>(positions_[axis]), shape_.size(), 1, -1, 0, along.output});
      }
      backs_.push_back(shape_.size());
      shape_.push_back(divide_up(along.taps, along.stride));
    }
  }

  const Dims& shape() const { return shape_; }

  View of_output(const View& output) const {
    View view{output.dtype, output.base, shape_, Dims(shape_.size(), 0), output.offset};
    for (int axis = 0; axis < geometry_.size(); ++axis) {
      view.strides[positions_[axis]] = output.strides[axis];
      if (is_pooled(geometry_[axis])) view.strides[back_of_[axis]] = -output.strides[axis];
    }
    return view;
  }

  // The sum over the axes of the tap along that axis times weights[axis].
  Value tap(Expression& e, const Dims& weights) const {
    Dims strides(shape_.size(), 0);
    for (int axis = 0; axis < geometry_.size(); ++axis) {
      if (!is_pooled(geometry_[axis])) continue;
      strides[positions_[axis] + 1] = weights[axis];
      strides[back_of_[axis]] = weights[axis] * geometry_[axis].stride;
    }
    return e.index(DType::kInt32, strides);
  }

  // Writes to `output`, for each input, the sum of `term` over the windows that cover the input.
  void sum(Backend& backend, Expression& e, Value term, const View& output) const {
    Dims padded;
    Dims before;
    for (const WindowAxis& along : geometry_) {
      padded.push_back(round_up(along.before + along.input, along.stride));
      before.push_back(along.before);
    }
    std::optional<Array> larger;
    if (padded != output.shape) larger.emplace(backend, output.dtype, padded);
    const View sums = (larger ? larger->view() : output).reshaped(collapse_axes(shape_, backs_));
    if (partial_.empty()) {
      // Adding 0 gives the bits that a sum of this one term would have.
      e.store(sums, term + 0);
      backend.elementwise(e);
    } else {
      e.yield(term);
      backend.reduce({Function::kAdd, backs_, e, Expression::writing(sums), partial_});
    }
    if (larger) backend.copy(larger->view().inside(before, output.shape), output);
  }

 private:
  const WindowGeometry& geometry_;
  Dims shape_;
  Dims positions_;                  // For each axis of the input, its `step` or position axis.
  Dims back_of_;                    // For each pooled axis of the input, its `back` axis.
  Dims backs_;                      // All the `back` axes.
  SmallVector<Window, 3> partial_;  // The axes along which step - back may not be an output.
};

void compose_max_pool(Backend& backend, const WindowGeometry& geometry, const View& input,
                      const View& output) {
  const Windows windows(geometry);
  windows.reduce(backend, Function::kMaximum, Expression::reading(windows.of_input(input)),
                 Expression::writing(windows.of_output(output)));
}

void compose_max_pool_gradient(Backend& backend, const WindowGeometry& geometry, const View& input,
                               const View& peaks, const View& gradient, const View& output) {
  const Array taps(backend, DType::kInt32, peaks.shape);
  find_peak_taps(backend, Windows(geometry), input, peaks, taps.view());
  const CoveringWindows covering(geometry);
  Expression e(covering.shape());
  const Value share = e.load(covering.of_output(gradient));
  const Value won =
      equal(e.load(covering.of_output(taps.view())), covering.tap(e, tap_weights(geometry)));
  covering.sum(backend, e, select(won, share, like(share, 0)), output);
}

// Returns nothing unless the shortcuts for max pooling suit these views. They work on vectors of
// channels. Windows of a size that no model has are left to the composition, which checks them.
std::optional<PooledAxes> axes_for_shortcut(const WindowGeometry& geometry,
                                            std::initializer_list<View> views) {
  constexpr int64_t kFewestChannels = 8;
  constexpr int64_t kLargestWindow = 1 << 24;
  for (const View& view : views) {
    if (view.dtype != DType::kFloat32 || !view.is_row_major() || view.count() == 0) return {};
  }
  if (geometry.size() < 3 || geometry.size() > 5 || is_pooled(geometry[0]) ||
      is_pooled(geometry.back()) || geometry.back().input < kFewestChannels)
    return {};
  PooledAxes axes;
  auto next = axes.rbegin();
  int64_t window = 1;
  for (int axis = geometry.size() - 2; axis > 0; --axis) {
    const WindowAxis& along = geometry[axis];
    if (along.dilation != 1 || tap_base(along) > kLargestWindow / window) return {};
    window *= tap_base(along);
    if (along.input > 1 || is_pooled(along))
      *next++ = {along.input, along.output, along.taps, along.stride, along.before};
  }
  return axes;
}

}  // namespace

WindowGeometry pooling_geometry(const WindowPadding& padding, const Dims& shape, const Dims& sizes,
                                const Dims& strides) {
  WindowGeometry geometry;
  for (int axis = 0; axis < shape.size(); ++axis) {
    const WindowAxis along = padding.along(shape, axis, sizes[axis], strides[axis], 1);
    require(along.output == 0 ||
                (along.input > 0 && along.before < along.taps && along.after() < along.taps),
            "padding must be smaller than the window ", sizes);
    geometry.push_back(along);
  }
  return geometry;
}

void max_pool(Backend& backend, const WindowGeometry& geometry, const View& input,
              const View& output) {
  const std::optional<PooledAxes> axes = axes_for_shortcut(geometry, {input, output});
  if (!axes) {
    compose_max_pool(backend, geometry, input, output);
    return;
  }
  by_shortcut_or(
      backend, {input, output},
      [own = *axes](Shortcuts& shortcuts, auto views) {
        shortcuts.max_pool(own, views[0], views[1]);
      },
      [geometry](Backend& own, auto views) {
        compose_max_pool(own, geometry, views[0], views[1]);
      });
}

void average_pool(Backend& backend, const WindowGeometry& geometry, const View& input,
                  const View& output) {
  const Windows windows(geometry);
  const View averages = windows.of_output(output);
  Expression e(averages.shape);
  e.store(averages, e.result(output.dtype) / window_size(e, geometry, compute_type(output.dtype)));
  windows.reduce(backend, Function::kAdd, Expression::reading(windows.of_input(input)), e);
}

void sum_windows(Backend& backend, const WindowGeometry& geometry, const View& input,
                 const View& output) {
  if (output.count() == 0) return;
  const Windows windows(geometry);
  windows.reduce(backend, Function::kAdd, Expression::reading(windows.of_input(input)),
                 Expression::writing(windows.of_output(output)));
}

void locate_peaks(Backend& backend, const WindowGeometry& geometry, const View& input,
                  const View& peaks, const Dims& strides, const View& output) {
  if (output.count() == 0) return;
  const Windows windows(geometry);
  const View places = windows.of_input({DType::kInt64, nullptr, input.shape, strides});
  Expression e(windows.shape());
  e.yield(select(is_peak(e, windows, input, peaks),
                 e.index(DType::kInt64, places.strides, places.offset),
                 e.constant(DType::kInt64, INT64_MAX)));
  windows.reduce(backend, Function::kMinimum, e, Expression::writing(windows.of_output(output)));
}

void max_pool_gradient(Backend& backend, const WindowGeometry& geometry, const View& input,
                       const View& peaks, const View& gradient, const View& output) {
  if (gradient.count() == 0) {
    fill(backend, output, 0);
    return;
  }
  const std::optional<PooledAxes> axes =
      axes_for_shortcut(geometry, {input, peaks, gradient, output});
  Dims covering;
  for (const WindowAxis& along : geometry) covering.push_back(divide_up(along.taps, along.stride));
  if (!axes || element_count(covering) > kMostCoveringWindows) {
    compose_max_pool_gradient(backend, geometry, input, peaks, gradient, output);
    return;
  }
  by_shortcut_or(
      backend, {input, peaks, gradient, output},
      [own = *axes](Shortcuts& shortcuts, auto views) {
        shortcuts.max_pool_gradient(own, views[0], views[1], views[2], views[3]);
      },
      [geometry](Backend& own, auto views) {
        compose_max_pool_gradient(own, geometry, views[0], views[1], views[2], views[3]);
      });
}

void max_pool_second_gradient(Backend& backend, const WindowGeometry& geometry, const View& input,
                              const View& peaks, const View& gradient, const View& output) {
  const Windows windows(geometry);
  const Array taps(backend, DType::kInt32, peaks.shape);
  find_peak_taps(backend, windows, input, peaks, taps.view());
  Expression e(windows.shape());
  const Value share = e.load(windows.of_input(gradient));
  e.yield(
      select(equal(e.load(windows.of_output(taps.view())), windows.tap(e)), share, like(share, 0)));
  windows.reduce(backend, Function::kAdd, e, Expression::writing(windows.of_output(output)));
}

void average_pool_gradient(Backend& backend, const WindowGeometry& geometry, const View& gradient,
                           const View& output) {
  if (gradient.count() == 0) {
    fill(backend, output, 0);
    return;
  }
  const Array shares(backend, compute_type(gradient.dtype), gradient.shape);
  Expression divide(gradient.shape);
  divide.store(shares.view(),
               divide.load(gradient) / window_size(divide, geometry, shares.view().dtype));
  backend.elementwise(divide);

  const CoveringWindows covering(geometry);
  Expression e(covering.shape());
  Value share = e.load(covering.of_output(shares.view()));
  for (int axis = 0; axis < geometry.size(); ++axis) {
    if (tap_base(geometry[axis]) == geometry[axis].taps) continue;
    Dims weights(geometry.size(), 0);
    weights[axis] = 1;
    share = select(covering.tap(e, weights) < e.parameter(DType::kInt32, geometry[axis].taps),
                   share, like(share, 0));
  }
  covering.sum(backend, e, share, output);
}

}  // namespace samebits::ops

#include "ops/pooling.h"

#include <optional>

#include "core/value.h"
#include "ops/elementwise.h"

namespace samebits::ops {
namespace {

bool slides_at_all(const Slide& slide) { return slide.taps > 1 || slide.stride > 1; }

// A tap is known by a number with one digit for each axis, in this base.
int64_t tap_base(const Slide& slide) { return round_up(slide.taps, slide.stride); }

Dims tap_weights(const Slides& slides) {
  Dims bases;
  for (const Slide& slide : slides) bases.push_back(tap_base(slide));
  require(element_count(bases) < INT32_MAX, "a pooling window of ", bases, " is too large");
  return row_major_strides(bases);
}

// Each output with the inputs in its window: [outputs..., taps...].
class Windows {
 public:
  explicit Windows(const Slides& slides) : slides_(slides) {
    for (const Slide& slide : slides) shape_.push_back(slide.output);
    for (int axis = 0; axis < slides.size(); ++axis) {
      const Slide& slide = slides[axis];
      if (!slides_at_all(slide)) continue;
      if (slide.before > 0 || slide.after() > 0) {
        padded_.push_back({axis, shape_.size(), slide.stride, 1, slide.before, slide.input});
      }
      taps_.push_back(shape_.size());
      shape_.push_back(slide.taps);
    }
  }

  const Dims& shape() const { return shape_; }
  Value tap(Expression& e) const {
    const Dims weights = tap_weights(slides_);
    Dims strides(slides_.size(), 0);
    for (int axis = 0; axis < slides_.size(); ++axis) {
      if (slides_at_all(slides_[axis])) strides.push_back(weights[axis]);
    }
    return e.index(DType::kInt32, strides);
  }
  View of_output(const View& output) const { return output.reshaped(collapse_axes(shape_, taps_)); }
  View of_input(View input) const {
    for (int axis = 0; axis < slides_.size(); ++axis) {
      if (!slides_at_all(slides_[axis])) continue;
      input.offset -= slides_[axis].before * input.strides[axis];
      input = slide_along(input, axis, slides_[axis]);
    }
    return input;
  }
  void reduce(Backend& backend, Function function, const Expression& terms,
              const Expression& output) const {
    backend.reduce({function, taps_, terms, output, padded_});
  }

 private:
  const Slides& slides_;
  Dims shape_;
  Dims taps_;
  SmallVector<Window, 3> padded_;
};

// How many real inputs each window holds. The expression's first axes are the output's.
Value window_size(Expression& e, const Slides& slides, DType type) {
  int64_t whole = 1;
  std::optional<Value> clipped;
  for (int axis = 0; axis < slides.size(); ++axis) {
    const Slide& slide = slides[axis];
    if (slide.before == 0 && slide.after() == 0) {
      whole *= slide.taps;
      continue;
    }
    Dims strides(e.shape().size(), 0);
    strides[axis] = slide.stride;
    const Value first = e.index(DType::kInt64, strides, -slide.before);
    const Value size =
        minimum(first + e.parameter(first.type, slide.taps), e.parameter(first.type, slide.input)) -
        maximum(first, 0);
    clipped = clipped ? *clipped * size : size;
  }
  return clipped ? cast(*clipped * e.parameter(DType::kInt64, whole), type)
                 : e.parameter(type, whole);
}

void find_peak_taps(Backend& backend, const Windows& windows, const View& input, const View& peaks,
                    const View& taps) {
  Expression e(windows.shape());
  const Value x = e.load(windows.of_input(input));
  const Value is_peak = equal(x, e.load(windows.of_output(peaks))) | !equal(x, x);
  e.yield(select(is_peak, windows.tap(e), e.constant(DType::kInt32, INT32_MAX)));
  windows.reduce(backend, Function::kMinimum, e, Expression::writing(windows.of_output(taps)));
}

// Each input with the windows that hold it. Along a sliding axis the padded position is
// step * stride + phase, and the window `back` steps earlier meets it at tap back * stride + phase.
// The axes are [(step, phase) or a plain position..., back...].
class Holders {
 public:
  explicit Holders(const Slides& slides) : slides_(slides) {
    for (const Slide& slide : slides) {
      positions_.push_back(shape_.size());
      shape_.push_back(divide_up(slide.before + slide.input, slide.stride));
      if (slides_at_all(slide)) shape_.push_back(slide.stride);
    }
    for (int axis = 0; axis < slides.size(); ++axis) {
      const Slide& slide = slides[axis];
      back_of_.push_back(shape_.size());
      if (!slides_at_all(slide)) continue;
      if (slide.taps > slide.stride || shape_[positions_[axis]] > slide.output) {
        partial_.push_back(
            {static_cast<int>(positions_[axis]), shape_.size(), 1, -1, 0, slide.output});
      }
      backs_.push_back(shape_.size());
      shape_.push_back(divide_up(slide.taps, slide.stride));
    }
  }

  const Dims& shape() const { return shape_; }

  View of_output(const View& output) const {
    View view{output.dtype, output.base, shape_, Dims(shape_.size(), 0), output.offset};
    for (int axis = 0; axis < slides_.size(); ++axis) {
      view.strides[positions_[axis]] = output.strides[axis];
      if (slides_at_all(slides_[axis])) view.strides[back_of_[axis]] = -output.strides[axis];
    }
    return view;
  }

  // The sum of each axis's tap times its weight.
  Value tap(Expression& e, const Dims& weights) const {
    Dims strides(shape_.size(), 0);
    for (int axis = 0; axis < slides_.size(); ++axis) {
      if (!slides_at_all(slides_[axis])) continue;
      strides[positions_[axis] + 1] = weights[axis];
      strides[back_of_[axis]] = weights[axis] * slides_[axis].stride;
    }
    return e.index(DType::kInt32, strides);
  }

  // Writes to each input the sum of `term` over its holders.
  void sum(Backend& backend, Expression& e, Value term, const View& output) const {
    Dims padded;
    Dims before;
    for (const Slide& slide : slides_) {
      padded.push_back(round_up(slide.before + slide.input, slide.stride));
      before.push_back(slide.before);
    }
    std::optional<Array> larger;
    if (padded != output.shape) larger.emplace(backend, output.dtype, padded);
    const View sums = (larger ? larger->view() : output).reshaped(collapse_axes(shape_, backs_));
    if (partial_.empty()) {
      e.store(sums, term + 0);  // As a sum of one term.
      backend.elementwise(e);
    } else {
      e.yield(term);
      backend.reduce({Function::kAdd, backs_, e, Expression::writing(sums), partial_});
    }
    if (larger) backend.copy(larger->view().inside(before, output.shape), output);
  }

 private:
  const Slides& slides_;
  Dims shape_;
  Dims positions_;
  Dims back_of_;
  Dims backs_;
  SmallVector<Window, 3> partial_;
};

}  // namespace

void max_pool(Backend& backend, const Slides& slides, const View& input, const View& output) {
  const Windows windows(slides);
  windows.reduce(backend, Function::kMaximum, Expression::reading(windows.of_input(input)),
                 Expression::writing(windows.of_output(output)));
}

void average_pool(Backend& backend, const Slides& slides, const View& input, const View& output) {
  const Windows windows(slides);
  const View averages = windows.of_output(output);
  Expression e(averages.shape);
  e.store(averages, e.result(output.dtype) / window_size(e, slides, compute_type(output.dtype)));
  windows.reduce(backend, Function::kAdd, Expression::reading(windows.of_input(input)), e);
}

void max_pool_gradient(Backend& backend, const Slides& slides, const View& input, const View& peaks,
                       const View& gradient, const View& output) {
  if (gradient.count() == 0) {
    fill(backend, output, 0);
    return;
  }
  const Array taps(backend, DType::kInt32, peaks.shape);
  find_peak_taps(backend, Windows(slides), input, peaks, taps.view());
  const Holders holders(slides);
  Expression e(holders.shape());
  const Value share = e.load(holders.of_output(gradient));
  const Value won =
      equal(e.load(holders.of_output(taps.view())), holders.tap(e, tap_weights(slides)));
  holders.sum(backend, e, select(won, share, like(share, 0)), output);
}

void max_pool_second_gradient(Backend& backend, const Slides& slides, const View& input,
                              const View& peaks, const View& gradient, const View& output) {
  const Windows windows(slides);
  const Array taps(backend, DType::kInt32, peaks.shape);
  find_peak_taps(backend, windows, input, peaks, taps.view());
  Expression e(windows.shape());
  const Value share = e.load(windows.of_input(gradient));
  e.yield(
      select(equal(e.load(windows.of_output(taps.view())), windows.tap(e)), share, like(share, 0)));
  windows.reduce(backend, Function::kAdd, e, Expression::writing(windows.of_output(output)));
}

void average_pool_gradient(Backend& backend, const Slides& slides, const View& gradient,
                           const View& output) {
  if (gradient.count() == 0) {
    fill(backend, output, 0);
    return;
  }
  const Array shares(backend, compute_type(gradient.dtype), gradient.shape);
  Expression divide(gradient.shape);
  divide.store(shares.view(),
               divide.load(gradient) / window_size(divide, slides, shares.view().dtype));
  backend.elementwise(divide);

  const Holders holders(slides);
  Expression e(holders.shape());
  Value share = e.load(holders.of_output(shares.view()));
  for (int axis = 0; axis < slides.size(); ++axis) {
    if (tap_base(slides[axis]) == slides[axis].taps) continue;
    Dims weights(slides.size(), 0);
    weights[axis] = 1;
    share = select(holders.tap(e, weights) < e.parameter(DType::kInt32, slides[axis].taps), share,
                   like(share, 0));
  }
  holders.sum(backend, e, share, output);
}

}  // namespace samebits::ops

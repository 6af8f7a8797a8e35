#include "ops/convolution.h"

#include <algorithm>
#include <numeric>

#include "ops/elementwise.h"
#include "ops/matmul.h"
#include "ops/widening.h"

namespace samebits::ops {
namespace {

// A convolution's views with the group as their first axis, so that the groups are the batch of a
// dot.
struct Grouped {
  explicit Grouped(const Convolution& convolution)
      : rank(convolution.geometry.size()),
        groups(convolution.filter.shape[rank + 1]),
        input(split(convolution.input)),
        filter(convolution.filter.moved(rank + 1, 0)),
        output(split(convolution.output)) {}

  View split(const View& image) const { return image.split(rank + 1, groups).moved(rank + 1, 0); }

  // The axis that should have stride 1, for a dot with `columns` columns. It is normally the
  // channels. But a group with few columns cannot fill a SIMD vector, so then it is the groups, and
  // neighbouring groups share a vector.
  int fastest_axis(int64_t columns) const {
    return groups > 1 && columns <= std::min<int64_t>(groups, 4) ? 0 : rank + 2;
  }
  bool is_empty() const { return input.count() == 0 || filter.count() == 0 || output.count() == 0; }

  const int rank;
  const int64_t groups;
  const View input;   // [group, batch, positions..., input channel]
  const View filter;  // [group, taps..., input channel, output channel]
  const View output;  // [group, batch, positions..., output channel]
};

// Pads the input, and views all its windows as [group, batch, positions..., taps..., channel].
class Patches {
 public:
  Patches(Backend& backend, const Grouped& views, const WindowGeometry& geometry, int fastest)
      : padded_(backend, views.input, fastest, padding(geometry, false), padding(geometry, true)),
        view_(padded_.view()) {
    for (int i = 0; i < views.rank; ++i) view_ = windows_along(view_, 2 + i, geometry[i]);
    view_ = view_.moved(views.rank + 2, view_.rank() - 1);
  }

  const View& view() const { return view_; }

 private:
  static Dims padding(const WindowGeometry& geometry, bool after) {
    Dims amounts = {0, 0};
    for (const WindowAxis& along : geometry)
      amounts.push_back(after ? along.after() : along.before);
    return amounts;
  }

  const WidenedView padded_;
  View view_;
};

// Along one axis, the input positions `phase`, `phase` + stride, ... are all read by the same taps
// of the filter. So the input's gradient at those positions is a convolution of its own, with
// stride 1, of the output's gradient with those taps in falling order.
struct Phase {
  Phase(const WindowAxis& along, int64_t phase)
      : positions(divide_up(along.input - phase, along.stride)),
        tap_step(along.stride / std::gcd(along.stride, along.dilation)),
        output_step(tap_step * along.dilation / along.stride),
        last_tap(along.taps - 1) {
    const auto reached = [&] { return phase + along.before - last_tap * along.dilation; };
    while (last_tap >= 0 && reached() % along.stride != 0) --last_tap;
    taps = last_tap < 0 ? 0 : last_tap / tap_step + 1;
    first_output = reached() / along.stride;
  }

  int64_t positions;     // How many input positions have this phase.
  int64_t tap_step;      // The distance between the phase's taps.
  int64_t output_step;   // The distance between the outputs that neighbouring taps belong to.
  int64_t last_tap;      // The highest tap that reads this phase, or -1 if none does.
  int64_t taps;          // How many taps read this phase.
  int64_t first_output;  // The output whose last tap reads position `phase`. It may be negative.
};

// Whether a twelfth or more of the terms are padding, as on the small images of deep layers.
bool has_much_padding(const WindowGeometry& geometry) {
  double real_share = 1;
  for (const WindowAxis& along : geometry) {
    int64_t real = 0;
    for (int64_t tap = 0; tap < along.taps; ++tap) {
      const int64_t start = along.before - tap * along.dilation;
      const auto outputs_before = [&](int64_t element) {
        return std::min(divide_up(std::max<int64_t>(0, start + element), along.stride),
                        along.output);
      };
      real += outputs_before(along.input) - outputs_before(0);
    }
    real_share *= static_cast<double>(real) / static_cast<double>(along.taps * along.output);
  }
  return real_share <= 11.0 / 12;
}

int64_t group_count(const ConvolutionLayer& layer, const Dims& input, const Dims& filter) {
  const int64_t depth = filter[filter.size() - 2];
  return std::max<int64_t>(1, input[layer.channel_axis] / std::max<int64_t>(1, depth));
}

WindowGeometry spatial_geometry(const ConvolutionLayer& layer, const Dims& input,
                                const Dims& filter) {
  WindowGeometry geometry;
  for (int axis = 1; axis < input.size(); ++axis) {
    if (axis == layer.channel_axis) continue;
    geometry.push_back(layer.padding.along(input, axis, filter[geometry.size()],
                                           layer.strides[axis], layer.dilations[axis]));
  }
  return geometry;
}

}  // namespace

void convolve(Backend& backend, const Convolution& convolution) {
  const Grouped views(convolution);
  if (views.is_empty()) {
    fill(backend, convolution.output, 0);
    return;
  }
  const int fastest = views.fastest_axis(views.filter.shape.back());
  const Patches patches(backend, views, convolution.geometry, fastest);
  const WidenedView filter(backend, views.filter, fastest);
  contract(backend, patches.view(), filter.view(), views.output,
           {views.rank + 1, views.rank + 1, 1}, has_much_padding(convolution.geometry));
}

void convolve(Backend& backend, const Convolution& convolution, const Panels& panels) {
  const Grouped views(convolution);
  if (views.is_empty()) {
    fill(backend, convolution.output, 0);
    return;
  }
  const Patches patches(backend, views, convolution.geometry, views.rank + 2);
  panels.multiply(backend, patches.view().permuted(axis_range(1, patches.view().rank())),
                  convolution.output, has_much_padding(convolution.geometry));
}

void convolution_filter_gradient(Backend& backend, const Convolution& convolution) {
  const Grouped views(convolution);
  if (views.is_empty()) {
    fill(backend, convolution.filter, 0);
    return;
  }
  const int rank = views.rank;
  const int fastest = views.fastest_axis(views.filter.shape.back());
  const Patches patches(backend, views, convolution.geometry, fastest);
  const WidenedView gradient(backend, views.output, fastest);
  Dims order = {0};
  order.append(axis_range(rank + 2, 2 * rank + 3));
  order.append(axis_range(1, rank + 2));
  contract(backend, patches.view().permuted(order), gradient.view(), views.filter,
           {rank + 1, rank + 1, 1}, has_much_padding(convolution.geometry));
}

void convolution_input_gradient(Backend& backend, const Convolution& convolution) {
  const Grouped views(convolution);
  if (views.is_empty()) {
    fill(backend, convolution.input, 0);
    return;
  }
  const int rank = views.rank;
  Dims before = {0, 0};
  Dims after = {0, 0};
  Dims phases;
  for (const WindowAxis& along : convolution.geometry) {
    before.push_back(
        std::max<int64_t>(0, ((along.taps - 1) * along.dilation - along.before) / along.stride));
    after.push_back(
        std::max<int64_t>(0, (along.input - 1 + along.before) / along.stride + 1 - along.output));
    phases.push_back(std::min(along.stride, along.input));
  }
  const int fastest = views.fastest_axis(views.input.shape.back());
  const WidenedView gradient(backend, views.output, fastest, before, after);
  const WidenedView filter(backend, views.filter, fastest);

  for (int64_t index = 0; index < element_count(phases); ++index) {
    const Dims first = coordinates_of(index, phases);
    View left = gradient.view();
    View right = filter.view().transposed();
    View result = views.input;
    for (int i = 0; i < rank; ++i) {
      const WindowAxis& along = convolution.geometry[i];
      const Phase phase(along, first[i]);
      left = left.sliced(2 + i, before[2 + i] + phase.first_output, phase.positions);
      left = windows_along(left, 2 + i, {phase.positions, phase.taps, 1, phase.output_step});
      right = right.sliced(1 + i, phase.last_tap, phase.taps, -phase.tap_step);
      result = result.sliced(2 + i, first[i], phase.positions, along.stride);
    }
    contract(backend, left.moved(rank + 2, left.rank() - 1), right, result, {rank + 1, rank + 1, 1},
             has_much_padding(convolution.geometry));
  }
}

Dims ConvolutionLayer::output_shape(const Dims& input, const Dims& filter) const {
  const int rank = strides.size();
  require(input.size() == rank && filter.size() == rank, "input ", input, " and filter ", filter,
          " must each have rank ", rank);
  const int64_t channels = input[channel_axis];
  const int64_t depth = filter[rank - 2];
  require(is_depthwise ? channels == depth : depth > 0 && channels % depth == 0,
          "input depth must be evenly divisible by filter depth: ", channels, " vs ", depth);
  const int64_t groups = group_count(*this, input, filter);
  require(is_depthwise || filter.back() % groups == 0,
          "output depth must be evenly divisible by number of groups: ", filter.back(), " vs ",
          groups);
  Dims shape = output_shape_of(spatial_geometry(*this, input, filter));
  shape.insert(0, input[0]);
  shape.insert(channel_axis, is_depthwise ? element_count({depth, filter.back()}) : filter.back());
  return shape;
}

void ConvolutionLayer::require_gradient_shape(const Dims& input, const Dims& filter,
                                              const Dims& gradient) const {
  const Dims expected = output_shape(input, filter);
  require(gradient == expected, "out_backprop has shape ", gradient, ", but input ", input,
          " and filter ", filter, " give ", expected);
}

Convolution ConvolutionLayer::views(const View& input, const View& filter,
                                    const View& output) const {
  const int last = input.rank() - 1;
  return {spatial_geometry(*this, input.shape, filter.shape), input.moved(channel_axis, last),
          is_depthwise ? filter.expanded(last - 1)
                       : filter.split(last, group_count(*this, input.shape, filter.shape)),
          output.moved(channel_axis, last)};
}

}  // namespace samebits::ops

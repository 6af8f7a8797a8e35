// Convolutions of floats, and their transposes.

#include "frontends/onnxruntime/ops/matrices.h"
#include "frontends/onnxruntime/ops/table.h"
#include "frontends/onnxruntime/ops/windows.h"
#include "ops/elementwise.h"
#include "ops/joining.h"
#include "ops/layers/activations.h"

namespace samebits::onnx {
namespace {

// Adds the bias of input 2 to channels-last sums, and rounds them to storage.
void give_with_bias(Op& op, const View& sums) {
  const std::optional<View> bias = op.optional(2, {sums.shape.back()}, "the bias");
  op.store(op.image_output(sums.shape), [&](Expression& e) {
    const Value sum = e.load(sums);
    return bias ? sum + e.load(*bias) : sum;
  });
}

void convolve(Op& op) {
  ops::Convolution convolution = read_convolution(op, 1);
  convolution.output = op.array(compute_type(op.output_type()), convolution.output.shape);
  if (op.node.panel_columns > 0) {
    ops::convolve(op.backend(), convolution, panels_of(op));
  } else {
    ops::convolve(op.backend(), convolution);
  }
  give_with_bias(op, convolution.output);
}

// A transposed convolution is the input gradient of a convolution, whose geometry this gives.
ops::WindowAxis transposed_window(const Op& op, const WindowAttributes& window, int axis,
                                  int64_t input, int64_t taps) {
  const int axes = window.strides.size();
  const Dims added = op.node.get("output_padding", Dims(axes, 0));
  const Dims wanted = op.node.get("output_shape", Dims());
  require(added.size() == axes && (wanted.empty() || wanted.size() >= axes), "output_padding ",
          added, " or output_shape ", wanted, " does not suit ", axes, " spatial axes");
  ops::WindowAxis result =
      ops::WindowAxis::same(input, taps, window.strides[axis], window.dilations[axis]);
  const auto is_modest = [](int64_t n) { return 0 <= n && n <= INT32_MAX; };
  require(is_modest(added[axis]) && is_modest(window.before[axis]) && is_modest(window.after[axis]),
          "pads and output_padding must not be negative or huge");
  const int64_t whole =
      result.stride * (input - 1) + (taps - 1) * result.dilation + 1 + added[axis];
  result.output = input;
  result.before = window.before[axis];
  result.input = whole - window.before[axis] - window.after[axis];
  if (!wanted.empty() || window.auto_pad >= AutoPad::kSameUpper) {
    result.input = wanted.empty() ? std::min(whole, input * result.stride)
                                  : wanted[wanted.size() - axes + axis];
    const int64_t padding = std::max<int64_t>(0, whole - std::max<int64_t>(0, result.input));
    result.before = window.auto_pad == AutoPad::kSameUpper ? padding / 2 : padding - padding / 2;
  }
  require(result.input >= 0, "the output would have an extent of ", result.input);
  return result;
}

void convolve_transposed(Op& op) {
  const View input = op.image(0);
  const int rank = input.rank();
  View filter = op.ranked(1, rank, "the filter");
  if (!op.node.has_channels_last) filter = filter.moved(1, rank - 1).moved(0, rank - 1);
  const int64_t groups = op.node.get("group", 1);
  require(groups > 0 && groups <= INT32_MAX && filter.shape.back() == input.shape.back() &&
              filter.shape.back() % groups == 0,
          "an input with ", input.shape.back(), " channels does not suit ", groups,
          " groups of a filter with ", filter.shape.back(), " input channels");
  const WindowAttributes window(op.node, rank - 2);
  ops::WindowGeometry geometry;
  Dims shape = {input.shape[0]};
  for (int axis = 0; axis < rank - 2; ++axis) {
    geometry.push_back(
        transposed_window(op, window, axis, input.shape[1 + axis], filter.shape[axis]));
    shape.push_back(geometry.back().input);
  }
  shape.push_back(filter.shape[rank - 2] * groups);
  const View sums = op.array(compute_type(input.dtype), shape);
  ops::convolution_input_gradient(op.backend(),
                                  {geometry, sums, filter.split(rank - 1, groups), input});
  give_with_bias(op, sums);
}

// A depthwise convolution over time, of the last few inputs of the earlier call and then these.
void convolve_causally(Op& op) {
  const View input = op.ranked(0, 3, "the input");
  const int64_t channels = input.shape[1];
  const View filter = op.shaped(1, {channels, 1, -1}, "the weight");
  const int64_t taps = filter.shape[2];
  require(taps > 0, "the weight has no taps");
  const Dims state = {input.shape[0], channels, taps - 1};
  const std::array parts = {
      op.has(3) ? op.shaped(3, state, "past_state") : op.zeros(input.dtype, state), input};
  const View joined = op.array(input.dtype, ops::concatenated_shape(parts, 2));
  ops::concatenate(op.backend(), parts, 2, joined);
  op.give(joined.from(2, input.shape[2]), 1);

  const View sums = op.array(compute_type(input.dtype), input.moved(1, 2).shape);
  const ops::WindowAxis window{joined.shape[2], taps, 1, 1, 0, input.shape[2]};
  ops::convolve(op.backend(),
                {{window}, joined.moved(1, 2), filter.permuted({2, 1, 0}).expanded(3), sums});
  const std::optional<View> bias = op.optional(2, {channels}, "the bias");
  op.store(op.image_output(sums.shape), [&](Expression& e) {
    Value x = e.load(sums);
    if (bias) x = x + e.load(*bias);
    return op.node.choice("activation", {"none", "silu", "swish"}) > 0 ? x * ops::logistic(x) : x;
  });
}

// Adds each block into its place in an image, tap by tap.
void columns_to_image(Op& op) {
  const View columns = op.ranked(0, 3, "the input");
  const Dims image = op.integers(1);
  const Dims block = op.integers(2);
  require(image.size() == block.size(), "image_shape ", image, " and block_shape ", block,
          " differ in length");
  const WindowAttributes window(op.node, image.size());
  ops::WindowGeometry geometry;
  Dims padded = {columns.shape[0], 0};
  Dims first = {0, 0};
  for (int axis = 0; axis < image.size(); ++axis) {
    require(0 <= image[axis] && image[axis] <= INT32_MAX, "image_shape cannot be ", image);
    geometry.push_back(window.along(axis, image[axis], block[axis]));
    padded.push_back(window.before[axis] + image[axis] + window.after[axis]);
    first.push_back(window.before[axis]);
  }
  const int64_t taps = element_count(block);
  Dims places = ops::output_shape_of(geometry);
  require(columns.shape[1] % taps == 0 && columns.shape[2] == element_count(places),
          "an input of shape ", columns.shape, " does not hold blocks of ", block, " at ", places,
          " places");
  padded[1] = columns.shape[1] / taps;
  const View sums = op.zeros(compute_type(columns.dtype), padded);
  places.insert(0, taps);
  places.insert(0, padded[1]);
  places.insert(0, padded[0]);
  const View by_tap = columns.reshaped(places).moved(2, 0);
  for (int64_t tap = 0; tap < taps && columns.count() > 0; ++tap) {
    const Dims offsets = coordinates_of(tap, block);
    View target = sums;
    for (int axis = 0; axis < image.size(); ++axis) {
      const ops::WindowAxis& along = geometry[axis];
      target = target.sliced(2 + axis, offsets[axis] * along.dilation, along.output, along.stride);
    }
    op.store(target.expanded(0), [&](Expression& e) {
      const Value so_far = e.load(target);
      return so_far + e.load(by_tap.sliced(0, tap, 1));
    });
  }
  Dims shape = padded.part(0, 2);
  shape.append(image);
  op.give(sums.inside(first, shape));
}

}  // namespace

Rows convolution_rows() {
  return {
      {"CausalConvWithState", convolve_causally},
      {"Col2Im", columns_to_image, {1, 2}, Images::kNone, inference::Node::Kind::kAlone},
      {"Conv", convolve, {kLeastWeight}, Images::kConvolves},
      {"ConvTranspose", convolve_transposed, {}, Images::kConvolves},
  };
}

}  // namespace samebits::onnx

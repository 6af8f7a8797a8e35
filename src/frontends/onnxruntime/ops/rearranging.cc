// Ops that move elements to places that do not depend on the data.

#include "ops/rearranging.h"

#include <algorithm>

#include "frontends/onnxruntime/ops/table.h"
#include "ops/elementwise.h"
#include "ops/joining.h"
#include "ops/padding.h"
#include "ops/slicing.h"

namespace samebits::onnx {
namespace {

// The axes in their given order, or the first `count` if none is given.
Dims listed_axes(const Dims& given, int count, int rank) {
  Dims axes;
  for (const int64_t each : given.empty() ? axis_range(0, count) : given) {
    const int axis = resolve_axis(each, rank);
    require(!axes.contains(axis), "axis ", axis, " is named twice");
    axes.push_back(axis);
  }
  require(axes.size() == count, "there are ", axes.size(), " axes for ", count, " values");
  return axes;
}

void transpose(Op& op) {
  Dims reversed = axis_range(0, op[0].rank());
  std::ranges::reverse(reversed);
  op.give(ops::transposed(op[0], op.node.get("perm", reversed)));
}

void concat(Op& op) {
  const std::vector<View> parts = op.inputs();
  const int rank = parts[0].rank();
  int axis = op.axis(0, rank);
  if (op.node.has_channels_last && axis > 0) axis = axis == 1 ? rank - 1 : axis - 1;
  ops::concatenate(op.backend(), parts, axis, op.output(ops::concatenated_shape(parts, axis)));
}

void split(Op& op) {
  const View whole = op[0];
  const int axis = op.axis(0, whole.rank());
  const int count = static_cast<int>(op.node.outputs.size());
  const int64_t extent = whole.shape[axis];
  Dims sizes = op.integers(1, "split");
  if (sizes.empty() && op.node.has("num_outputs")) {
    sizes = Dims(count, divide_up(extent, count));
    sizes.back() = extent - sizes[0] * (count - 1);
  }
  require(!sizes.contains(-1), "the sizes ", sizes, " must not be negative");
  sizes = sizes.empty() ? ops::equal_split_sizes(whole.shape, axis, count)
                        : ops::split_sizes(sizes, extent, count);
  int64_t first = 0;
  for (int i = 0; i < count; first += sizes[i++]) op.give(whole.sliced(axis, first, sizes[i]), i);
}

void slice(Op& op) {
  View view = op[0];
  const Dims starts = op.integers(1, "starts");
  const Dims ends = op.integers(2, "ends");
  const Dims axes = listed_axes(op.integers(3, "axes"), starts.size(), view.rank());
  const Dims steps = op.has(4) ? op.integers(4) : Dims(starts.size(), 1);
  require(ends.size() == starts.size() && steps.size() == starts.size() && !steps.contains(0),
          "starts ", starts, ", ends ", ends, " and steps ", steps,
          " must be equally long, and no step 0");
  for (int i = 0; i < starts.size(); ++i) {
    const int64_t extent = view.shape[axes[i]];
    const int64_t step = std::clamp(steps[i], -extent - 1, extent + 1);
    const auto place = [&](int64_t given, int64_t lowest) {
      return std::min(std::max(given < 0 ? given + extent : given, lowest),
                      step > 0 ? extent : extent - 1);
    };
    const int64_t first = place(starts[i], 0);
    const int64_t distance = step > 0 ? place(ends[i], 0) - first : first - place(ends[i], -1);
    view = view.sliced(static_cast<int>(axes[i]), first,
                       divide_up(std::max<int64_t>(0, distance), std::abs(step)), step);
  }
  op.give(view);
}

void expand(Op& op) {
  const Dims wanted = op.integers(1);
  require(std::ranges::all_of(wanted, [](int64_t n) { return n >= 0; }), "cannot expand to ",
          wanted);
  const Dims shape = broadcast_shapes(op[0].shape, wanted);
  if (element_count(shape) == op[0].count()) {
    op.alias(shape);
  } else {
    op.give(op[0].broadcast_to(shape));
  }
}

void tile(Op& op) {
  const ops::Tiled result = ops::tiled(op[0], op.integers(1));
  op.give_as(result.view, result.shape);
}

enum class PadMode : uint8_t { kConstant, kReflect, kEdge, kWrap };

// Which of `extent` elements is repeated at a position outside them.
int64_t padding_source(PadMode mode, int64_t position, int64_t extent) {
  if (mode == PadMode::kEdge || extent == 1) return std::clamp<int64_t>(position, 0, extent - 1);
  const int64_t period = mode == PadMode::kWrap ? extent : 2 * extent - 2;
  const int64_t phase = (position % period + period) % period;
  return phase < extent ? phase : period - phase;
}

// `paddings` is as in ops/padding.h, but a negative one crops.
void pad_or_crop(Op& op, Dims paddings, PadMode mode, const std::optional<View>& value) {
  View kept = op[0];
  for (int axis = 0; axis < kept.rank(); ++axis) {
    for (const int side : {0, 1}) {
      int64_t& padding = paddings[2 * axis + side];
      require(padding >= INT32_MIN && padding <= INT32_MAX, "cannot pad by ", padding);
      if (padding >= 0) continue;
      const int64_t cropped = std::min(-padding, kept.shape[axis]);
      kept = kept.sliced(axis, side == 0 ? cropped : 0, kept.shape[axis] - cropped);
      // What is cropped beyond the input comes off the padding at its other end.
      paddings[2 * axis + 1 - side] += std::exchange(padding, 0) + cropped;
    }
  }
  const View output = op.output(ops::padded_shape(kept.shape, paddings));
  if (mode == PadMode::kConstant) {
    ops::pad(op.backend(), kept, paddings, value, output);
    return;
  }
  if (output.count() == 0) return;
  require(kept.count() > 0, "an empty input has nothing to repeat");
  ops::Sources sources(kept.rank());
  for (int axis = 0; axis < kept.rank(); ++axis) {
    if (output.shape[axis] == kept.shape[axis]) continue;
    std::vector<int64_t>& positions = sources[axis].emplace();
    for (int64_t i = 0; i < output.shape[axis]; ++i)
      positions.push_back(padding_source(mode, i - paddings[2 * axis], kept.shape[axis]));
  }
  ops::take(op.backend(), op.row_major(kept), sources, output);
}

void pad(Op& op) {
  const int rank = op[0].rank();
  const Dims pads = op.integers(1, "pads");
  const Dims given = op.integers(3, "axes");
  const Dims axes = listed_axes(given, given.empty() ? rank : given.size(), rank);
  require(pads.size() == 2 * axes.size(), "pads must have ", 2 * axes.size(), " values, but is ",
          pads);
  Dims paddings(2 * rank, 0);
  for (int i = 0; i < pads.size(); ++i)
    paddings[2 * axes[i % axes.size()] + i / axes.size()] = pads[i];
  std::optional<View> value;
  if (op.has(2) && op[2].count() > 0) value = op.scalar(2, "constant_value");
  if (op.node.has("value")) {
    value = op.array(op[0].dtype, {});
    op.store(*value,
             [&](Expression& e) { return e.parameter(value->dtype, op.node.get("value", 0.0F)); });
  }
  pad_or_crop(op, paddings,
              PadMode(op.node.choice("mode", {"constant", "reflect", "edge", "wrap"})), value);
}

void centre_crop_or_pad(Op& op) {
  const Dims from = op[0].shape;
  const Dims wanted = op.integers(1);
  const Dims axes = listed_axes(op.node.get("axes", Dims()), wanted.size(), from.size());
  Dims paddings(2 * from.size(), 0);
  for (int i = 0; i < axes.size(); ++i) {
    require(wanted[i] >= 0, "the shape ", wanted, " has a negative extent");
    const int64_t added = wanted[i] - from[axes[i]];
    paddings[2 * axes[i]] = added / 2;
    paddings[2 * axes[i] + 1] = added - added / 2;
  }
  pad_or_crop(op, paddings, PadMode::kConstant, {});
}

int64_t block_size(const Op& op) {
  const int64_t size = op.node.get("blocksize", 0);
  require(0 < size && size <= INT32_MAX, "blocksize cannot be ", size);
  return size;
}

bool has_channel_first_blocks(const Op& op) { return op.node.choice("mode", {"DCR", "CRD"}) == 1; }

void depth_to_space(Op& op) {
  const View deep = op.ranked(0, 4, "the input");
  const Dims& s = deep.shape;
  const int64_t b = block_size(op);
  require(s[1] % (b * b) == 0, "blocks of ", b, " by ", b, " do not divide ", s[1], " channels");
  const int64_t c = s[1] / (b * b);
  op.give_as(has_channel_first_blocks(op)
                 ? deep.reshaped({s[0], c, b, b, s[2], s[3]}).permuted({0, 1, 4, 2, 5, 3})
                 : deep.reshaped({s[0], b, b, c, s[2], s[3]}).permuted({0, 3, 4, 1, 5, 2}),
             {s[0], c, s[2] * b, s[3] * b});
}

void space_to_depth(Op& op) {
  const View wide = op.ranked(0, 4, "the input");
  const Dims& s = wide.shape;
  const int64_t b = block_size(op);
  require(s[2] % b == 0 && s[3] % b == 0, "blocks of ", b, " do not divide shape ", s);
  op.give_as(
      wide.reshaped({s[0], s[1], s[2] / b, b, s[3] / b, b})
          .permuted(has_channel_first_blocks(op) ? Dims{0, 1, 3, 5, 2, 4} : Dims{0, 3, 5, 1, 2, 4}),
      {s[0], s[1] * b * b, s[2] / b, s[3] / b});
}

void triangle(Op& op) {
  const View matrices = op[0];
  require(matrices.rank() >= 2, "the input must have rank 2 or more, but has shape ",
          matrices.shape);
  op.store(op.output(matrices.shape), [&](Expression& e) {
    Dims strides(matrices.rank() - 2, 0);
    strides.append(Dims{-1, 1});
    const Value diagonal = e.index(DType::kInt64, strides);
    const Value k = op.has(1) ? e.load(op.scalar(1, "k")) : like(diagonal, 0);
    const Value x = e.load(matrices);
    return select(op.node.get("upper", 1) != 0 ? diagonal >= k : diagonal <= k, x, like(x, 0));
  });
}

void reverse_sequence(Op& op) {
  ops::reverse_prefixes(op.backend(), op.label(), op[0], op.node.get("time_axis", 0),
                        op.node.get("batch_axis", 1), op[1], op.output(op[0].shape));
}

}  // namespace

Rows rearranging_rows() {
  return {
      {"CenterCropPad", centre_crop_or_pad, {1}},
      {"Concat", concat, {}, Images::kJoins},
      {"DepthToSpace", depth_to_space},
      {"Expand", expand, {1}},
      {"Pad", pad, {1, 3}},
      {"ReverseSequence", reverse_sequence},
      {"Slice", slice, {1, 2, 3, 4}},
      {"SpaceToDepth", space_to_depth},
      {"Split", split, {1}},
      {"Tile", tile, {1}},
      {"Transpose", transpose},
      {"Trilu", triangle},
      {"com.microsoft.Trilu", triangle},
  };
}

}  // namespace samebits::onnx

// Resizing, and sampling at given positions.

#include "ops/resizing.h"

#include <algorithm>
#include <cmath>

#include "frontends/onnxruntime/ops/table.h"
#include "ops/layers/grid_sampling.h"
#include "ops/layers/scaling.h"
#include "ops/rearranging.h"
#include "ops/reductions.h"

namespace samebits::onnx {
namespace {

using ops::AxisScaling;
using Placement = AxisScaling::Placement;

int64_t extent_of(double size) {
  require(0 <= size && size <= INT32_MAX, "the output would have an extent of ", size);
  return static_cast<int64_t>(size);
}

void apply_sizes(const Op& op, const std::vector<double>& sizes,
                 const std::vector<AxisScaling*>& axes) {
  const int policy =
      op.node.choice("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  std::vector<double> scales;
  scales.reserve(axes.size());
  for (size_t i = 0; i < axes.size(); ++i)
    scales.push_back(sizes[i] / static_cast<double>(std::max<int64_t>(1, axes[i]->input)));
  for (size_t i = 0; i < axes.size(); ++i) {
    AxisScaling& axis = *axes[i];
    axis.scale = policy == 0   ? scales[i]
                 : policy == 1 ? std::ranges::min(scales)
                               : std::ranges::max(scales);
    axis.output =
        extent_of(policy == 0 ? sizes[i] : axis.scale * static_cast<double>(axis.input) + 0.5);
  }
}

// An entry for each axis of the input, in the order of its memory.
std::vector<AxisScaling> read_scalings(const Op& op) {
  const bool is_early = op.node.version < 11;
  const Placement placement =
      is_early ? Placement::kAsymmetric
               : Placement(op.node.choice(
                     "coordinate_transformation_mode",
                     {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                      "asymmetric", "tf_crop_and_resize", "tf_half_pixel_for_nn"}));
  const int rank = op[0].rank();
  std::vector<AxisScaling> all;
  for (const int64_t extent : op[0].shape)
    all.push_back({extent, extent, 1, Placement::kAsymmetric});
  const Dims listed = op.node.get("axes", axis_range(0, rank));
  ops::reduced_axes(listed, rank);
  std::vector<AxisScaling*> axes;
  for (const int64_t given : listed) {
    const int axis = resolve_axis(given, rank);
    axes.push_back(&all[!op.node.has_channels_last || axis == 0 ? axis
                        : axis == 1                             ? rank - 1
                                                                : axis - 1]);
    axes.back()->placement = placement;
  }
  const auto read = [&](int index) {
    return op.has(index) ? op.numbers(index) : std::vector<double>();
  };
  std::vector<double> scales = read(is_early ? 1 : 2);
  for (const float scale : op.node.list<float>("scales")) scales.push_back(scale);
  const std::vector<double> sizes = read(3);
  require(scales.empty() != sizes.empty() && scales.size() + sizes.size() == axes.size(),
          "either scales or sizes must have ", axes.size(), " elements, and the other none");
  if (!sizes.empty()) apply_sizes(op, sizes, axes);
  for (size_t i = 0; i < scales.size(); ++i) {
    require(scales[i] > 0, "a scale must be positive, but one is ", scales[i]);
    axes[i]->scale = scales[i];
    axes[i]->output = extent_of(static_cast<float>(scales[i]) * static_cast<float>(axes[i]->input));
  }
  if (placement == Placement::kCrop) {
    const std::vector<double> region = read(1);
    require(region.size() == 2 * axes.size() &&
                std::ranges::all_of(region, [](double x) { return std::isfinite(x); }),
            "roi must have ", 2 * axes.size(), " finite elements");
    for (size_t i = 0; i < axes.size(); ++i) {
      axes[i]->crop_start = region[i];
      axes[i]->crop_end = region[axes.size() + i];
    }
  }
  return all;
}

void resize_to_nearest(Op& op, const std::vector<AxisScaling>& axes, const View& output) {
  auto rounding = AxisScaling::Rounding(
      op.node.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
  ops::Sources sources;
  for (const AxisScaling& axis : axes) {
    if (op.node.version < 11)
      rounding = axis.scale < 1 ? AxisScaling::Rounding::kUp : AxisScaling::Rounding::kDown;
    sources.push_back(axis.is_identity() ? std::nullopt : std::optional(axis.nearest(rounding)));
  }
  ops::take(op.backend(), op[0], sources, output);
}

// The same resize in TensorFlow's terms, if it has one.
std::optional<ops::Resize> as_in_tensorflow(const AxisScaling& axis) {
  const bool is_centred = axis.placement == Placement::kHalfPixel ||
                          (axis.placement == Placement::kHalfPixelOrStart && axis.output > 1);
  const bool aligns = axis.placement == Placement::kAlignCorners;
  const bool fills = static_cast<float>(axis.scale) ==
                     static_cast<float>(axis.output) / static_cast<float>(axis.input);
  if (!aligns && !(fills && (is_centred || axis.placement == Placement::kAsymmetric))) return {};
  return ops::Resize{axis.input, axis.output, aligns, is_centred};
}

void interpolate(Op& op, const std::vector<AxisScaling>& axes, bool is_cubic, const View& output) {
  const AxisScaling::Kernel kernel{is_cubic, op.node.get("cubic_coeff_a", -0.75F),
                                   op.node.get("antialias", 0) != 0,
                                   op.node.get("exclude_outside", 0) != 0};
  const View input = op[0];
  int first = 0;
  int end = input.rank();
  while (first < end && axes[first].is_identity()) ++first;
  while (first < end && axes[end - 1].is_identity()) --end;
  const View sums =
      op.array(input.dtype == DType::kFloat64 ? input.dtype : DType::kFloat32, output.shape);
  const bool is_bilinear =
      !is_cubic && !kernel.antialiases && end - first == 2 && sums.dtype == DType::kFloat32;
  const auto down = is_bilinear ? as_in_tensorflow(axes[first]) : std::nullopt;
  const auto across = is_bilinear ? as_in_tensorflow(axes[first + 1]) : std::nullopt;
  if (down && across) {
    const auto as_images = [&](const View& view) {
      return view.reshaped({element_count(view.shape.part(0, first)), view.shape[first],
                            view.shape[first + 1],
                            element_count(view.shape.part(end, view.rank()))});
    };
    ops::resize_bilinear(op.backend(), as_images(input), *down, *across, as_images(sums));
  } else {
    // The channels come first in the order of the sums, whichever layout the images have.
    const int last = input.rank() - 1;
    const bool turns = op.node.has_channels_last && end == input.rank();
    std::vector<ops::Resampling> maps;
    if (turns) first = 0;
    for (int axis = first; axis < end; ++axis)
      maps.push_back(axes[!turns || axis == 0 ? axis
                          : axis == 1         ? last
                                              : axis - 1]
                         .weights(kernel));
    ops::resample(op.backend(),
                  op.row_major(op.converted(turns ? input.moved(last, 1) : input, sums.dtype)),
                  first, maps, turns ? sums.moved(last, 1) : sums);
  }
  op.store(output, [&](Expression& e) {
    return is_float(output.dtype) ? e.load(sums)
                                  : cast(unary<Function::kRoundEven>(e.load(sums)), output.dtype);
  });
}

// Gives the extrapolation value where a crop lies outside the input.
void give_cropped(Op& op, const std::vector<AxisScaling>& axes, const View& resized) {
  op.store(op.output(resized.shape), [&](Expression& e) {
    Value x = e.load(resized);
    const Value outside =
        cast(e.parameter(DType::kFloat32, op.node.get("extrapolation_value", 0.0F)), resized.dtype);
    for (int axis = 0; axis < resized.rank(); ++axis) {
      std::vector<int64_t> is_inside(axes[axis].output);
      for (int64_t i = 0; i < axes[axis].output; ++i) {
        const auto source = static_cast<float>(axes[axis].source_of(i));
        is_inside[i] =
            static_cast<int64_t>(0 <= source && source <= static_cast<float>(axes[axis].input - 1));
      }
      x = select(e.load(ops::vector_along(op.table(is_inside), axis, resized.rank())) > 0, x,
                 outside);
    }
    return x;
  });
}

void resize(Op& op) {
  const std::vector<AxisScaling> axes = read_scalings(op);
  Dims shape;
  for (const AxisScaling& axis : axes) shape.push_back(axis.output);
  const bool crops =
      !shape.contains(0) && std::ranges::count(axes, Placement::kCrop, &AxisScaling::placement) > 0;
  const View resized = crops ? op.array(op[0].dtype, shape) : op.output(shape);
  if (resized.count() == 0) return;
  require(op[0].count() > 0, "an empty input cannot be resized to ", shape);
  const int mode = op.node.choice("mode", {"nearest", "cubic", "linear", "bilinear"});
  if (mode == 0) {
    resize_to_nearest(op, axes, resized);
  } else {
    interpolate(op, axes, mode == 1, resized);
  }
  if (crops) give_cropped(op, axes, resized);
}

void sample_grid(Op& op) {
  using Method = ops::GridSampler::Method;
  constexpr std::array kMethods = {Method::kLinear, Method::kLinear, Method::kNearest,
                                   Method::kCubic, Method::kCubic};
  const ops::GridSampler sampler{
      kMethods[op.node.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})],
      ops::GridSampler::Outside(op.node.choice("padding_mode", {"zeros", "border", "reflection"})),
      op.node.get("align_corners", 0) != 0};
  const View images = op[0];
  const int axes = images.rank() - 2;
  require(0 < axes && axes <= 4, "the input must have 1 to 4 spatial axes, but has shape ",
          images.shape);
  Dims wanted(images.rank(), -1);
  wanted[0] = images.shape[0];
  wanted.back() = axes;
  const View grid = op.shaped(1, wanted, "the grid");
  Dims shape = grid.shape.part(0, axes + 1);
  const int64_t samples = element_count(shape.part(1, axes + 1));
  shape.insert(1, images.shape[1]);
  sampler.run(op, images, grid.reshaped({shape[0], samples, axes}),
              op.output(shape).reshaped({shape[0], shape[1], samples}));
}

// Each point is a dot product of theta with the pixel's (x, y, perhaps z, 1).
void affine_grid(Op& op) {
  const Dims size = op.integers(1);
  require(size.size() == 4 || size.size() == 5, "size must have 4 or 5 elements, but is ", size);
  const int axes = size.size() - 2;
  const View theta = op.shaped(0, {size[0], axes, axes + 1}, "theta");
  Dims shape = remove_axes(size, {1});
  shape.push_back(axes);
  const View output = op.output(shape);
  Dims of_points = size.part(2, size.size());
  const int64_t count = element_count(of_points);
  of_points.push_back(axes + 1);
  const View points = op.array(compute_type(theta.dtype), of_points);
  const int64_t margin = op.node.get("align_corners", 0) != 0 ? 0 : 1;
  for (int column = 0; column <= axes; ++column) {
    op.store(points.sliced(axes, column, 1), [&](Expression& e) {
      if (column == axes) return e.constant(points.dtype, 1);
      const int axis = axes - 1 - column;
      const Value doubled = cast(e.coordinate(DType::kInt64, axis) * 2 + margin, points.dtype);
      return doubled /
                 e.parameter(points.dtype, std::max<int64_t>(1, of_points[axis] - 1 + margin)) -
             1;
    });
  }
  const View product = op.product(points.reshaped({count, axes + 1}), theta.transposed());
  op.store(output.reshaped(product.shape), [&](Expression& e) { return e.load(product); });
}

}  // namespace

Rows resizing_rows() {
  return {
      {"AffineGrid", affine_grid, {1}},
      {"GridSample", sample_grid},
      {"Resize", resize, {1, 2, 3}, Images::kFirstInput},
      {"Upsample", resize, {1}, Images::kFirstInput},
      {"com.microsoft.GridSample", sample_grid},
  };
}

}  // namespace samebits::onnx

#include "ops/layers/grid_sampling.h"

#include "ops/offsets.h"

namespace samebits::ops {
namespace {

using Method = GridSampler::Method;
using Outside = GridSampler::Outside;

// Folds x into [low, high], as between two mirrors.
Value reflect_between(Value x, double low, double high) {
  if (high <= low) return parameter_like(x, low);
  const Value span = parameter_like(x, high - low);
  const Value along = unary<Function::kAbsolute>(x - parameter_like(x, low)) % (span + span);
  return select(along <= span, along, span + span - along) + parameter_like(x, low);
}

// Keys's cubic with the slope -0.75, at a distance of at most 2.
Value cubic_weight(Value distance) {
  const Value near = (distance * 1.25 - 2.25) * distance * distance + 1;
  const Value far = ((distance * -0.75 + 3.75) * distance - 6) * distance + 3;
  return select(distance <= 1, near, far);
}

// For each sample and each of its neighbours along one axis, as [tap, batch, 1, sample].
struct Neighbours {
  View pixels;  // -1 outside the image.
  View weights;
};

Neighbours neighbours_along(Scratch& scratch, const GridSampler& sampler, const View& places,
                            int64_t extent, DType type) {
  const int taps = 1 << static_cast<int>(sampler.method);
  const double margin = sampler.aligns_corners ? 0 : 0.5;
  const auto last = static_cast<double>(extent - 1);
  Expression e({taps, places.shape[0], 1, places.shape[1]});
  const auto bring_inside = [&](Value x) {
    if (sampler.outside == Outside::kZeros) return x;
    if (sampler.outside == Outside::kReflection) x = reflect_between(x, -margin, last + margin);
    return minimum(maximum(x, 0), parameter_like(x, last));
  };
  const Value given = as_computed(e.load(places.expanded(1)), type) + 1;
  Value x = sampler.aligns_corners ? given * 0.5 * parameter_like(given, last)
                                   : (given * parameter_like(given, extent) - 1) * 0.5;
  if (sampler.method != Method::kCubic) x = bring_inside(x);
  Value pixel = unary<Function::kRoundEven>(x);
  Value weight = like(x, 1);
  if (sampler.method != Method::kNearest) {
    const Value tap = e.index(DType::kInt32, {1, 0, 0, 0}, 1 - taps / 2);
    pixel = unary<Function::kRoundDown>(x) + cast(tap, type);
    const Value distance = unary<Function::kAbsolute>(x - pixel);
    weight = sampler.method == Method::kCubic ? cubic_weight(distance) : weight - distance;
  }
  const Value index = cast(bring_inside(pixel), kOffset);
  const Neighbours result{scratch.array(kOffset, e.shape()), scratch.array(type, e.shape())};
  e.store(result.pixels, select(is_within(index, 0, extent - 1), index, like(index, -1)));
  e.store(result.weights, weight);
  scratch.backend().elementwise(e);
  return result;
}

}  // namespace

void GridSampler::run(Scratch& scratch, const View& images, const View& grid,
                      const View& output) const {
  const int axes = images.rank() - 2;
  const DType type = is_float(images.dtype) ? compute_type(images.dtype) : DType::kFloat32;
  std::vector<Neighbours> neighbours;
  Dims taps;
  for (int axis = 0; axis < axes; ++axis) {
    const View places = grid.sliced(2, axes - 1 - axis, 1).permuted({0, 1});
    neighbours.push_back(neighbours_along(scratch, *this, places, images.shape[2 + axis], type));
    taps.push_back(neighbours.back().pixels.shape[0]);
  }
  View sum = scratch.zeros(type, output.shape);
  for (int64_t corner = 0; corner < element_count(taps); ++corner) {
    const Dims tap = coordinates_of(corner, taps);
    scratch.store(sum, [&](Expression& e) {
      Value offset = e.index(kOffset, {images.strides[0], images.strides[1], 0});
      Value is_inside = e.constant(DType::kBool, 1);
      Value weight = e.constant(type, 1);
      for (int axis = 0; axis < axes; ++axis) {
        const auto load = [&](const View& view) {
          return e.load(view.sliced(0, tap[axis], 1).permuted({1, 2, 3}));
        };
        const Value pixel = load(neighbours[axis].pixels);
        is_inside = is_inside & (pixel >= 0);
        offset = offset + pixel * e.parameter(kOffset, images.strides[2 + axis]);
        weight = weight * load(neighbours[axis].weights);
      }
      const Value x = as_computed(e.lookup_clamped(images, offset), type);
      return e.load(sum) + select(is_inside, x, like(x, 0)) * weight;
    });
  }
  scratch.store(output, [&](Expression& e) { return e.load(sum); });
}

}  // namespace samebits::ops

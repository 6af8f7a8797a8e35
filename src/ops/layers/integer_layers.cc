#include "ops/layers/integer_layers.h"

#include "core/shortcuts.h"
#include "ops/matmul.h"
#include "ops/padding.h"

namespace samebits::ops {
namespace {

// The factor minus its zero, which fits in 16 bits.
void store_centred(Scratch& scratch, const ByteFactor& factor, const View& output) {
  scratch.store(output, [&](Expression& e) {
    const Value level = e.load(factor.levels);
    return factor.zero ? level - e.load(*factor.zero) : level;
  });
}

// The right factor is read as it is stored. Its zero is taken off afterwards, times each row's sum.
View multiply_centred(Scratch& scratch, const View& left, const ByteFactor& right) {
  View sums = scratch.product(left, right.levels);
  if (!right.zero) return sums;
  const View rows = scratch.reduce(Function::kAdd, left.shape, {left.rank() - 1},
                                   [&](Expression& e) { return e.load(left); });
  return scratch.map(sums.shape, [&](Expression& e) {
    const Value excess = e.load(rows) * e.load(*right.zero);
    return e.load(sums) - excess;
  });
}

// The field of `byte` whose number is the position along `axis`.
Value field_of(Expression& e, Value byte, int bits, int axis) {
  if (bits == 8) return byte;
  Dims strides(e.shape().size(), 0);
  strides[axis] = bits;
  return (byte >> e.index(DType::kInt32, strides)) & ((1 << bits) - 1);
}

// The weights must have their zeros, and those and the scales the compute type.
void multiply_by_fields(Backend& backend, const View& left, const PackedWeights& packed,
                        const View& output) {
  const View& bytes = packed.bytes;
  Expression weights({bytes.shape[1], bytes.shape[2], 8 / packed.bits, bytes.shape[0]});
  const auto of_block = [&](const View& view) {
    return weights.load(view.transposed().expanded(1).expanded(1));
  };
  const Value level =
      field_of(weights, weights.load(bytes.moved(0, 2).expanded(2)), packed.bits, 2);
  const Value centred = cast(level, output.dtype) - of_block(*packed.zeros);
  weights.yield(centred * of_block(packed.scales));
  Dims shape = weights.shape().part(0, 3);
  shape.insert(0, left.shape[0]);
  backend.dot(
      {Expression::reading(left.reshaped(shape)), weights, Expression::writing(output), 1, 3, 1});
}

}  // namespace

Value Quantisation::quantise(Expression& e, Value x, Levels levels) const {
  if (!is_float(x.type)) x = cast(x, DType::kFloat32);
  const Value steps = unary<Function::kRoundEven>(x / as_computed(e.load(scale), x.type));
  // The first clamp keeps the sum from wrapping.
  constexpr int kFar = 1 << 20;
  Value level = minimum(maximum(cast(steps, DType::kInt32), -kFar), kFar);
  if (zero) level = level + e.load(*zero);
  return minimum(maximum(level, levels.lowest), levels.highest);
}

Value Quantisation::dequantise(Expression& e, Value level) const {
  if (zero) level = level - e.load(*zero);
  const Value factor = e.load(scale);
  return cast(level, factor.type) * factor;
}

Levels levels_of(DType dtype, int bits) {
  const int64_t count = int64_t{1} << bits;
  return info(dtype).is_signed ? Levels{-count / 2, count / 2 - 1} : Levels{0, count - 1};
}

void quantise_dynamically(Scratch& scratch, const View& input, const View& scale, const View& zero,
                          const View& output) {
  const auto extreme = [&](Function function) {
    return scratch
        .reduce(function, input.shape, axis_range(0, input.rank()),
                [&](Expression& e) { return e.load(input); })
        .reshaped({});
  };
  const View lowest = extreme(Function::kMinimum);
  const View highest = extreme(Function::kMaximum);
  Expression e({});
  const Value low = minimum(e.load(lowest), 0);
  const Value high = maximum(e.load(highest), 0);
  const Value step = select(equal(low, high), like(low, 1), (high - low) / 255);
  e.store(scale, step);
  e.store(zero, cast(unary<Function::kRoundEven>(-low / step), DType::kUint8));
  scratch.backend().elementwise(e);
  scratch.store(output, [&](Expression& each) {
    return Quantisation{scale, zero}.quantise(each, each.load(input), levels_of(output.dtype, 8));
  });
}

View multiply_levels(Scratch& scratch, const ByteFactor& left, const ByteFactor& right) {
  const View centred = scratch.array(DType::kInt16, left.levels.shape);
  store_centred(scratch, left, centred);
  return multiply_centred(scratch, centred, right);
}

void convolve_levels(Scratch& scratch, const Convolution& convolution,
                     const std::optional<View>& input_zero,
                     const std::optional<View>& filter_zero) {
  const auto& [geometry, input, filter, output] = convolution;
  if (output.count() == 0) return;
  const int rank = geometry.size();
  Dims shape = input.shape;
  Dims before = {0};
  for (int i = 0; i < rank; ++i) {
    shape[1 + i] += geometry[i].before + geometry[i].after();
    before.push_back(geometry[i].before);
  }
  View padded = shape == input.shape ? scratch.array(DType::kInt16, shape)
                                     : scratch.zeros(DType::kInt16, shape);
  store_centred(scratch, {input, input_zero}, padded.inside(before, input.shape));

  // The patches become [group, batch, positions..., taps..., channel], and then matrices.
  const int64_t groups = filter.shape[rank + 1];
  const int64_t columns = filter.shape.back();
  const int64_t depth = element_count(filter.shape.part(0, rank + 1));
  View patches = padded.split(rank + 1, groups).moved(rank + 1, 0);
  for (int i = 0; i < rank; ++i) patches = windows_along(patches, 2 + i, geometry[i]);
  patches = scratch.row_major(patches.moved(rank + 2, patches.rank() - 1));
  const View weights = scratch.row_major(filter).reshaped({depth, groups, columns}).moved(1, 0);
  std::optional<View> zero;
  if (filter_zero) zero = filter_zero->broadcast_to({groups, columns}).expanded(1);
  const View sums = multiply_centred(
      scratch, patches.reshaped({groups, output.count() / groups / columns, depth}),
      {weights, zero});
  const View by_group = output.split(rank + 1, groups).moved(rank + 1, 0);
  scratch.backend().copy(sums.reshaped(by_group.shape), by_group);
}

void PackedWeights::multiply(Scratch& scratch, const View& left, const View& output) const {
  if (output.count() == 0) return;
  const DType type = output.dtype;
  View rows = scratch.converted(left, type);
  if (const int64_t depth = bytes.shape[1] * bytes.shape[2] * 8 / bits; depth > left.shape[1]) {
    const View padded = scratch.array(type, {left.shape[0], depth});
    pad_with_zeros(scratch.backend(), std::exchange(rows, padded), {0, 0}, padded);
  }
  const View all_zeros = scratch.map(scales.shape, [&](Expression& e) {
    return zeros ? as_computed(e.load(*zeros), type) : e.constant(type, 1 << (bits - 1));
  });
  const bool has_shortcut = type == DType::kFloat32 && !(zeros && is_float(zeros->dtype));
  scratch.backend().as_one_step(
      {rows, bytes, scratch.converted(scales, type), all_zeros, output},
      [has_shortcut, bits = bits](Backend& backend, std::span<const View> v) {
        Shortcuts* shortcuts = has_shortcut ? backend.shortcuts() : nullptr;
        if (shortcuts == nullptr ||
            !shortcuts->multiply_by_packed(v[0], v[1], bits, v[2], v[3], v[4]))
          multiply_by_fields(backend, v[0], {v[1], v[2], v[3], bits}, v[4]);
      });
}

View unpack_fields(Scratch& scratch, const View& bytes, int bits) {
  Dims shape = bytes.shape;
  shape.push_back(8 / bits);
  const View fields = scratch.map(shape, [&](Expression& e) {
    return field_of(e, e.load(bytes.expanded(bytes.rank())), bits, bytes.rank());
  });
  shape.pop_back();
  shape.back() *= 8 / bits;
  return fields.reshaped(shape);
}

}  // namespace samebits::ops

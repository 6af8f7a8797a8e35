#include "ops/complex/fourier.h"

#include <list>

#include "ops/complex/formulas.h"
#include "ops/elementwise.h"
#include "ops/shapes.h"

namespace samebits::ops::complex {
namespace {

Dims with_last_extents(const Dims& shape, const Dims& extents) {
  Dims result = shape.part(0, shape.size() - extents.size());
  result.append(extents);
  return result;
}

// Views a row-major tensor as `Transform` takes it.
View as_signals(const View& view, int axis) {
  return view.reshaped(around_axis(view.shape, axis)).transposed().as_pairs();
}

}  // namespace

Dims Fourier::spectrum_extents(Dims lengths) const {
  if (kind_ >= FourierKind::kFromReal && lengths.back() > 0)
    lengths.back() = lengths.back() / 2 + 1;
  return lengths;
}

Dims Fourier::output_shape(const Dims& input, const Dims& lengths) const {
  require(input.size() >= lengths.size(), "Input must have rank of at least ", lengths.size(),
          " but got: ", input);
  const bool is_to_real = kind_ == FourierKind::kToReal;
  for (int i = 0; i < lengths.size(); ++i) {
    require(lengths[i] >= 0, "fft_length[", i, "] must be at least 0, but got: ", lengths[i]);
    const int axis = input.size() - lengths.size() + i;
    const int64_t least = is_to_real && i == lengths.size() - 1 ? lengths[i] / 2 + 1 : lengths[i];
    require(input[axis] == 0 || input[axis] >= least, "Input dimension ", axis,
            " must have length of at least ", least, " but got: ", input[axis]);
  }
  return with_last_extents(input, is_to_real ? lengths : spectrum_extents(lengths));
}

std::shared_ptr<const Transform> Fourier::transform_of(Backend& backend, DType input,
                                                       int64_t length) {
  constexpr size_t kMostKept = 8;
  const std::lock_guard lock(mutex_);
  const std::pair key = {input, length};
  if (!transforms_.contains(key)) {
    if (transforms_.size() == kMostKept) transforms_.clear();
    using enum Transform::Kind;
    const bool is_inverse = kind_ == FourierKind::kInverse || kind_ == FourierKind::kToReal;
    const Transform::Kind kind = is_inverse ? kInverse : (is_complex(input) ? kForward : kFromReal);
    transforms_.emplace(key,
                        std::make_shared<const Transform>(backend, part_type(input), length, kind));
  }
  return transforms_.at(key);
}

void Fourier::transform_axis(Backend& backend, const View& input, int axis, int64_t length,
                             const View& output) {
  transform_of(backend, input.dtype, length)
      ->run(backend, as_signals(input, axis).sliced(2, 0, length), as_signals(output, axis));
}

// The spectrum's second half mirrors its first. The imaginary parts that are their own mirror image
// are taken to be zero.
void Fourier::transform_to_real(Backend& backend, const View& half, const View& output) {
  const int last = output.rank() - 1;
  const int64_t length = output.shape[last];
  const std::shared_ptr<const Transform> transform = transform_of(backend, half.dtype, length);
  const int64_t rows = output.count() / length;
  backend.by_rows(rows, length, [&](Backend& part, int64_t first, int64_t count) {
    const View given = half.reshaped({rows, half.shape[last]}).sliced(0, first, count);
    const Array memory(part, output.dtype, {count, 1, 2, length});
    const auto plane = [&](int index) {
      return memory.view().sliced(2, index, 1).permuted({0, 3});
    };
    const int64_t pairs = (length - 1) / 2;
    Expression paired({count, pairs});
    const Number z = load(paired, given.sliced(1, 1, pairs));
    paired.store(plane(0).sliced(1, 1, pairs), z.re);
    paired.store(plane(1).sliced(1, 1, pairs), z.im);
    paired.store(plane(0).sliced(1, length - 1, pairs, -1), z.re);
    paired.store(plane(1).sliced(1, length - 1, pairs, -1), -z.im);
    part.elementwise(paired);
    const auto unpaired = [&](const View& view) {
      return view.sliced(1, 0, 2 - length % 2, length / 2);
    };
    part.copy(unpaired(given).part(0), unpaired(plane(0)));
    fill(part, unpaired(plane(1)), 0);
    transform->run(part, memory.view().transposed(),
                   as_signals(output, last).sliced(0, first, count));
  });
}

void Fourier::run(Backend& backend, const View& input, const Dims& lengths, const View& output) {
  if (output.count() == 0) return;
  if (input.count() == 0) {
    fill(backend, output.as_pairs(), 0);
    return;
  }
  if (lengths.size() == 1) {
    transform_axes(backend, input, lengths, output);
    return;
  }
  // An image goes through all its axes while it is in one thread's cache.
  const auto stacked = [&](const View& view) {
    Dims shape = view.shape.part(view.rank() - lengths.size(), view.rank());
    shape.insert(0, view.count() / element_count(shape));
    return view.reshaped(shape);
  };
  const View images = stacked(output);
  const int64_t width = std::min<int64_t>(images.count() / images.shape[0], 1 << 15);
  backend.by_rows(images.shape[0], width, [&](Backend& part, int64_t first, int64_t count) {
    transform_axes(part, stacked(input).sliced(0, first, count), lengths,
                   images.sliced(0, first, count));
  });
}

void Fourier::transform_axes(Backend& backend, const View& input, const Dims& lengths,
                             const View& output) {
  const bool is_to_real = kind_ == FourierKind::kToReal;
  const int last = input.rank() - 1;
  const int first = input.rank() - lengths.size();
  Dims shape = input.shape;
  View values = input;
  std::list<Array> arrays;
  const auto transform = [&](int axis, bool ends) {
    shape[axis] = spectrum_extents(lengths)[axis - first];
    const View results =
        ends ? output
             : arrays.emplace_back(backend, (is_to_real ? input : output).dtype, shape).view();
    transform_axis(backend, values, axis, lengths[axis - first], results);
    values = results;
    if (arrays.size() > 1) arrays.pop_front();
  };
  // The axes are taken from the last to the first, except that a real result must come last.
  for (int axis = is_to_real ? last - 1 : last; axis >= first; --axis)
    transform(axis, axis == first && !is_to_real);
  if (is_to_real) transform_to_real(backend, values, output);
}

}  // namespace samebits::ops::complex

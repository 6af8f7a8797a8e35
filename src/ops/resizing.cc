// The weights are worked out on the host. They use only basic IEEE operations and the functions of
// numerics/, never the C library's, so they are the same on every machine.

#include "ops/resizing.h"

#include <algorithm>
#include <cctype>
#include <numbers>

#include "core/shortcuts.h"
#include "core/value.h"
#include "numerics/numerics.h"
#include "ops/rearranging.h"

namespace samebits::ops {
namespace {

using numerics::absolute;
using numerics::round_down;

float as_float(int64_t whole) { return static_cast<float>(whole); }
int64_t whole_below(float x) { return numerics::convert<int64_t>(round_down(x)); }
int64_t whole_above(float x) { return numerics::convert<int64_t>(-round_down(-x)); }
int64_t clamped(int64_t position, int64_t extent) {
  return std::clamp<int64_t>(position, 0, extent - 1);
}

float scale_of(const Resize& resize) {
  const int64_t edge = resize.aligns_corners && resize.input > 1 && resize.output > 1 ? 1 : 0;
  return as_float(resize.input - edge) / as_float(resize.output - edge);
}

float source_of(const Resize& resize, int64_t x) {
  return resize.centres_pixels ? (as_float(x) + 0.5F) * scale_of(resize) - 0.5F
                               : as_float(x) * scale_of(resize);
}

// The two input pixels on either side of output pixel x, and how far x is from the lower one.
struct Between {
  Between(const Resize& resize, int64_t x) {
    const float source = source_of(resize, x);
    lower = clamped(whole_below(source), resize.input);
    upper = clamped(whole_above(source), resize.input);
    fraction = source - round_down(source);
  }

  int64_t lower;
  int64_t upper;
  float fraction;
};

// Keys's cubic (1981), with slope `a` at a distance of 1.
float cubic(float a, float x) {
  if (x <= 1) return ((a + 2) * x - (a + 3)) * x * x + 1;
  return x < 2 ? ((a * x - 5 * a) * x + 8 * a) * x - 4 * a : 0;
}

float mitchell(float x) {
  if (x < 1) return (7.0F / 6 * x - 2) * x * x + 8.0F / 9;
  return x < 2 ? ((-7.0F / 18 * x + 2) * x - 10.0F / 3) * x + 16.0F / 9 : 0;
}

template <int kRadius>
float lanczos(float x) {
  if (x <= 1e-3F || x > kRadius) return x > kRadius ? 0 : 1;
  const float angle = std::numbers::pi_v<float> * x;
  return kRadius * numerics::sine(angle) * numerics::sine(angle / kRadius) / (angle * angle);
}

// Scales the weights so that they add up to 1, or drops them if their sum is almost 0.
void normalise(std::vector<Resampling::Term>& terms) {
  float total = 0;
  for (const auto& term : terms) total += term.weight;
  if (absolute(total) < 1000 * std::numeric_limits<float>::min()) terms.clear();
  for (auto& term : terms) term.weight *= 1 / total;
}

// A `Between` for each output position along one axis, as tables in host memory.
struct Betweens {
  explicit Betweens(const Resize& resize) {
    for (int64_t x = 0; x < resize.output; ++x) {
      const Between between(resize, x);
      lower.push_back(between.lower);
      upper.push_back(between.upper);
      fractions.push_back(between.fraction);
    }
  }

  Interpolation view() const { return {lower.data(), upper.data(), fractions.data()}; }

  std::vector<int64_t> lower;
  std::vector<int64_t> upper;
  std::vector<float> fractions;
};

// The same in the back end's memory, as offsets.
class Neighbours {
 public:
  Neighbours(Backend& backend, const Resize& resize, int64_t stride, const Dims& shape)
      : lower_(backend, DType::kInt64, shape),
        upper_(backend, DType::kInt64, shape),
        fraction_(backend, DType::kFloat32, shape) {
    const int64_t repeats = element_count(shape) / resize.output;
    std::array<std::vector<int64_t>, 2> offsets;
    std::vector<float> fractions;
    for (int64_t x = 0; x < resize.output; ++x) {
      const Between between(resize, x);
      offsets[0].insert(offsets[0].end(), repeats, between.lower * stride);
      offsets[1].insert(offsets[1].end(), repeats, between.upper * stride);
      fractions.insert(fractions.end(), repeats, between.fraction);
    }
    lower_.upload(offsets[0].data());
    upper_.upload(offsets[1].data());
    fraction_.upload(fractions.data());
  }

  template <class Read>
  Value interpolate(Expression& e, Value offset, const Read& read) const {
    const Value low = read(offset + e.load(lower_.view()));
    const Value high = read(offset + e.load(upper_.view()));
    return low + (high - low) * e.load(fraction_.view());
  }

 private:
  const Array lower_;
  const Array upper_;
  const Array fraction_;
};

void interpolate_images(Backend& backend, const View& images, const Resize& down,
                        const Resize& across, const View& output) {
  // If there are few channels, the columns' tables are repeated for each, so that a CPU can read
  // them in whole SIMD vectors.
  const int64_t channels = images.shape[3];
  const Neighbours rows(backend, down, images.strides[1], {down.output, 1, 1});
  const Neighbours columns(backend, across, channels,
                           {across.output, channels < 16 ? channels : 1});
  Expression e(output.shape);
  const auto pixel = [&](Value offset) { return cast(e.lookup(images, offset), DType::kFloat32); };
  const auto line = [&](Value offset) { return columns.interpolate(e, offset, pixel); };
  e.store(output, rows.interpolate(e, e.index(DType::kInt64, {images.strides[0], 0, 0, 1}), line));
  backend.elementwise(e);
}

std::vector<int64_t> nearest_positions(const Resize& resize) {
  std::vector<int64_t> positions;
  for (int64_t x = 0; x < resize.output; ++x) {
    const float source = (as_float(x) + (resize.centres_pixels ? 0.5F : 0)) * scale_of(resize);
    const bool rounds_up = resize.aligns_corners && source - round_down(source) >= 0.5F;
    positions.push_back(clamped(whole_below(source) + (rounds_up ? 1 : 0), resize.input));
  }
  return positions;
}

}  // namespace

void require_images(const Dims& shape) {
  require(shape.size() == 4, "images must be 4-dimensional, not shape ", shape);
}

void require_pixels(const Dims& shape) {
  require(!shape.part(1, 4).contains(0),
          "an image must have rows, columns and channels, but the shape is ", shape);
}

Dims resized_shape(const Dims& images, const Dims& size) {
  require(size.size() == 2 && size[0] > 0 && size[1] > 0, "size must be two positive numbers, not ",
          size);
  return {images[0], size[0], size[1], images[3]};
}

void require_resize_gradient_shape(const Dims& images, const Dims& gradient) {
  require(images[0] == gradient[0] && images[3] == gradient[3], "the gradient ", gradient,
          " does not fit images of shape ", images);
  require_pixels(images);
  require_pixels(gradient);
}

Resampling nearest_weights(const Resize& resize) {
  return Resampling::picking(resize.input, nearest_positions(resize));
}

Resampling linear_weights(const Resize& resize) {
  Resampling map{resize.input, {}};
  for (int64_t x = 0; x < resize.output; ++x) {
    const Between between(resize, x);
    map.outputs.push_back(
        {{between.lower, 1 - between.fraction}, {between.upper, between.fraction}});
  }
  return map;
}

Resampling cubic_weights(const Resize& resize) {
  constexpr float kSteps = 1024;  // The fraction is rounded to a multiple of 1 / kSteps.
  Resampling map{resize.input, std::vector<std::vector<Resampling::Term>>(resize.output)};
  for (int64_t x = 0; x < resize.output; ++x) {
    const float source = source_of(resize, x);
    const float fraction = numerics::round_even((source - round_down(source)) * kSteps) / kSteps;
    for (int64_t tap = -1; tap <= 2; ++tap) {
      const int64_t position = whole_below(source) + tap;
      if (resize.centres_pixels && position != clamped(position, resize.input)) continue;
      map.outputs[x].push_back(
          {clamped(position, resize.input),
           cubic(resize.centres_pixels ? -0.5F : -0.75F, absolute(fraction - as_float(tap)))});
    }
    if (resize.centres_pixels) normalise(map.outputs[x]);
  }
  return map;
}

Resampling area_weights(const Resize& resize) {
  const float scale = scale_of(resize);
  Resampling map{resize.input, std::vector<std::vector<Resampling::Term>>(resize.output)};
  for (int64_t x = 0; x < resize.output; ++x) {
    const float start = as_float(x) * scale;
    const float end = as_float(x + 1) * scale;
    for (int64_t i = whole_below(start); i < whole_above(end); ++i) {
      const float overlap = std::min(end, as_float(i + 1)) - std::max(start, as_float(i));
      map.outputs[x].push_back({clamped(i, resize.input), overlap / scale});
    }
  }
  return map;
}

Filter Filter::named(std::string name) {
  for (char& c : name) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  if (name == "lanczos1") return {1, lanczos<1>};
  if (name == "lanczos3") return {3, lanczos<3>};
  if (name == "lanczos5") return {5, lanczos<5>};
  if (name == "gaussian")
    return {1.5F, [](float x) { return x < 1.5F ? numerics::exponential(-2 * x * x) : 0; }};
  if (name == "box") return {1, [](float x) { return x == 0.5F ? x : (x < 0.5F ? 1.0F : 0); }};
  if (name == "triangle") return {1, [](float x) { return std::max(0.0F, 1 - x); }};
  if (name == "keyscubic") return {2, [](float x) { return cubic(-0.5F, x); }};
  require(name == "mitchellcubic", "Unrecognized kernel type: ", name);
  return {2, mitchell};
}

Resampling filtered_weights(int64_t input, int64_t output, float scale, float translation,
                            const Filter& filter, bool antialiases) {
  require(scale > 0, "Scale must be greater than zero, not ", scale);
  const float step = 1 / scale;
  const float width = antialiases ? std::max(step, 1.0F) : 1;
  Resampling map{input, std::vector<std::vector<Resampling::Term>>(output)};
  for (int64_t x = 0; x < output; ++x) {
    const float centre = (as_float(x) + 0.5F) * step - step * translation;
    if (!(0 <= centre && centre <= as_float(input))) continue;
    const int64_t last = clamped(whole_below(centre + filter.radius * width - 0.5F), input);
    for (int64_t i = clamped(whole_above(centre - filter.radius * width - 0.5F), input); i <= last;
         ++i) {
      map.outputs[x].push_back(
          {i, filter.weight(absolute((as_float(i) + 0.5F - centre) * (1 / width)))});
    }
    normalise(map.outputs[x]);
  }
  return map;
}

void resize_nearest(Backend& backend, const View& images, const Resize& down, const Resize& across,
                    const View& output) {
  Sources sources(4);
  sources[1] = nearest_positions(down);
  sources[2] = nearest_positions(across);
  take(backend, images, sources, output);
}

void resize_bilinear(Backend& backend, const View& images, const Resize& down, const Resize& across,
                     const View& output) {
  if (output.count() == 0) return;
  // Images that keep their size are only converted, since interpolating would turn an infinity into
  // NaN.
  if (output.shape == images.shape) {
    Expression e(output.shape);
    const Value pixel = e.load(images);
    e.store(output, pixel.type == DType::kFloat32 ? pixel : cast(pixel, DType::kFloat32));
    backend.elementwise(e);
    return;
  }
  by_shortcut_or(
      backend, {images, output},
      [down, across](Shortcuts& shortcuts, auto views) {
        shortcuts.resize_bilinear(Betweens(down).view(), Betweens(across).view(), views[0],
                                  views[1]);
      },
      [down, across](Backend& own, auto views) {
        interpolate_images(own, views[0], down, across, views[1]);
      });
}

}  // namespace samebits::ops

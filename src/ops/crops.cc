#include "ops/crops.h"

#include <limits>

#include "core/value.h"
#include "ops/elementwise.h"
#include "ops/widening.h"

namespace samebits::ops {
namespace {

Dims crops_shape(const View& boxes, std::span<const int64_t> owners, const Dims& images,
                 const Dims& size) {
  require(images.size() == 4 && images[1] > 0 && images[2] > 0,
          "the images must be 4-D with at least one pixel, not ", images);
  require(size.size() == 2 && size[0] > 0 && size[1] > 0,
          "the crops' size must be two positive numbers, not ", size);
  require(boxes.shape == Dims{std::ssize(owners), 4} || (boxes.count() == 0 && owners.empty()),
          "boxes must have 4 columns and a row for each of ", owners.size(), " box indices, not ",
          boxes.shape);
  for (const int64_t owner : owners) {
    if (owner < 0 || owner >= images[0])
      fail(Code::kOutOfRange, "the box index ", owner, " is outside [0, ", images[0], ")");
  }
  return {std::ssize(owners), size[0], size[1], images[3]};
}

// Takes one index along axis 3 of [box, row, column, corner or direction, ...], and drops that axis
// unless it is the last.
View entry_of(const View& samples, int64_t index) {
  const View entry = samples.sliced(3, index, 1);
  return entry.rank() == 4 ? entry : entry.permuted({0, 1, 2, 4});
}

Value corner_value(Expression& e, const View& corners, int index) {
  const Value pixel = e.load(entry_of(corners, index));
  return pixel.type == DType::kFloat32 ? pixel : cast(pixel, DType::kFloat32);
}

}  // namespace

Crops::Crops(Backend& backend, const View& boxes, std::span<const int64_t> owners,
             const Dims& images, const Dims& size, bool is_bilinear)
    : backend_(backend),
      boxes_(boxes),
      images_(images),
      shape_(crops_shape(boxes, owners, images, size)),
      is_bilinear_(is_bilinear),
      pixels_(backend, DType::kInt64, {shape_[0], size[0], size[1], corners()}),
      fractions_(backend, DType::kFloat32, {shape_[0], size[0], size[1], 2}) {
  if (!owners.empty()) locate(owners);
}

void Crops::locate(std::span<const int64_t> owners) const {
  const Array image_numbers(backend_, DType::kInt64, {shape_[0], 1, 1, 1}, owners.data());
  Expression e(collapse_axes(shape_, {3}));
  struct Place {
    Value is_inside;
    std::array<Value, 2> pixels;  // The neighbours before and after.
  };
  const auto place = [&](int axis) {
    const auto side = [&](int i) { return e.load(boxes_.sliced(1, i, 1).expanded(1).expanded(1)); };
    const Value start = side(axis - 1);
    const Value end = side(axis + 1);
    const Value last = e.parameter(DType::kFloat32, images_[axis] - 1);
    const Value number = cast(e.coordinate(DType::kInt32, axis), DType::kFloat32);
    const Value x = shape_[axis] == 1
                        ? (start + end) * 0.5 * last
                        : start * last + number * ((end - start) * last /
                                                   e.parameter(DType::kFloat32, shape_[axis] - 1));
    const Value whole = unary<Function::kRoundDown>(x);
    const Value fraction = x - whole;
    e.store(entry_of(fractions_.view(), axis - 1), fraction);
    const Value before = cast(whole, DType::kInt64);
    // A float32 may round the last position up, in an image of more than 2^24 rows.
    const auto pixel = [&](Value is_next) {
      return minimum(before + cast(is_next, DType::kInt64),
                     e.parameter(DType::kInt64, images_[axis] - 1));
    };
    const Value starts_at_next = is_bilinear_ ? e.constant(DType::kBool, 0) : fraction >= 0.5;
    return Place{(x >= 0) & (x <= last), {pixel(starts_at_next), pixel(fraction > 0)}};
  };
  const Place row = place(1);
  const Place column = place(2);
  const Value first_row = e.load(image_numbers.view()) * e.parameter(DType::kInt64, images_[1]);
  for (int corner = 0; corner < corners(); ++corner) {
    const Value pixel =
        (first_row + row.pixels[corner / 2]) * e.parameter(DType::kInt64, images_[2]) +
        column.pixels[corner % 2];
    e.store(entry_of(pixels_.view(), corner),
            select(row.is_inside & column.is_inside, pixel, like(pixel, -1)));
  }
  backend_.elementwise(e);
}

Shortcuts* Crops::shortcuts_for(const View& images) const {
  return is_bilinear_ && images.dtype == DType::kFloat32 ? backend_.shortcuts() : nullptr;
}

CropSamples Crops::samples() const {
  return {shape_[0] * shape_[1] * shape_[2], shape_[3],
          reinterpret_cast<const int64_t*>(pixels_.view().address()),
          reinterpret_cast<const float*>(fractions_.view().address())};
}

void Crops::require_finite_boxes(std::string_view op) const {
  Expression e(boxes_.shape);
  const Value size = unary<Function::kAbsolute>(e.load(boxes_));
  e.check(size < std::numeric_limits<float>::infinity(), e.constant(DType::kInt32, 0),
          [op](int64_t position, int64_t) {
            return text(op, ": box ", position / 4, " is not finite");
          });
  backend_.elementwise(e);
}

void Crops::with_corners(const View& images, const CornerWork& use) const {
  const int64_t channels = shape_[3];
  const int64_t per_box = shape_[1] * shape_[2] * corners();
  const View table = images.reshaped({1, 1, images.count() / channels, channels});
  const Array rows(backend_, DType::kInt64, pixels_.view().shape);
  Expression e(rows.view().shape);
  e.store(rows.view(), maximum(e.load(pixels_.view()), 0));
  backend_.elementwise(e);
  // A smaller width than the true one keeps large crops in ranges of one box.
  const int64_t width = std::min<int64_t>(per_box * channels, 1 << 15);
  backend_.by_rows(shape_[0], width, [&](Backend& part, int64_t first, int64_t count) {
    const Array read(part, images.dtype, {count, shape_[1], shape_[2], corners(), channels});
    part.gather({table, rows.view().sliced(0, first, count).reshaped({1, count * per_box}),
                 read.view().reshaped({1, 1, count * per_box, channels}),
                 [](int64_t, int64_t) { return "a crop reads outside its image"; }});
    use(part, first, read.view());
  });
}

void Crops::cut(const View& images, float outside, const View& output) const {
  if (output.count() == 0) return;
  if (Shortcuts* shortcuts = shortcuts_for(images)) {
    shortcuts->cut_crops(samples(), images, outside, output);
    return;
  }
  with_corners(images, [&](Backend& part, int64_t first, const View& read) {
    const auto range = [&](const View& view) { return view.sliced(0, first, read.shape[0]); };
    Expression e(range(output).shape);
    Value value = corner_value(e, read, 0);
    if (is_bilinear_) {
      const auto between = [&](Value a, Value b, int direction) {
        return a + (b - a) * e.load(entry_of(range(fractions_.view()), direction));
      };
      const Value top = between(value, corner_value(e, read, 1), 1);
      const Value bottom_left = corner_value(e, read, 2);
      value = between(top, between(bottom_left, corner_value(e, read, 3), 1), 0);
    }
    const Value is_inside = e.load(entry_of(range(pixels_.view()), 0)) >= 0;
    e.store(range(output), select(is_inside, value, e.parameter(DType::kFloat32, outside)));
    part.elementwise(e);
  });
}

void Crops::image_gradient(const View& gradient, const View& output) const {
  if (output.count() == 0) return;
  const int64_t channels = shape_[3];
  const DType type = compute_type(output.dtype);
  std::optional<Array> wide;
  const View sums = type == output.dtype ? output : wide.emplace(backend_, type, images_).view();
  fill(backend_, sums, 0);
  if (Shortcuts* shortcuts = shortcuts_for(output)) {
    shortcuts->add_crop_gradients(samples(), gradient, output);
    return;
  }
  // The boxes are taken a few at a time, which bounds the memory and changes no bit.
  const int64_t per_box = shape_[1] * shape_[2] * corners();
  const int64_t elements = backend_.is_gpu() ? 1 << 26 : 1 << 18;
  const int64_t together = std::max<int64_t>(elements / (per_box * channels), 1);
  for (int64_t first = 0; first < shape_[0]; first += together) {
    const int64_t count = std::min(together, shape_[0] - first);
    const auto range = [&](const View& view) { return view.sliced(0, first, count); };
    const Array shares(backend_, type, {count, shape_[1], shape_[2], corners(), channels});
    Expression e(range(gradient).shape);
    const Value incoming = e.load(range(gradient));
    const auto weight = [&](int direction, int is_after) {
      const Value fraction = e.load(entry_of(range(fractions_.view()), direction));
      return is_after != 0 ? fraction : like(fraction, 1) - fraction;
    };
    for (int corner = 0; corner < corners(); ++corner) {
      Value share = incoming;
      if (is_bilinear_) share = share * weight(0, corner / 2);
      if (is_bilinear_) share = share * weight(1, corner % 2);
      e.store(entry_of(shares.view(), corner), share.type == type ? share : cast(share, type));
    }
    backend_.elementwise(e);
    backend_.scatter({Function::kAdd, sums.reshaped({sums.count() / channels, channels}),
                      range(pixels_.view()).reshaped({count * per_box}),
                      shares.view().reshaped({count * per_box, channels})});
  }
  if (wide) convert_storage(backend_, sums, output);
}

void Crops::box_gradient(const View& gradient, const View& images, const View& output) const {
  if (gradient.count() == 0) {
    fill(backend_, output, 0);
    return;
  }
  // The gradient for each sample's position, downwards and to the right.
  const Array slopes(backend_, DType::kFloat32, fractions_.view().shape);
  with_corners(images, [&](Backend& part, int64_t first, const View& read) {
    const auto range = [&](const View& view) { return view.sliced(0, first, read.shape[0]); };
    for (const int direction : {0, 1}) {
      Expression terms(range(gradient).shape);
      const auto rise = [&](int corner) {
        const Value from = corner_value(terms, read, corner);
        return corner_value(terms, read, corner + 2 - direction) - from;
      };
      const Value across = terms.load(entry_of(range(fractions_.view()), 1 - direction));
      const Value near = (like(across, 1) - across) * rise(0);
      const Value slope = near + across * rise(1 + direction);
      terms.yield(slope * terms.load(range(gradient)));
      Expression e(collapse_axes(terms.shape(), {3}));
      const Value sum = e.result(DType::kFloat32);
      e.store(entry_of(range(slopes.view()), direction),
              select(e.load(entry_of(range(pixels_.view()), 0)) >= 0, sum, like(sum, 0)));
      part.reduce({Function::kAdd, {3}, terms, e});
    }
  });
  for (int side = 0; side < 4; ++side) {
    const int axis = 1 + side % 2;
    const auto last = static_cast<float>(images_[axis] - 1);
    Expression terms(collapse_axes(shape_, {3}));
    Value pull = terms.parameter(DType::kFloat32, last / 2);
    if (shape_[axis] > 1) {
      const Value extent = terms.parameter(DType::kFloat32, last);
      pull = cast(terms.coordinate(DType::kInt32, axis), DType::kFloat32) *
             (extent / terms.parameter(DType::kFloat32, shape_[axis] - 1));
      if (side < 2) pull = extent - pull;
    }
    terms.yield(pull * terms.load(entry_of(slopes.view(), axis - 1)));
    backend_.reduce({Function::kAdd,
                     {1, 2},
                     terms,
                     Expression::writing(output.sliced(1, side, 1).expanded(1).expanded(1))});
  }
}

}  // namespace samebits::ops

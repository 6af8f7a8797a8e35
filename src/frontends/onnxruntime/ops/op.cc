#include "frontends/onnxruntime/ops/op.h"

#include <algorithm>

#include "core/storage.h"
#include "ops/elementwise.h"

namespace samebits::onnx {
namespace {

// A longer list of axes, sizes or scales is refused.
constexpr int64_t kMostListed = 1 << 20;

// Even an empty tensor must have strides that fit in 63 bits.
void require_possible(const Dims& shape) {
  int64_t room = INT64_MAX / 8;
  for (const int64_t extent : shape) {
    require(0 <= extent && extent <= room, "an output would have shape ", shape);
    room /= std::max<int64_t>(extent, 1);
  }
}

}  // namespace

View Op::operator[](int index) const {
  require(has(index), "input ", index, " is missing");
  return call_.input(index);
}

std::vector<View> Op::inputs() const {
  std::vector<View> views(input_count());
  require(!views.empty(), "there are no inputs");
  for (int i = 0; i < input_count(); ++i) views[i] = (*this)[i];
  return views;
}

std::optional<View> Op::optional(int index) const {
  return has(index) ? std::optional((*this)[index]) : std::nullopt;
}

View Op::ranked(int index, int rank, const char* name) const {
  View view = (*this)[index];
  require(view.rank() == rank, name, " must have rank ", rank, ", but has shape ", view.shape);
  return view;
}

View Op::shaped(int index, const Dims& shape, const char* name) const {
  View view = (*this)[index];
  const auto fits = [](int64_t wanted, int64_t given) { return wanted == -1 || wanted == given; };
  require(std::ranges::equal(shape, view.shape, fits), name, " must have shape ", shape,
          shape.contains(-1) ? " (-1 is any extent)" : "", ", but has ", view.shape);
  return view;
}

std::optional<View> Op::optional(int index, const Dims& shape, const char* name) const {
  return has(index) ? std::optional(shaped(index, shape, name)) : std::nullopt;
}

View Op::scalar(int index, const char* name) const {
  const View view = (*this)[index];
  require(view.count() == 1, name, " must have one element, but has shape ", view.shape);
  return view.reshaped({});
}

Dims Op::integers(int index) const {
  const View view = (*this)[index];
  require(!is_float(view.dtype), "input ", index, " must hold integers");
  return call_.integers(index);
}

int64_t Op::integer(int index, const char* name) const {
  scalar(index, name);
  return integers(index)[0];
}

std::vector<double> Op::numbers(int index) const {
  const View view = (*this)[index];
  require(view.count() <= kMostListed, "input ", index, " has ", view.count(), " elements");
  std::vector<double> values(view.count());
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const Scalar element = load_element(view.dtype, view.address(i));
    values[i] = visit_compute_type(
        view.dtype, [&]<class T>(T) { return static_cast<double>(from_scalar<T>(element)); });
  }
  return values;
}

double Op::number(int index, const char* name) const {
  scalar(index, name);
  return numbers(index)[0];
}

Dims Op::integers(int index, const char* attribute) const {
  return has(index) ? integers(index) : node.get(attribute, Dims());
}

View Op::image(int index) const {
  const View view = (*this)[index];
  require(view.rank() >= 2, "the input needs a batch and channels, but has shape ", view.shape);
  return view.moved(channel_axis(view.rank()), view.rank() - 1);
}

View Op::image_output(const Dims& shape) {
  const int last = shape.size() - 1;
  Dims stored = shape.part(0, last);
  stored.insert(channel_axis(shape.size()), shape.back());
  return output(stored).moved(channel_axis(shape.size()), last);
}

View Op::output(const Dims& shape, int index) {
  require_possible(shape);
  require(index < call_.output_count(), "output ", index, " is missing");
  return call_.output(index, shape);
}

View Op::output_or_array(int index, DType dtype, const Dims& shape) {
  return wants(index) ? output(shape, index) : array(dtype, shape);
}

void Op::give_as(const View& view, const Dims& shape, int index) {
  if (!wants(index)) return;
  const View result = output(shape, index).reshaped(view.shape);
  if (result.count() == 0) return;
  if (view.dtype == result.dtype) {
    backend().copy(view, result);
  } else {
    ops::cast(backend(), view, result);
  }
}

void Op::give_integers(const Dims& shape, const Dims& values) {
  call_.output_integers(0, shape, values);
}

void Op::alias(const Dims& shape) {
  require_possible(shape);
  call_.alias(0, 0, shape);
}

void Op::finish() {
  for (int i = 0; i < call_.output_count(); ++i) {
    if (!wants(i)) call_.output(i, {0});
  }
}

}  // namespace samebits::onnx

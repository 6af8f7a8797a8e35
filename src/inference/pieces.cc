#include "inference/pieces.h"

#include "core/storage.h"
#include "ops/joining.h"

namespace samebits::inference {

std::shared_ptr<Datum> scalar_datum(DType dtype, int64_t value) {
  const Tensor tensor = host_tensor(dtype, {});
  store_element(dtype, tensor.view().address(), scalar_of(dtype, value));
  return Datum::of(tensor, Side::kHost);
}

std::shared_ptr<Datum> piece_of(const Devices& devices, Datum& whole, int axis, int64_t first,
                                int64_t count) {
  const Side side = devices.main_side();
  const View view = devices.fetch(whole, side).view().sliced(axis, first, count);
  const Tensor piece = devices.allocate(side, view.dtype, view.shape);
  devices.backend(side).copy(view, piece.view());
  return Datum::of(piece, side);
}

std::shared_ptr<Datum> item_of(const Devices& devices, Datum& whole, int axis, int64_t index) {
  return piece_of(devices, whole, axis, index, 1)
      ->viewed_as(whole.dtype, remove_axes(whole.shape, {axis}));
}

std::shared_ptr<Datum> joined(const Devices& devices, const Data& pieces, int64_t axis,
                              bool is_new_axis) {
  require(!pieces.empty(), "there is nothing to join");
  const Side side = devices.main_side();
  const int place = resolve_axis(axis, pieces[0]->shape.size() + (is_new_axis ? 1 : 0));
  std::vector<View> views;
  for (const auto& piece : pieces) views.push_back(devices.fetch(*piece, side).view());
  const Tensor whole =
      devices.allocate(side, views[0].dtype,
                       (is_new_axis ? ops::stacked_shape : ops::concatenated_shape)(views, place));
  (is_new_axis ? ops::stack : ops::concatenate)(devices.backend(side), views, place, whole.view());
  return Datum::of(whole, side);
}

}  // namespace samebits::inference

#include "inference/devices.h"

#include "core/storage.h"
#include "platform/host_memory.h"

namespace samebits::inference {

std::shared_ptr<Datum> Datum::of(const Tensor& tensor, Side side) {
  auto datum = std::make_shared<Datum>(Datum{tensor.dtype, tensor.shape});
  (side == Side::kGpu ? datum->on_gpu : datum->on_host) = tensor;
  return datum;
}

std::shared_ptr<Datum> Datum::list(Data items) {
  return std::make_shared<Datum>(Datum{.shape = {}, .items = std::move(items)});
}

std::shared_ptr<Datum> Datum::viewed_as(DType new_dtype, const Dims& new_shape) const {
  auto datum = std::make_shared<Datum>(Datum{new_dtype, new_shape});
  ensure(datum->bytes() == bytes(), "cannot view ", shape, " as ", new_shape);
  if (on_host) datum->on_host = on_host->viewed_as(new_dtype, new_shape);
  if (on_gpu) datum->on_gpu = on_gpu->viewed_as(new_dtype, new_shape);
  return datum;
}

Tensor host_tensor(DType dtype, const Dims& shape) {
  const int64_t bytes = element_count({element_count(shape), size_of(dtype)});
  if (bytes == 0) return {dtype, shape, nullptr, nullptr};
  const std::shared_ptr<void> memory(allocate_on_host(bytes), release_on_host);
  return {dtype, shape, memory.get(), memory};
}

Tensor Devices::allocate(Side side, DType dtype, const Dims& shape) const {
  if (side == Side::kHost || shape.contains(0)) return host_tensor(dtype, shape);
  const auto array = std::make_shared<const Array>(*gpu, dtype, shape);
  return {dtype, shape, array->view().base, array};
}

const Tensor& Devices::fetch(Datum& datum, Side side) const {
  std::optional<Tensor>& wanted = side == Side::kGpu ? datum.on_gpu : datum.on_host;
  if (wanted) return *wanted;
  const std::optional<Tensor>& present = side == Side::kGpu ? datum.on_host : datum.on_gpu;
  if (!present) fail(Code::kInvalidArgument, "expected a tensor, but got a sequence");
  Tensor copy = allocate(side, datum.dtype, datum.shape);
  if (copy.data != nullptr && side == Side::kGpu)
    gpu->upload(copy.data, present->data, copy.bytes());
  if (copy.data != nullptr && side == Side::kHost)
    gpu->download(copy.data, present->data, copy.bytes());
  return wanted.emplace(std::move(copy));
}

int64_t Devices::read_integer(Datum& datum, const char* name) const {
  require(element_count(datum.shape) == 1, name, " must have one element, but has shape ",
          datum.shape);
  const View view = fetch(datum, Side::kHost).view();
  return integer_of(view.dtype, load_element(view.dtype, view.address()));
}

}  // namespace samebits::inference

// The data of a running model, and the back ends between which it moves.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "graph/run_context.h"
#include "runtime/observer.h"

namespace samebits::inference {

using graph::Tensor;

enum class Side : uint8_t { kHost, kGpu };

struct Datum;
using Data = std::vector<std::shared_ptr<Datum>>;

// A tensor, or a list of tensors. Its elements never change, but it gains a copy on the other side
// when an op there needs one.
struct Datum {
  static std::shared_ptr<Datum> of(const Tensor& tensor, Side side);
  static std::shared_ptr<Datum> list(Data items);
  // The same memory, on both sides, with another type and shape.
  std::shared_ptr<Datum> viewed_as(DType new_dtype, const Dims& new_shape) const;
  int64_t bytes() const { return element_count(shape) * size_of(dtype); }

  DType dtype = DType::kFloat32;
  Dims shape;
  std::optional<Tensor> on_host = {};
  std::optional<Tensor> on_gpu = {};
  Data items = {};  // Of a list.
};

Tensor host_tensor(DType dtype, const Dims& shape);

// What one run works with. Runs that share a GPU must not overlap in time.
struct Devices {
  // Where ops run, unless they have a reason to run on the host.
  Side main_side() const { return gpu != nullptr ? Side::kGpu : Side::kHost; }
  Backend& backend(Side side) const { return side == Side::kGpu ? *gpu : cpu; }
  Tensor allocate(Side side, DType dtype, const Dims& shape) const;
  // The datum's tensor on that side, to which it is copied if need be.
  const Tensor& fetch(Datum& datum, Side side) const;
  // The first element of a tensor of integers or booleans. Fails unless there is exactly one.
  int64_t read_integer(Datum& datum, const char* name) const;

  Backend& cpu;
  Backend* gpu = nullptr;
  Observer* observer = nullptr;
  std::atomic<int64_t>* plan_count = nullptr;  // Counts the plans that are made.
};

}  // namespace samebits::inference

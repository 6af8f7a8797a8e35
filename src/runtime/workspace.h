// Arrays on a back end that live as long as one piece of work, for checks and benchmarks.
#pragma once

#include <cstring>
#include <list>
#include <span>
#include <vector>

#include "core/backend.h"

namespace samebits {

class Workspace {
 public:
  explicit Workspace(Backend& backend) : backend_(backend) {}

  Backend& backend() const { return backend_; }
  View make(DType dtype, const Dims& shape) {
    return arrays_.emplace_back(backend_, dtype, shape).view();
  }

  // Each element is the low bytes of one of `bits`.
  View put(DType dtype, const Dims& shape, std::span<const uint64_t> bits) {
    View view = make(dtype, shape);
    ensure(std::ssize(bits) == view.count(), bits.size(), " elements do not fill ", shape);
    const int64_t size = size_of(dtype);
    std::vector<std::byte> bytes(bits.size() * size);
    for (size_t i = 0; i < bits.size(); ++i) std::memcpy(&bytes[i * size], &bits[i], size);
    backend_.upload(view.base, bytes.data(), std::ssize(bytes));
    return view;
  }

  // The bits of each element of a row-major view.
  std::vector<uint64_t> get(const View& view) const {
    const int64_t size = size_of(view.dtype);
    std::vector<std::byte> bytes(view.count() * size);
    backend_.download(bytes.data(), view.address(), std::ssize(bytes));
    std::vector<uint64_t> bits(view.count());
    for (size_t i = 0; i < bits.size(); ++i) std::memcpy(&bits[i], &bytes[i * size], size);
    return bits;
  }

 private:
  Backend& backend_;
  std::list<Array> arrays_;
};

}  // namespace samebits

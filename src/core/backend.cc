#include "core/backend.h"

#include <algorithm>
#include <cstring>
#include <new>

namespace samebits {
namespace {

constexpr std::align_val_t kAlignment{64};

}  // namespace

void* HostBackend::allocate(int64_t bytes) {
  void* memory = ::operator new(std::max<int64_t>(bytes, 1), kAlignment, std::nothrow);
  if (memory == nullptr)
    fail(Code::kResourceExhausted, "no room for ", bytes, " bytes on the host");
  return memory;
}

void HostBackend::release(void* memory) noexcept { ::operator delete(memory, kAlignment); }

void HostBackend::upload(void* memory, const void* host, int64_t bytes) {
  if (bytes > 0) std::memcpy(memory, host, bytes);
}

void HostBackend::download(void* host, const void* memory, int64_t bytes) {
  if (bytes > 0) std::memcpy(host, memory, bytes);
}

Array::Array(Backend& backend, DType dtype, const Dims& shape)
    : backend_(backend), view_(View::row_major(dtype, nullptr, shape)) {
  view_.base = backend.allocate(element_count({view_.count(), size_of(dtype)}));
}

}  // namespace samebits

#include "backends/opencl/buffers.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/shape.h"
#include "core/status.h"

namespace samebits::opencl {
namespace {

constexpr int64_t kSmallestBuffer = 256;
constexpr int64_t kIdleAllowance = int64_t{64} << 20;
constexpr int64_t kMostRememberedBytes = 64;
constexpr size_t kMostIdleBuffers = 4096;

// Eight sizes to each power of two waste at most an eighth, and let near sizes share buffers.
int64_t size_class(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
  return round_up(std::max<int64_t>(bytes, 1), std::max(step, kSmallestBuffer));
}

std::byte* reserve_addresses(int64_t bytes) {
  void* address = mmap(nullptr, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANON | MAP_NORESERVE, -1, 0);
  if (address == MAP_FAILED)
    fail(Code::kResourceExhausted, "no address space for ", bytes, " bytes");
  return static_cast<std::byte*>(address);
}

}  // namespace

BufferPool::Buffer::Buffer(ContextId context, int64_t bytes)
    : handle(create("clCreateBuffer", api().CreateBuffer, context, kReadWrite, bytes, nullptr)),
      bytes(bytes),
      address(reserve_addresses(bytes)) {}

BufferPool::Buffer::~Buffer() { munmap(address, bytes); }

void* BufferPool::allocate(int64_t bytes) {
  if (bytes > largest_buffer_bytes_) {
    fail(Code::kResourceExhausted, "a buffer of ", bytes, " bytes exceeds the device's limit of ",
         largest_buffer_bytes_);
  }
  const int64_t size = std::min(size_class(bytes), largest_buffer_bytes_);
  const std::lock_guard lock(mutex_);
  const auto found = std::find_if(idle_.begin(), idle_.end(),
                                  [&](const Buffer& buffer) { return buffer.bytes == size; });
  if (found != idle_.end()) {
    idle_bytes_ -= size;
    busy_.splice(busy_.begin(), idle_, found);
  } else {
    // Many drivers allocate at first use, when it is too late to free anything, so count here.
    if (busy_bytes_ + size > memory_bytes_) {
      fail(Code::kResourceExhausted, "no room for ", bytes, " bytes: ", busy_bytes_,
           " of the device's ", memory_bytes_, " are in use");
    }
    trim_idle(memory_bytes_ - busy_bytes_ - size);
    try {
      busy_.emplace_front(context_, size);
    } catch (const Error&) {
      trim_idle(0);
      busy_.emplace_front(context_, size);
    }
    by_address_[busy_.front().address] = busy_.begin();
  }
  busy_bytes_ += size;
  peak_busy_bytes_ = std::max(peak_busy_bytes_, busy_bytes_);
  return busy_.front().address;
}

void BufferPool::release(void* memory) noexcept {
  const std::lock_guard lock(mutex_);
  const auto found = by_address_.find(static_cast<std::byte*>(memory));
  if (found == by_address_.end()) return;
  busy_bytes_ -= found->second->bytes;
  idle_bytes_ += found->second->bytes;
  idle_.splice(idle_.begin(), busy_, found->second);
  trim_idle(peak_busy_bytes_ + kIdleAllowance);
}

void BufferPool::trim_idle(int64_t bytes) {
  while (idle_bytes_ > bytes || idle_.size() > kMostIdleBuffers) {
    idle_bytes_ -= idle_.back().bytes;
    by_address_.erase(idle_.back().address);
    idle_.pop_back();
  }
}

Location BufferPool::locate(const void* address) {
  const auto* byte = static_cast<const std::byte*>(address);
  const std::lock_guard lock(mutex_);
  const auto after = by_address_.upper_bound(byte);
  if (after != by_address_.begin()) {
    Buffer& buffer = *std::prev(after)->second;
    if (byte - buffer.address < buffer.bytes) {
      buffer.remembered.clear();
      return {buffer.handle.get(), static_cast<size_t>(byte - buffer.address)};
    }
  }
  fail(Code::kInternal, "address ", address, " is not in this device's memory");
}

void BufferPool::remember(const void* memory, const void* host, int64_t bytes) {
  if (bytes > kMostRememberedBytes) return;
  const auto* first = static_cast<const std::byte*>(host);
  const std::lock_guard lock(mutex_);
  const auto found = by_address_.find(static_cast<const std::byte*>(memory));
  if (found != by_address_.end()) found->second->remembered.assign(first, first + bytes);
}

bool BufferPool::recall(void* host, const void* memory, int64_t bytes) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_address_.find(static_cast<const std::byte*>(memory));
  if (found == by_address_.end() || std::ssize(found->second->remembered) < bytes) return false;
  std::memcpy(host, found->second->remembered.data(), bytes);
  return true;
}

}  // namespace samebits::opencl

// A vector that keeps its first few elements inline, so that a small op allocates nothing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace samebits {

template <class T, int kInline>
class SmallVector {
 public:
  using value_type = T;

  SmallVector() = default;
  SmallVector(int count, const T& value) { resize(count, value); }
  SmallVector(std::initializer_list<T> values) { append(values); }
  SmallVector(const SmallVector& other) { fill_from(other); }
  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      clear();
      fill_from(other);
    }
    return *this;
  }
  SmallVector(SmallVector&& other) noexcept { take_from(other); }
  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      clear();
      take_from(other);
    }
    return *this;
  }
  ~SmallVector() {
    clear();
    release();
  }

  int size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](ptrdiff_t i) { return data_[i]; }
  const T& operator[](ptrdiff_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  // `value` may be an element of this vector.
  void push_back(const T& value) {
    if (size_ < capacity_) {
      new (data_ + size_) T(value);
    } else {
      grow(value);
    }
    ++size_;
  }
  void pop_back() { data_[--size_].~T(); }
  void clear() {
    std::destroy(begin(), end());
    size_ = 0;
  }
  void resize(int count, const T& value) {
    while (size_ > count) pop_back();
    while (size_ < count) push_back(value);
  }
  template <class Range>
  void append(const Range& values) {
    for (const auto& value : values) push_back(value);
  }
  void insert(int position, const T& value) {
    push_back(value);
    std::rotate(begin() + position, end() - 1, end());
  }
  void erase(int position) {
    std::rotate(begin() + position, begin() + position + 1, end());
    pop_back();
  }
  // A copy of the elements in [first, last).
  SmallVector part(int first, int last) const {
    SmallVector result;
    for (int i = first; i < last; ++i) result.push_back(data_[i]);
    return result;
  }
  bool contains(const T& value) const { return std::find(begin(), end(), value) != end(); }
  bool operator==(const SmallVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  // This vector must be empty. Shapes and strides are copied all the time, and moving their whole
  // inline storage takes a few instructions and no loop.
  void fill_from(const SmallVector& other) {
    if constexpr (std::is_trivially_copyable_v<T> && sizeof storage_ <= 64) {
      if (other.size_ <= kInline) {
        // NOLINTNEXTLINE(bugprone-bitwise-pointer-cast): T may well be a pointer.
        std::memcpy(data_, other.data_, sizeof storage_);
        size_ = other.size_;
        return;
      }
    }
    if (other.size_ <= capacity_) {
      std::uninitialized_copy(other.begin(), other.end(), data_);
      size_ = other.size_;
    } else {
      append(other);
    }
  }

  // This vector must be empty.
  void take_from(SmallVector& other) noexcept {
    if (other.capacity_ == kInline) {
      if constexpr (std::is_trivially_copyable_v<T>) {
        fill_from(other);
      } else {
        std::uninitialized_move(other.begin(), other.end(), data_);
        size_ = other.size_;
      }
      return;
    }
    release();
    data_ = std::exchange(other.data_, reinterpret_cast<T*>(other.storage_));
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, kInline);
  }

  [[gnu::noinline]] void grow(const T& value) {
    T* larger = std::allocator<T>().allocate(2 * static_cast<size_t>(capacity_));
    new (larger + size_) T(value);
    std::uninitialized_move(begin(), end(), larger);
    std::destroy(begin(), end());
    release();
    data_ = larger;
    capacity_ *= 2;
  }
  void release() {
    if (capacity_ > kInline) std::allocator<T>().deallocate(data_, capacity_);
  }

  T* data_ = reinterpret_cast<T*>(storage_);
  int size_ = 0;
  int capacity_ = kInline;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): T may well be a pointer.
  alignas(T) std::byte storage_[kInline * sizeof(T)];
};

}  // namespace samebits

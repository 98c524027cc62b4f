#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "core/base/buffer.h"

namespace linserve::server {

// Memory that grows by moving a large block's pages, where a vector or jemalloc would copy them.
class GrowingBytes {
 public:
  GrowingBytes() = default;
  GrowingBytes(const GrowingBytes&) = delete;
  GrowingBytes& operator=(const GrowingBytes&) = delete;
  ~GrowingBytes();

  void* data() const { return data_; }
  size_t capacity() const { return capacity_; }
  void Grow(size_t least);
  // `size` is above zero.
  void Shrink(size_t size);

 private:
  void* data_ = nullptr;
  size_t capacity_ = 0;
  bool mapped_ = false;
};

// An array of numbers in such memory. An upload therefore never holds a column twice.
template <typename T>
class GrowingArray {
 public:
  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(T); }
  const T* begin() const { return static_cast<T*>(memory_->data()); }
  const T* end() const { return begin() + size_; }
  std::span<const std::byte> AsBytes() const { return std::as_bytes(std::span(begin(), size_)); }

  // Adds `count` elements for the caller to fill.
  T* Extend(size_t count) {
    const size_t needed = (size_ + count) * sizeof(T);
    if (needed > memory_->capacity()) memory_->Grow(needed);
    return static_cast<T*>(memory_->data()) + std::exchange(size_, size_ + count);
  }

  template <typename Values>
  void Append(const Values& values) {
    std::copy(values.begin(), values.end(), Extend(values.size()));
  }

  void Append(size_t count, T value) { std::fill_n(Extend(count), count, value); }

  // Hands the elements over and leaves this array empty.
  Buffer<T> Release() {
    if (size_ == 0) return {};
    memory_->Shrink(bytes());
    const std::span<const T> values(begin(), std::exchange(size_, 0));
    return Buffer<T>::View(values, std::exchange(memory_, std::make_shared<GrowingBytes>()));
  }

 private:
  std::shared_ptr<GrowingBytes> memory_ = std::make_shared<GrowingBytes>();
  size_t size_ = 0;
};

}  // namespace linserve::server

#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>
#include <utility>

#include "core/base/buffer.h"

namespace linserve::server {

// An array of numbers that grows by realloc, which moves a large block's pages where a vector would
// copy them. An upload therefore never holds a column twice.
template <typename T>
class GrowingArray {
 public:
  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(T); }
  const T* begin() const { return values_.get(); }
  const T* end() const { return begin() + size_; }

  // Adds `count` elements for the caller to fill.
  T* Extend(size_t count) {
    if (size_ + count > capacity_) Reallocate(std::max(size_ + count, capacity_ + capacity_ / 2));
    return values_.get() + std::exchange(size_, size_ + count);
  }

  template <typename Values>
  void Append(const Values& values) {
    std::copy(values.begin(), values.end(), Extend(values.size()));
  }

  void Append(size_t count, T value) { std::fill_n(Extend(count), count, value); }

  // Hands the elements over and leaves this array empty.
  Buffer<T> Release() {
    if (size_ == 0) return {};
    Reallocate(size_);
    const std::shared_ptr<T> owner = std::move(values_);
    capacity_ = 0;
    return Buffer<T>::View({owner.get(), std::exchange(size_, 0)}, owner);
  }

 private:
  struct Free {
    void operator()(T* values) const { std::free(values); }
  };

  void Reallocate(size_t capacity) {
    T* const old = values_.release();
    T* const moved = static_cast<T*>(std::realloc(old, capacity * sizeof(T)));
    values_.reset(moved == nullptr ? old : moved);
    if (moved == nullptr) throw std::bad_alloc();
    capacity_ = capacity;
  }

  std::unique_ptr<T, Free> values_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace linserve::server

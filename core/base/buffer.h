#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace linserve {

// An immutable array whose copies share their elements.
template <typename T>
class Buffer {
 public:
  Buffer() = default;

  Buffer(std::vector<T> values) {  // Implicit: a vector is the usual way to make one.
    auto owner = std::make_shared<const std::vector<T>>(std::move(values));
    values_ = *owner;
    owner_ = std::move(owner);
  }

  // Refers to memory that `owner` keeps alive or, without one, that outlives every copy.
  static Buffer View(std::span<const T> values, const std::shared_ptr<const void>& owner = {}) {
    Buffer buffer;
    buffer.values_ = values;
    buffer.owner_ = owner;
    return buffer;
  }

  Buffer Slice(size_t first, size_t count) const {
    return View(values_.subspan(first, count), owner_);
  }

  const T* data() const { return values_.data(); }
  size_t size() const { return values_.size(); }
  bool empty() const { return values_.empty(); }
  const T& operator[](size_t i) const { return values_[i]; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size(); }

 private:
  std::span<const T> values_;
  std::shared_ptr<const void> owner_;
};

}  // namespace linserve

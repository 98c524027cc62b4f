#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/base/buffer.h"

namespace linserve::server {

// An array of a caller in this process. It stays in place and unchanged until the call has ended.
struct LentArray {
  const void* data = nullptr;
  size_t count = 0;
  size_t item_bytes = 0;
  std::shared_ptr<const void> owner;  // of a copy, where the caller's elements lay apart

  // Empty if the elements have another size.
  template <typename T>
  Buffer<T> As() const {
    return Buffer<T>::View({static_cast<const T*>(data), item_bytes == sizeof(T) ? count : 0},
                           owner);
  }
};

// For each column of a message's table, the arrays that take the place of its packed cells: one, or
// a sparse column's row starts, indices and values. No message on a wire can have any.
using LentArrays = std::vector<std::vector<LentArray>>;

}  // namespace linserve::server

#include "server/codec/growing_array.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

namespace linserve::server {
namespace {

// From this size on, the bytes are pages of their own.
constexpr size_t kLeastMapped = size_t{1} << 20;
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

GrowingBytes::~GrowingBytes() {
  if (mapped_) {
    munmap(data_, capacity_);
  } else {
    std::free(data_);
  }
}

void GrowingBytes::Grow(size_t least) {
  // Pages move without a copy, and those not yet used still count against a ulimit.
  size_t capacity = std::max(least, capacity_ + capacity_ / (mapped_ ? 8 : 2));
  if (capacity < kLeastMapped) {
    void* moved = std::realloc(data_, capacity);
    if (moved == nullptr) throw std::bad_alloc();
    data_ = moved;
    capacity_ = capacity;
    return;
  }
  // Whole huge pages let the system align them. Filling those takes a third of the time.
  capacity = (capacity + kHugePage - 1) / kHugePage * kHugePage;
  void* moved =
      mapped_ ? mremap(data_, capacity_, capacity, MREMAP_MAYMOVE)
              : mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (moved == MAP_FAILED) throw std::bad_alloc();
  madvise(moved, capacity, MADV_HUGEPAGE);
  if (!mapped_ && data_ != nullptr) {
    std::memcpy(moved, data_, capacity_);
    std::free(data_);
  }
  data_ = moved;
  capacity_ = capacity;
  mapped_ = true;
}

void GrowingBytes::Shrink(size_t size) {
  void* moved = mapped_ ? mremap(data_, capacity_, size, 0) : std::realloc(data_, size);
  if (moved == nullptr || moved == MAP_FAILED) return;
  data_ = moved;
  capacity_ = size;
}

}  // namespace linserve::server

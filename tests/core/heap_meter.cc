#include "tests/core/heap_meter.h"

#include <malloc.h>

#include <atomic>
#include <cerrno>
#include <cstddef>

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define LINSERVE_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define LINSERVE_SANITIZED
#endif
#endif

namespace linserve::heap {
namespace {

std::atomic<int64_t> in_use = 0;
std::atomic<int64_t> peak = 0;

}  // namespace

int64_t InUse() { return in_use; }
int64_t TakePeak() { return peak.exchange(in_use); }

#ifdef LINSERVE_SANITIZED
bool Measured() { return false; }
#else
bool Measured() { return true; }

namespace {

void* Counted(void* block) {
  const int64_t now = in_use += static_cast<int64_t>(malloc_usable_size(block));
  for (int64_t most = peak; now > most && !peak.compare_exchange_weak(most, now);) {
  }
  return block;
}

void* Uncounted(void* block) {
  in_use -= static_cast<int64_t>(malloc_usable_size(block));
  return block;
}

}  // namespace

// NOLINTBEGIN: these are glibc's names.
extern "C" {
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
void __libc_free(void*);

void* malloc(size_t size) noexcept { return Counted(__libc_malloc(size)); }
void* calloc(size_t count, size_t size) noexcept { return Counted(__libc_calloc(count, size)); }
void* realloc(void* block, size_t size) noexcept {
  return Counted(__libc_realloc(Uncounted(block), size));
}
void* memalign(size_t unit, size_t size) noexcept { return Counted(__libc_memalign(unit, size)); }
void* aligned_alloc(size_t unit, size_t size) noexcept { return memalign(unit, size); }
int posix_memalign(void** block, size_t unit, size_t size) noexcept {
  *block = memalign(unit, size);
  return *block == nullptr ? ENOMEM : 0;
}
void free(void* block) noexcept { __libc_free(Uncounted(block)); }
}
// NOLINTEND
#endif

}  // namespace linserve::heap

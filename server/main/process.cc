#include "server/main/process.h"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <cstddef>
#include <string>

#ifdef LINSERVE_JEMALLOC
#include <fmt/core.h>
#include <jemalloc/jemalloc.h>

// glibc's allocator keeps each thread's peak for good. This one gives the system back what has been
// free for two seconds. Each arena is set up at the start, so they are few on any machine.
#define LINSERVE_MALLOC_OPTIONS                                                    \
  "background_thread:true,max_background_threads:1,dirty_decay_ms:2000,narenas:8," \
  "oversize_threshold:6291456"
const char* malloc_conf = LINSERVE_MALLOC_OPTIONS;

namespace {

// jemalloc retains the addresses of that memory, since unmapping them leaves holes in the memory
// map, and Linux limits a process to 65,530 pieces. But `ulimit -d` and `-v` count retained
// addresses as in use, and gRPC aborts where it cannot allocate. So under those it must unmap them.
void UnmapFreedMemoryUnderAUlimit() {
  for (const auto resource : {RLIMIT_DATA, RLIMIT_AS}) {
    rlimit limit{};
    if (getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
      malloc_conf = LINSERVE_MALLOC_OPTIONS ",retain:false";
    }
  }
}

// jemalloc reads its options when the first library starts. Only this section runs earlier.
[[gnu::used,
  gnu::section(".preinit_array")]] void (*const kAtStart)() = UnmapFreedMemoryUnderAUlimit;

}  // namespace
#endif

namespace linserve::server {

#ifdef LINSERVE_JEMALLOC
namespace {

// Allocations of 6 MiB or more have an arena of their own. With huge pages a fit spends far less
// time on faults. The size takes in a million doubles, and leaves out gRPC's usual message of 4
// MiB.
void TuneLargeAllocations() {
  void* probe = mallocx(size_t{8} << 20, 0);
  if (probe == nullptr) return;
  unsigned arena = 0;
  size_t size = sizeof(arena);
  const int failure =
      mallctl("arenas.lookup", &arena, &size, static_cast<void*>(&probe), sizeof(probe));
  dallocx(probe, 0);
  const std::string key = fmt::format("arena.{}.extent_hooks", arena);
  static extent_hooks_t* plain = nullptr;
  size = sizeof(void*);
  if (failure != 0 || arena == 0 ||
      mallctl(key.c_str(), static_cast<void*>(&plain), &size, nullptr, 0) != 0)
    return;
  static extent_hooks_t hooks = *plain;
  hooks.alloc = [](extent_hooks_t*, void* at, size_t bytes, size_t alignment, bool* zero,
                   bool* commit, unsigned index) {
    void* start = plain->alloc(plain, at, bytes, alignment, zero, commit, index);
    if (start != nullptr) madvise(start, bytes, MADV_HUGEPAGE);
    return start;
  };
  extent_hooks_t* huge = &hooks;
  mallctl(key.c_str(), nullptr, nullptr, static_cast<void*>(&huge), sizeof(void*));
  // jemalloc would give back any 6 MiB of freed pages at once, and each step of a fit would then
  // clear new ones. An arena takes settings only after its first use.
  const auto set = [](unsigned index, const char* option, auto value) {
    mallctl(fmt::format("arena.{}.{}", index, option).c_str(), nullptr, nullptr, &value,
            sizeof(value));
  };
  set(arena, "dirty_decay_ms", ssize_t{2000});
  for (unsigned index = 0; index <= arena; ++index) {
    if (void* first = mallocx(1, MALLOCX_ARENA(index) | MALLOCX_TCACHE_NONE)) dallocx(first, 0);
    set(index, "oversize_threshold", size_t{64} << 20);
  }
}

}  // namespace
#endif

void PrepareProcess() {
  // The soft limit is often 1,024, for the sake of programs that use select.
  rlimit descriptors{};
  getrlimit(RLIMIT_NOFILE, &descriptors);
  descriptors.rlim_cur = descriptors.rlim_max;
  setrlimit(RLIMIT_NOFILE, &descriptors);

#ifdef LINSERVE_JEMALLOC
  // Hundreds of stacks of the usual 8 MiB would use up a limit on the process's data. Sanitizers,
  // which bring their own allocator, need the room.
  constexpr size_t kStackBytes = size_t{1} << 20;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  pthread_setattr_default_np(&attributes);
  pthread_attr_destroy(&attributes);
  TuneLargeAllocations();
#endif
}

void PurgeFreedMemory() {
#ifdef LINSERVE_JEMALLOC
  mallctl(fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL).c_str(), nullptr, nullptr, nullptr, 0);
#endif
}

}  // namespace linserve::server

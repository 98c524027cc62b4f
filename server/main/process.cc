#include "server/main/process.h"

#include <pthread.h>
#include <sys/resource.h>

#include <cstddef>

#ifdef LINSERVE_JEMALLOC
#include <fmt/core.h>
#include <jemalloc/jemalloc.h>

// glibc's allocator keeps each thread's peak for good. This one unmaps what has been free for two
// seconds, so that it counts against no kind of limit.
const char* malloc_conf =
    "background_thread:true,max_background_threads:1,dirty_decay_ms:2000,retain:false";
#endif

namespace linserve::server {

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
#endif
}

void PurgeFreedMemory() {
#ifdef LINSERVE_JEMALLOC
  mallctl(fmt::format("arena.{}.purge", MALLCTL_ARENAS_ALL).c_str(), nullptr, nullptr, nullptr, 0);
#endif
}

}  // namespace linserve::server

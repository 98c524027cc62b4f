#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

namespace linserve::cli {

// Crashes, for the fuzzer to see, where a reader breaks a promise.
inline void Require(bool promise) {
  if (!promise) std::abort();
}

// The path of a file in memory that holds these bytes until the next call.
inline std::string MemoryFile(const uint8_t* bytes, size_t size) {
  static const int descriptor = memfd_create("fuzz", 0);
  Require(ftruncate(descriptor, 0) == 0);
  Require(pwrite(descriptor, bytes, size, 0) == static_cast<ssize_t>(size));
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace linserve::cli

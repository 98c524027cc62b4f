#pragma once

#include <cstddef>
#include <filesystem>

namespace linserve::server {

// What this process may use: the machine's, or less where a control group or ulimit says so.
struct Machine {
  size_t cores = 1;
  size_t memory = 0;
};

Machine ThisMachine();

// Whether the process can take `bytes` more, and leave 3/16 of `resident_limit` and of its
// ulimit. The rest is for gRPC, which aborts where it cannot allocate.
bool HasRoom(size_t bytes, size_t resident_limit);

// Applies the quotas of the process's control groups, of either version, and of their parents.
// `root` holds proc and sys.
Machine WithinControlGroups(Machine machine, const std::filesystem::path& root);

}  // namespace linserve::server

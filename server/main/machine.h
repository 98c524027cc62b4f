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

// Applies the quotas of the process's control groups, of either version, and of their parents.
// `root` holds proc and sys.
Machine WithinControlGroups(Machine machine, const std::filesystem::path& root);

}  // namespace linserve::server

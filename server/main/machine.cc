#include "server/main/machine.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

#include <absl/strings/str_split.h>
#include <oneapi/tbb/info.h>

namespace linserve::server {
namespace {

// The numbers at the start of a file. "max", which means no limit, gives none.
std::vector<double> NumbersIn(const std::filesystem::path& file) {
  std::ifstream stream(file);
  std::vector<double> numbers;
  for (double number = 0; stream >> number;) numbers.push_back(number);
  return numbers;
}

void ApplyGroup(const std::filesystem::path& group, Machine* machine) {
  std::vector<double> cpu;  // a quota and its period
  for (const char* file : {"cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"}) {
    for (const double number : NumbersIn(group / file)) cpu.push_back(number);
  }
  if (cpu.size() == 2 && cpu[0] > 0 && cpu[1] > 0) {
    machine->cores = std::min(machine->cores, static_cast<size_t>(std::ceil(cpu[0] / cpu[1])));
  }
  for (const char* file : {"memory.max", "memory.high", "memory.limit_in_bytes"}) {
    for (const double bytes : NumbersIn(group / file)) {
      if (bytes > 0) machine->memory = std::min(machine->memory, static_cast<size_t>(bytes));
    }
  }
}

}  // namespace

Machine WithinControlGroups(Machine machine, const std::filesystem::path& root) {
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // ID:CONTROLLERS:PATH, with no controllers in version 2.
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    // A container may see its own group at the top, whatever the path says.
    std::filesystem::path group = root / "sys/fs/cgroup" / parts[1];
    ApplyGroup(group, &machine);
    for (const auto& step : std::filesystem::path(parts[2]).relative_path()) {
      ApplyGroup(group /= step, &machine);
    }
  }
  return machine;
}

bool HasRoom(size_t bytes, size_t resident_limit) {
  const std::vector<double> pages = NumbersIn("/proc/self/statm");
  rlimit data{};
  if (pages.size() < 6 || getrlimit(RLIMIT_DATA, &data) != 0) return true;
  const auto fits = [&](double used_pages, size_t limit) {
    return used_pages * getpagesize() + static_cast<double>(bytes) <=
           0.8125 * static_cast<double>(limit);
  };
  return fits(pages[1], resident_limit) && fits(pages[5], data.rlim_cur);
}

Machine ThisMachine() {
  auto memory = static_cast<size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  if (rlimit data{}; getrlimit(RLIMIT_DATA, &data) == 0)
    memory = std::min<size_t>(memory, data.rlim_cur);
  return WithinControlGroups({static_cast<size_t>(tbb::info::default_concurrency()), memory}, "/");
}

}  // namespace linserve::server

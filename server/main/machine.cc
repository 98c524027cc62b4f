#include "server/main/machine.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <string>
#include <vector>

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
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

// Where a hierarchy of control groups is mounted, and which of its groups is at the top there.
struct Mount {
  std::filesystem::path folder;
  std::filesystem::path top = "/";
};

// `controllers` is a list with commas, in any order, or empty for version 2.
std::vector<Mount> MountsOf(const std::string& controllers, const std::filesystem::path& root) {
  const std::string wanted = controllers.substr(0, controllers.find(','));
  std::vector<Mount> mounts;
  std::ifstream table(root / "proc/self/mountinfo");
  for (std::string line; std::getline(table, line);) {
    // ID PARENT DEVICE TOP FOLDER OPTIONS [TAGS...] - TYPE SOURCE CONTROLLERS
    const std::vector<std::string> fields = absl::StrSplit(line, ' ');
    const auto dash = std::ranges::find(fields, "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) continue;
    const bool matches =
        wanted.empty()
            ? dash[1] == "cgroup2"
            : dash[1] == "cgroup" && absl::StrContains("," + dash[3] + ",", "," + wanted + ",");
    // Spaces in a path are written in octal.
    std::string top;
    std::string folder;
    if (matches && absl::CUnescape(fields[3], &top) && absl::CUnescape(fields[4], &folder)) {
      mounts.push_back(
          {.folder = root / std::filesystem::path(folder).relative_path(), .top = top});
    }
  }
  if (mounts.empty()) mounts.push_back({.folder = root / "sys/fs/cgroup" / controllers});
  return mounts;
}

}  // namespace

Machine WithinControlGroups(Machine machine, const std::filesystem::path& root) {
  std::ifstream memberships(root / "proc/self/cgroup");
  for (std::string line; std::getline(memberships, line);) {
    // ID:CONTROLLERS:PATH, with no controllers in version 2.
    const std::vector<std::string> parts = absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (parts.size() != 3) continue;
    for (const Mount& mount : MountsOf(parts[1], root)) {
      const auto below = std::filesystem::path(parts[2]).lexically_relative(mount.top);
      if (below.empty() || *below.begin() == "..") continue;  // it shows only other groups
      std::filesystem::path group = mount.folder;
      ApplyGroup(group, &machine);
      for (const auto& step : below) ApplyGroup(group /= step, &machine);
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

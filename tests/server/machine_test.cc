#include "server/main/machine.h"

#include <map>
#include <string>

#include <gtest/gtest.h>

#include "tests/harness/files.h"

namespace linserve::server {
namespace {

Machine WithFiles(const std::map<std::string, std::string>& files) {
  const harness::TempDir root;
  for (const auto& [name, content] : files) {
    std::filesystem::create_directories(std::filesystem::path(root.Path(name)).parent_path());
    root.Write(name, content);
  }
  return WithinControlGroups({.cores = 64, .memory = 1'000'000}, root.path());
}

TEST(Machine, TakesTheTightestQuotaOfAVersion2GroupAndItsParents) {
  const Machine machine = WithFiles({{"proc/self/cgroup", "0::/pod/box\n"},
                                     {"sys/fs/cgroup/pod/cpu.max", "250000 100000\n"},
                                     {"sys/fs/cgroup/pod/memory.max", "max\n"},
                                     {"sys/fs/cgroup/pod/box/cpu.max", "max 100000\n"},
                                     {"sys/fs/cgroup/pod/box/memory.max", "5000\n"}});
  EXPECT_EQ(machine.cores, 3);
  EXPECT_EQ(machine.memory, 5000);
}

TEST(Machine, FindsAVersion1GroupThatAContainerSeesAtTheTop) {
  const Machine machine =
      WithFiles({{"proc/self/cgroup", "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n"},
                 {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n"},
                 {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
                 {"sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n"}});
  EXPECT_EQ(machine.cores, 1);
  EXPECT_EQ(machine.memory, 7000);
}

TEST(Machine, FindsAVersion1ControllerWhereItIsMounted) {
  const Machine machine = WithFiles(
      {{"proc/self/cgroup", "4:memory:/docker/1/job\n3:cpuset:/\n2:cpuacct,cpu:/docker/1\n"},
       {"proc/self/mountinfo",
        "30 1 0:30 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset\n"
        "31 1 0:31 /docker/1 /sys/fs/cgroup/cpu,cpuacct ro master:9 - cgroup cgroup "
        "rw,cpuacct,cpu\n"
        "32 1 0:32 /docker/1 /my\\040groups rw - cgroup cgroup rw,memory\n"
        "33 1 0:32 /docker/2 /other rw - cgroup cgroup rw,memory\n"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "200000\n"},
       {"sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
       {"my groups/job/memory.limit_in_bytes", "7000\n"},
       {"other/memory.limit_in_bytes", "10\n"}});
  EXPECT_EQ(machine.cores, 2);
  EXPECT_EQ(machine.memory, 7000);
}

TEST(Machine, FindsAVersion2GroupWhereItIsMounted) {
  const Machine machine = WithFiles(
      {{"proc/self/cgroup", "0::/box\n"},
       {"proc/self/mountinfo", "30 1 0:30 / /sys/fs/cgroup/unified rw - cgroup2 none rw\n"},
       {"sys/fs/cgroup/unified/box/memory.max", "5000\n"}});
  EXPECT_EQ(machine.memory, 5000);
}

TEST(Machine, WithoutQuotasHasItsOwnSize) {
  const Machine machine =
      WithFiles({{"proc/self/cgroup", "4:memory:/\n1:cpu:/\n"},
                 {"sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n"},
                 {"sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n"},
                 {"sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n"}});
  EXPECT_EQ(machine.cores, 64);
  EXPECT_EQ(machine.memory, 1'000'000);
}

}  // namespace
}  // namespace linserve::server

#include "runtime/cpu_count.h"

#include <sched.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <fstream>
#include <string>
#include <thread>

#include "runtime/text.h"

namespace nearkit::detail {
namespace {

namespace fs = std::filesystem;

/// Version 2 keeps "quota period" in one file, with "max" for none. Version 1 keeps two files, with -1 for none.
std::optional<int> quota_of_group(const fs::path& group) {
  int64_t quota = 0, period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, 1 << 20));
}

}  // namespace

std::optional<int> cpu_quota(const fs::path& membership, const fs::path& mount) {
  std::optional<int> tightest;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    std::string_view rest = line;
    take_word(rest, ':');
    const std::string_view controllers = take_word(rest, ':');
    if (!controllers.empty() && text(",", controllers, ",").find(",cpu,") == std::string::npos) continue;
    for (fs::path group = fs::path(rest).relative_path();; group = group.parent_path()) {
      const std::optional<int> quota = quota_of_group(mount / controllers / group);
      if (quota && (!tightest || *quota < *tightest)) tightest = quota;
      if (group.empty()) break;
    }
  }
  return tightest;
}

int usable_cpus() {
  // Reading the files costs more than a small call, so the quota is read once. Affinity is cheap to ask for.
  static const std::optional<int> quota = cpu_quota("/proc/self/cgroup", "/sys/fs/cgroup");
  std::array<cpu_set_t, 8> mask{};
  const int cpus = sched_getaffinity(0, sizeof mask, mask.data()) == 0
                       ? CPU_COUNT_S(sizeof mask, mask.data())
                       : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(cpus, quota.value_or(cpus)));
}

}  // namespace nearkit::detail

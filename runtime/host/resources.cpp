#include "runtime/host/resources.h"

#include <pthread.h>
#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <thread>
#include <vector>

#include "runtime/text.h"

namespace nearkit::detail {
namespace {

namespace fs = std::filesystem;

bool lists(std::string_view controllers, std::string_view controller) {
  return text(",", controllers, ",").find(text(",", controller, ",")) != std::string::npos;
}

/// Version 1 mounts each set of controllers in a folder, whose name may list them in any order.
fs::path mount_of(const ControlGroups& groups, std::string_view controller) {
  std::error_code error;
  for (fs::directory_iterator entry(groups.mount, error), end; !error && entry != end; entry.increment(error)) {
    if (lists(entry->path().filename().native(), controller)) return entry->path();
  }
  return groups.mount / controller;
}

/// The folders of the groups that may limit this controller.
std::vector<fs::path> folders_of(const ControlGroups& groups, std::string_view controller) {
  std::vector<fs::path> folders;
  std::ifstream lines(groups.membership);
  for (std::string line; std::getline(lines, line);) {
    std::string_view rest = line;
    take_word(rest, ':');
    const std::string_view controllers = take_word(rest, ':');
    if (!controllers.empty() && !lists(controllers, controller)) continue;
    const fs::path mount = controllers.empty() ? groups.mount : mount_of(groups, controller);
    for (fs::path group = fs::path(rest).relative_path();; group = group.parent_path()) {
      folders.push_back(mount / group);
      if (group.empty()) break;
    }
  }
  return folders;
}

/// The number after the word `field` in one of the system's lists, or else the number that a file begins with.
std::optional<int64_t> number_in(const fs::path& path, std::string_view field = {}) {
  std::ifstream list(path);
  for (std::string word; word != field && list >> word;) continue;
  int64_t number = 0;
  return list >> number ? std::optional(number) : std::nullopt;
}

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

/// Without cached files. Only version 1 has separate names for the totals that include the groups below.
int64_t memory_in_use(const fs::path& group) {
  const std::optional<int64_t> version_1 = number_in(group / "memory.usage_in_bytes");
  int64_t used = version_1 ? *version_1 : number_in(group / "memory.current").value_or(0);
  for (const char* list : {"active_file", "inactive_file"}) {
    used -= number_in(group / "memory.stat", text(version_1 ? "total_" : "", list)).value_or(0);
  }
  return std::max<int64_t>(used, 0);
}

/// What `ulimit -v` and `ulimit -d` leave beside all that is mapped already, but at least an eighth of the limit.
std::optional<int64_t> room_under_ulimit() {
  std::optional<int64_t> room;
  for (const auto& [resource, field] : {std::pair{RLIMIT_AS, "VmSize:"}, std::pair{RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) continue;
    const auto cap = static_cast<int64_t>(limit.rlim_cur);
    const int64_t mapped = number_in("/proc/self/status", field).value_or(0) << 10;
    room = std::min(room.value_or(cap), std::max(cap - mapped, cap / 8));
  }
  return room;
}

int64_t stack_bytes() {
  size_t bytes = 8 << 20;
  if (pthread_attr_t defaults; pthread_attr_init(&defaults) == 0) {
    pthread_attr_getstacksize(&defaults, &bytes);
    pthread_attr_destroy(&defaults);
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace

std::optional<int> ControlGroups::cpu_quota() const {
  std::optional<int> tightest;
  for (const fs::path& group : folders_of(*this, "cpu")) {
    const std::optional<int> quota = quota_of_group(group);
    if (quota && (!tightest || *quota < *tightest)) tightest = quota;
  }
  return tightest;
}

int64_t ControlGroups::memory_room() const {
  int64_t room = INT64_MAX;
  for (const fs::path& group : folders_of(*this, "memory")) {
    const int64_t limit = std::min({number_in(group / "memory.max").value_or(INT64_MAX),
                                    number_in(group / "memory.high").value_or(INT64_MAX),
                                    number_in(group / "memory.limit_in_bytes").value_or(INT64_MAX)});
    // An eighth is claimed even of a full group, which may yet swap.
    if (limit < INT64_MAX) room = std::min(room, std::max(limit - memory_in_use(group), limit / 8));
  }
  return room;
}

int Cpus::share(int processes) const {
  return std::clamp(std::min(on_machine, quota.value_or(on_machine)) / processes, 1, allowed);
}

int usable_cpus(int processes) {
  // Reading the files costs more than a small call, so they are read once. Affinity is cheap to ask for.
  static const std::optional<int> quota = ControlGroups().cpu_quota();
  static const int online = std::max(static_cast<int>(std::thread::hardware_concurrency()), 1);
  std::array<cpu_set_t, 8> mask{};
  const int allowed =
      sched_getaffinity(0, sizeof mask, mask.data()) == 0 ? CPU_COUNT_S(sizeof mask, mask.data()) : online;
  return Cpus{std::max(online, allowed), allowed, quota}.share(processes);
}

int affordable_threads(int wanted) {
  const std::optional<int64_t> room = wanted > 1 ? room_under_ulimit() : std::nullopt;
  return room ? static_cast<int>(std::min<int64_t>(wanted, 1 + *room / 4 / stack_bytes())) : wanted;
}

int64_t available_memory(int processes) {
  const int64_t free = number_in("/proc/meminfo", "MemAvailable:").value_or(INT64_MAX >> 10) << 10;
  const int64_t bytes = std::min(ControlGroups().memory_room(), free) / processes;
  const std::optional<int64_t> room = room_under_ulimit();
  return room ? std::min(bytes, *room - std::min(stack_bytes() * usable_cpus(), *room / 4)) : bytes;
}

}  // namespace nearkit::detail

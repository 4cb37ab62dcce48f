// The CPUs and the memory that the system leaves to this process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace nearkit::detail {

/// The control groups listed in `membership`, and their ancestors below `mount`, in version 2 or 1.
struct ControlGroups {
  std::filesystem::path membership = "/proc/self/cgroup", mount = "/sys/fs/cgroup";

  /// The tightest quota, rounded up.
  [[nodiscard]] std::optional<int> cpu_quota() const;
  /// What is left below the tightest limit, or INT64_MAX. Cached files give way, so they count as free.
  [[nodiscard]] int64_t memory_room() const;
};

struct Cpus {
  int on_machine = 1;
  int allowed = 1;             ///< By the affinity mask, which a launcher may have narrowed to this process's share.
  std::optional<int> quota{};  ///< Of the control groups, which a launcher's processes have in common.

  /// For one of the `processes` on this machine.
  [[nodiscard]] int share(int processes) const;
};

/// The CPUs that one of the `processes` on this machine should use.
int usable_cpus(int processes = 1);

/// As many of these threads as leave three quarters of the room under `ulimit -v` and `ulimit -d` to the job.
/// Those limits count the whole of each stack.
int affordable_threads(int wanted);

/// The bytes that one of the `processes` that share this machine can allocate.
int64_t available_memory(int processes);

}  // namespace nearkit::detail

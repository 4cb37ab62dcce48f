#pragma once

#include <filesystem>
#include <optional>

namespace nearkit::detail {

/// The CPUs that this process may use: its affinity mask, or its control groups' quota if that is less.
int usable_cpus();

/// The tightest CPU quota, rounded up, of the groups listed in `membership` (laid out as /proc/self/cgroup) and
/// of their ancestors below `mount`.
std::optional<int> cpu_quota(const std::filesystem::path& membership, const std::filesystem::path& mount);

}  // namespace nearkit::detail

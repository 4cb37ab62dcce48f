#include "cli/large_input.h"

#include <malloc.h>
#include <sys/resource.h>

#include <filesystem>
#include <fstream>
#include <optional>

#include "data/rows.h"
#include "runtime/cpu_count.h"
#include "runtime/environment.h"
#include "runtime/text.h"

namespace nearkit::cli {
namespace {

/// What a job in memory cannot do without, generously: for each row, for each value of a center, and besides.
constexpr int64_t kRowBytes = 32, kCenterBytes = 160, kOtherBytes = 64 << 20;

constexpr int64_t kStackBytes = 8 << 20;

/// The tightest limit of this process's control group and those above it, in version 2 or 1.
int64_t control_group_limit() {
  int64_t tightest = io::no_limit;
  std::ifstream lines("/proc/self/cgroup");
  for (std::string line; std::getline(lines, line);) {
    std::string_view rest = line;
    detail::take_word(rest, ':');
    const std::string_view controllers = detail::take_word(rest, ':');
    if (!controllers.empty() && controllers != "memory") continue;
    for (auto group = std::filesystem::path(rest).relative_path();; group = group.parent_path()) {
      const char* name = controllers.empty() ? "memory.max" : "memory.limit_in_bytes";
      std::ifstream file(std::filesystem::path("/sys/fs/cgroup") / controllers / group / name);
      if (int64_t limit = 0; file >> limit) tightest = std::min(tightest, limit);
      if (group.empty()) break;
    }
  }
  return tightest;
}

/// A field in kilobytes, from one of the system's lists.
std::optional<int64_t> bytes_in(const char* path, std::string_view field) {
  std::ifstream list(path);
  for (std::string word; list >> word;) {
    if (int64_t kilobytes = 0; word == field && list >> kilobytes) return kilobytes << 10;
  }
  return std::nullopt;
}

/// What one of the `processes` that share this machine can have.
int64_t available_memory(int processes) {
  int64_t bytes = std::min(control_group_limit(), bytes_in("/proc/meminfo", "MemAvailable:").value_or(io::no_limit));
  bytes /= processes;
  for (const auto& [resource, field] : {std::pair{RLIMIT_AS, "VmSize:"}, std::pair{RLIMIT_DATA, "VmData:"}}) {
    rlimit limit{};
    if (::getrlimit(resource, &limit) != 0 || limit.rlim_cur > INT64_MAX) continue;
    // These limits also count what is mapped already, and the whole of each thread's stack.
    const auto cap = static_cast<int64_t>(limit.rlim_cur);
    const int64_t stacks = std::min(kStackBytes * detail::usable_cpus(), cap / 4);
    bytes = std::min(bytes, std::max(cap - bytes_in("/proc/self/status", field).value_or(0) - stacks, cap / 8));
  }
  return bytes;
}

/// glibc reserves 64 MB of addresses for each thread's heap. Where a cap refuses that, it maps every block by itself,
/// which halves the speed of a stream.
void share_one_heap_under_a_cap() {
#ifdef M_ARENA_MAX
  rlimit limit{};
  if (::getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return;
  ::mallopt(M_ARENA_MAX, 1);
  // So that a chunk finds the pages of the one before.
  ::mallopt(M_MMAP_THRESHOLD, 1 << 20);
  ::mallopt(M_TRIM_THRESHOLD, 4 << 20);
#endif
}

/// A GPU takes the rows from a mapped file in chunks by itself, and its fit would lose the GPU by streaming.
bool names_a_gpu(std::string_view target) {
  if (target.empty()) target = detail::environment("NEARKIT_TARGET");
  return target == "gpu" || target.starts_with("cuda") || target.starts_with("opencl");
}

}  // namespace

LargeInput::LargeInput(Files& files, const std::string& role, const io::Names& like, int64_t centers,
                       const detail::Ranks& ranks)
    : ranks_(ranks.size()) {
  share_one_heap_under_a_cap();
  const Execution execution = files.execution();
  const int64_t available = available_memory(ranks.on_machine());
  const auto fits = [&](const RowSource& all) {
    const int64_t rows = detail::ceil_div(all.rows(), ranks.size());
    const double bytes = static_cast<double>(rows * (all.cols() * element_size(all.type()) + kRowBytes) + kOtherBytes) +
                         static_cast<double>(centers * kCenterBytes) * static_cast<double>(all.cols());
    const bool limited = execution.memory > 0 && (ranks.size() > 1 || !names_a_gpu(execution.target));
    const int64_t limit = limited ? execution.memory : io::no_limit;
    return bytes <= static_cast<double>(std::min(limit, available));
  };
  file_ = files.open_rows(role, [&](const RowSource& all) {
    streamed_ = !fits(all);
    return streamed_ || ranks.size() > 1;
  });
  if (file_ == nullptr) whole_ = files.read_data(role, like);
  rows_ = file_ ? file_->rows() : whole_.rows();
  cols_ = file_ ? file_->cols() : whole_.cols();

  const int64_t each = rows_ / ranks.size(), longer = rows_ % ranks.size();
  first_ = each * ranks.rank() + std::min<int64_t>(ranks.rank(), longer);
  count_ = each + (ranks.rank() < longer ? 1 : 0);
  if (file_ == nullptr) {
    own_ = detail::row_range(whole_, first_, count_);
    return;
  }
  file_->pick_rows(first_, count_);
  // The rest is left to the allocator and the system's cache of the file.
  if (streamed_ && (execution.memory == 0 || execution.memory > available)) files.limit_memory(available / 4 * 3);
  if (streamed_) return;
  own_ = read(count_, share_);
  files.count_memory(share_.capacity());
}

MatrixView LargeInput::read(int64_t count, detail::Storage<std::byte>& room) {
  const int64_t size = element_size(file_->type());
  file_->read(0, count, room.reserve(count * cols_ * size));
  return {room.data(), file_->type(), count, cols_, cols_ * size, size};
}

MatrixView LargeInput::row(int64_t index) {
  if (file_ == nullptr) return detail::row_range(whole_, index, 1);
  file_->pick_rows(index, 1);
  const MatrixView one = read(1, row_);
  file_->pick_rows(first_, count_);
  return one;
}

std::string LargeInput::describe() const {
  return detail::text(rows_, " x ", cols_, streamed_ ? ", streamed" : "",
                      ranks_ > 1 ? detail::text(", on ", ranks_, " ranks") : "", "\n");
}

}  // namespace nearkit::cli

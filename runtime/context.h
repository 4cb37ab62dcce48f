// Everything that one public call needs in order to run: its target, threads, memory limit and progress callback.
#pragma once

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "nearkit/error.h"
#include "nearkit/execution.h"
#include "runtime/target.h"
#include "runtime/team.h"

namespace nearkit::detail {

/// Consecutive rows that one thread takes at a time.
struct Block {
  int64_t index = 0;
  int64_t begin = 0;
  int size = 0;
};

inline Block block_at(int64_t index, int64_t rows, int block_rows) {
  const int64_t begin = index * block_rows;
  return {index, begin, static_cast<int>(std::min<int64_t>(block_rows, rows - begin))};
}

/// A job needs more memory than its limit.
class OverLimit : public InvalidInput {
 public:
  OverLimit(int64_t limit, int64_t need);

  /// The same fault for the caller's whole limit, where the job was given a part of that.
  [[nodiscard]] OverLimit within(int64_t limit) const { return {limit, limit + shortfall_}; }

 private:
  int64_t shortfall_;
};

class Context {
 public:
  Context(const Execution& execution, std::string_view stage);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// The target of kernels that run on the host: the best CPU target where the caller chose a GPU.
  [[nodiscard]] Target target() const { return target_; }
  /// Whether the caller chose a GPU target, and if so which.
  [[nodiscard]] bool on_gpu() const { return gpu_.device != nullptr; }
  [[nodiscard]] Target gpu() const { return gpu_; }
  /// The target of kernels that run where the caller chose.
  [[nodiscard]] Target kernel_target() const { return on_gpu() ? gpu_ : target_; }
  /// The caller's limit in bytes, or 0. It holds for the host and for the device, each by itself.
  [[nodiscard]] int64_t memory_limit() const { return execution_.memory; }
  [[nodiscard]] int workers() const { return team_.size(); }

  /// For a public call within this one: the threads, target and profile that were chosen, which so give no second
  /// warning, and the memory that is left.
  [[nodiscard]] Execution inner_execution() const;

  /// As Team::run. A long loop also calls the progress callback, and so can be cancelled.
  void parallel(int64_t count, const Team::Task& task);
  void for_blocks(int64_t rows, int block_rows, const std::function<void(const Block&, int worker)>& task);
  /// For tasks that call a kernel on kernel_target(). A device takes its calls from the calling thread alone.
  void for_kernel_blocks(int64_t rows, int block_rows, const std::function<void(const Block&, int worker)>& task);

  /// Tells the callback where the job stands. Throws Cancelled when it says so.
  void report(const Progress& progress);
  /// Repeats the last report if that was a while ago. For the calling thread only.
  void poll();

  /// Counts memory that the job cannot do without, and throws when the caller's limit is too small for it.
  void require_memory(int64_t bytes);
  /// Caps what optional_memory can add, whatever the caller's limit.
  void cap_memory(int64_t bytes) { cap_ = bytes; }
  [[nodiscard]] bool fits(int64_t bytes) const;
  /// Counts memory that only buys speed, if it fits. `release_memory` takes it off again.
  [[nodiscard]] bool optional_memory(int64_t bytes);
  void release_memory(int64_t bytes) { used_ -= bytes; }

  /// A warning is given once.
  void warn(std::string warning);
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// Fills in the fields that every result has.
  template <class Result>
  Result finish(Result result) {
    result.target = target_name_;
    result.warnings = std::move(warnings_);
    return result;
  }

 private:
  void choose_target(std::string_view name);

  const Execution& execution_;
  std::vector<std::string> warnings_;
  Target target_, gpu_;
  std::string target_name_;
  Team team_;
  std::fenv_t callers_environment_{};
  Progress progress_;
  std::chrono::steady_clock::time_point last_report_;
  int64_t used_ = 0;
  int64_t cap_ = INT64_MAX;
};

/// One T for each worker, on cache lines of its own.
template <class T>
class PerWorker {
 public:
  explicit PerWorker(const Context& context) : slots_(context.workers()) {}
  T& operator[](int worker) { return slots_[worker].value; }
  [[nodiscard]] int size() const { return static_cast<int>(slots_.size()); }

 private:
  struct alignas(64) Slot {
    T value{};
  };
  std::vector<Slot> slots_;
};

}  // namespace nearkit::detail

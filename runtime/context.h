// Everything that one public call needs in order to run: its target, threads, memory limit and progress callback.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "nearkit/execution.h"
#include "runtime/fault.h"
#include "runtime/host/float_modes.h"
#include "runtime/host/thread_pool.h"
#include "runtime/recycler.h"
#include "runtime/storage.h"
#include "runtime/target.h"
#include "runtime/tuning.h"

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

/// What a job that runs within another gets from it.
struct Allowance {
  int threads = 1;
  int64_t memory = 0;      // Its own limit, or 0 for none.
  bool host_only = false;  // Even where the caller chose a GPU.
  bool reports = false;    // The progress callback is told its stages, and not just the outer job's.
};

class Context {
 public:
  Context(const Execution& execution, std::string_view stage);
  /// For a job within the parent's, whose target, profile, warnings and cancellation it shares. With all the parent's
  /// threads it uses the parent's pool. With one, it may run in a task of the parent's.
  Context(Context& parent, const Allowance& allowance);
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;
  ~Context();

  /// For a context that outlasts the call that made it: gives the caller back its floating-point modes.
  void suspend() { modes_.reset(); }
  /// Makes this thread the calling one, for the next of those calls.
  void resume() { caller_ = std::this_thread::get_id(); }

  /// From here on, uses the profile's parameters for this kind of call.
  void tune_for(ShapeKind kind);

  /// The target of kernels that run on the host: the best CPU target where the caller chose a GPU.
  [[nodiscard]] Target target() const { return target_; }
  /// Whether the caller chose a GPU target, and if so which.
  [[nodiscard]] bool on_gpu() const { return gpu_.device != nullptr; }
  [[nodiscard]] Target gpu() const { return gpu_; }
  /// The target of kernels that run where the caller chose.
  [[nodiscard]] Target kernel_target() const { return on_gpu() ? gpu_ : target_; }
  /// The caller's limit in bytes, or 0. It holds for the host and for the device, each by itself.
  [[nodiscard]] int64_t memory_limit() const { return limit_; }
  /// What is left of the limit, and at least 1; or 0 where there is none.
  [[nodiscard]] int64_t memory_left() const { return limit_ > 0 ? std::max<int64_t>(limit_ - used_, 1) : 0; }
  [[nodiscard]] int workers() const { return pool_.size(); }

  /// Whether a caller's pointer is to the GPU's memory, as Queue::holds says. The host must not follow it.
  [[nodiscard]] bool on_device(const void* pointer) const { return queue_ != nullptr && queue_holds(pointer); }
  /// A caller's values where the host can read them. Those on the device come to a copy, which lasts as long as this.
  MatrixView on_host(const MatrixView& view) { return on_device(view.data()) ? download(view) : view; }
  VectorView on_host(const VectorView& values) {
    const MatrixView column = on_host(values.column());
    return {column.data(), column.type(), column.rows(), column.row_stride_bytes()};
  }
  /// The same for so many bytes from `first` on.
  const std::byte* download(const std::byte* first, int64_t bytes);
  /// Copies a result of the host to the caller's memory, wherever that is.
  void deliver(const void* from, int64_t bytes, void* to) const;

  /// As ThreadPool::run. A long loop also calls the progress callback, and so can be cancelled.
  /// The tasks go by reference, since a std::function would allocate a copy.
  void parallel(int64_t count, auto&& task) { run_tasks(count, std::ref(task)); }
  /// Calls task(block, worker).
  void for_blocks(int64_t rows, int block_rows, auto&& task) { run_blocks(rows, block_rows, std::ref(task)); }
  /// For tasks that call a kernel on kernel_target(). A device takes its calls from the calling thread alone.
  void for_kernel_blocks(int64_t rows, int block_rows, const std::function<void(const Block&, int worker)>& task);

  /// Tells the callback where the job stands. Throws Cancelled when it says so.
  void report(const Progress& progress);
  /// Repeats the last report if that was a while ago, and this is the calling thread.
  void poll();
  /// After a fault in one of the jobs that run side by side within this one: the others' next poll throws Cancelled.
  /// True for the first to call it.
  bool abandon() { return !abandoned_.exchange(true); }

  /// Counts memory that the job cannot do without, and throws when the caller's limit is too small for it.
  void require_memory(int64_t bytes);
  /// Caps what optional_memory can add, whatever the caller's limit.
  void cap_memory(int64_t bytes) { cap_ = bytes; }
  /// What optional_memory can still add, and a lower cap on that.
  [[nodiscard]] int64_t optional_room() const { return (limit_ > 0 ? std::min(limit_, cap_) : cap_) - used_; }
  void cap_optional_memory(int64_t bytes) { cap_ = std::min(cap_, used_ + bytes); }
  [[nodiscard]] bool fits(int64_t bytes) const { return bytes <= optional_room(); }
  /// Counts memory that only buys speed, if it fits. `release_memory` takes it off again.
  [[nodiscard]] bool optional_memory(int64_t bytes);
  void release_memory(int64_t bytes) { used_ -= bytes; }

  /// A warning is given once.
  void warn(std::string warning);
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// Waits for what the call has left to the device.
  void wait() const;

  /// Fills in the fields that every result has.
  template <class Result>
  Result finish(Result result) {
    wait();
    result.target = target_name_;
    result.warnings = std::move(warnings_);
    return result;
  }

 private:
  friend class Preparation;

  void choose_target(std::string_view name);
  [[nodiscard]] bool queue_holds(const void* pointer) const;
  MatrixView download(const MatrixView& view);
  void run_tasks(int64_t count, const ThreadPool::Task& task);
  void run_blocks(int64_t rows, int block_rows, const std::function<void(const Block&, int worker)>& task);

  std::optional<DefaultFloatModes> modes_{std::in_place};  // The pool's threads inherit them when they start.
  const Execution& execution_;
  Context* parent_ = nullptr;
  bool reports_ = true;
  std::thread::id caller_ = std::this_thread::get_id();
  std::atomic<bool> abandoned_ = false;
  std::mutex warnings_mutex_;
  std::vector<std::string> warnings_;
  Target target_, gpu_;
  std::unique_ptr<Queue> own_queue_;
  Queue* queue_ = nullptr;  // That of the outermost job, even if this one keeps to the host.
  std::vector<Storage<std::byte>> downloads_;
  std::string target_name_;
  ThreadPool own_pool_;
  ThreadPool& pool_ = own_pool_;
  Progress progress_;
  std::chrono::steady_clock::time_point last_report_;
  int64_t limit_, used_ = 0;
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
  Vector<Slot> slots_;
};

}  // namespace nearkit::detail

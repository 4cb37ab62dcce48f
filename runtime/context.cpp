#include "runtime/context.h"

#include <algorithm>
#include <cstring>
#include <ctime>

#include "runtime/device/queue.h"
#include "runtime/fault.h"
#include "runtime/host/environment.h"
#include "runtime/host/resources.h"
#include "runtime/profile.h"
#include "runtime/storage.h"

namespace nearkit::detail {
namespace {

constexpr int kMaxThreads = 1024;
constexpr std::chrono::milliseconds kReportInterval{100};

/// Right to a few milliseconds, and several times cheaper than steady_clock::now, whose epoch it has.
std::chrono::steady_clock::time_point roughly_now() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::chrono::steady_clock::time_point(std::chrono::seconds(now.tv_sec) +
                                               std::chrono::nanoseconds(now.tv_nsec));
}

int choose_threads(const Execution& execution) {
  int threads = execution.threads;
  if (threads < 0) refuse_value("threads", threads, "and cannot be negative");
  if (const std::string_view value = environment("NEARKIT_THREADS"); threads == 0 && !value.empty()) {
    if (!read_number(value, threads) || threads < 0) {
      refuse_value("NEARKIT_THREADS", text("'", value, "'"), "which is not a number of threads");
    }
  }
  threads = std::min(threads > 0 ? threads : usable_cpus(), kMaxThreads);
  return execution.submit ? threads : affordable_threads(threads);
}

}  // namespace

Context::Context(const Execution& execution, std::string_view stage)
    : execution_(execution),
      own_pool_(choose_threads(execution), execution.submit),
      progress_{stage, 0, 1},
      last_report_(roughly_now()),
      limit_(execution.memory) {
  choose_target(execution.target.empty() ? environment("NEARKIT_TARGET") : execution.target);
  if (execution.memory < 0) refuse_value("memory", execution.memory, "and cannot be negative");
  if (on_gpu()) {
    own_queue_ = std::make_unique<Queue>(gpu_, limit_, execution.stream);
    queue_ = own_queue_.get();
    gpu_ = queue_->target();
  }
}

Context::Context(Context& parent, const Allowance& allowance)
    : execution_(parent.execution_),
      parent_(&parent),
      reports_(allowance.reports),
      target_(parent.target_),
      gpu_(allowance.host_only ? Target() : parent.gpu_),
      queue_(parent.queue_),
      own_pool_(allowance.threads, execution_.submit),
      pool_(allowance.threads == parent.workers() ? parent.pool_ : own_pool_),
      limit_(allowance.memory) {}

void Context::choose_target(std::string_view name) {
  const bool automatic = name.empty() || name == "auto";
  const std::optional<Target> chosen = automatic       ? best_cpu_target()
                                       : name == "gpu" ? best_gpu_target()
                                                       : named_target(name);
  if (!chosen) warn("no GPU is available, so the CPU is used");
  if (chosen && chosen->device != nullptr) gpu_ = *chosen;
  target_ = chosen && !on_gpu() ? *chosen : best_cpu_target();
  target_name_ = !automatic && name != "gpu" ? name : on_gpu() ? gpu_.driver() : target_.name();
  if (const ProfileState* profile = ProfileState::of(execution_.profile)) {
    if (!profile->fault.empty()) warn(text("the profile ", profile->path, " is ignored: ", profile->fault));
    if (profile->target == target_.index) target_.tuned = &profile->tuning;
    if (!on_gpu() || profile->target != gpu_.index) return;
    const std::string device = ProfileState::hardware_of(*gpu_.device);
    if (profile->device.empty() || profile->device == device) {
      gpu_.tuned = &profile->tuning;
    } else {
      warn(text("the profile ", profile->path, " is ignored: it is for ", profile->device, ", and this is ", device));
    }
  }
}

void Context::tune_for(ShapeKind kind) {
  if (target_.tuned != nullptr) target_.tuned = &ProfileState::of(execution_.profile)->for_kind(kind);
  if (gpu_.tuned != nullptr) gpu_.tuned = &ProfileState::of(execution_.profile)->for_kind(kind);
}

Context::~Context() = default;

bool Context::queue_holds(const void* pointer) const { return pointer != nullptr && queue_->holds(pointer); }

const std::byte* Context::download(const std::byte* first, int64_t bytes) {
  require_memory(bytes);
  std::byte* copy = downloads_.emplace_back(bytes).data();
  queue_->download(queue_->borrow(first, ElementType::uint8, {{bytes}}), copy);
  return copy;
}

/// The copy has the same gaps, so that any strides will do. A view of no values is left for the checks to refuse.
MatrixView Context::download(const MatrixView& view) {
  if (view.rows() < 1 || view.cols() < 1) return view;
  const int64_t down = (view.rows() - 1) * view.row_stride_bytes(),
                across = (view.cols() - 1) * view.col_stride_bytes();
  const int64_t before = -std::min<int64_t>(down, 0) - std::min<int64_t>(across, 0);
  const std::byte* copy = download(static_cast<const std::byte*>(view.data()) - before,
                                   std::abs(down) + std::abs(across) + element_size(view.type()));
  return {copy + before, view.type(), view.rows(), view.cols(), view.row_stride_bytes(), view.col_stride_bytes()};
}

void Context::deliver(const void* from, int64_t bytes, void* to) const {
  if (bytes == 0) return;
  on_device(to) ? queue_->upload(queue_->borrow(to, ElementType::uint8, {{bytes}}), from)
                : void(std::memcpy(to, from, bytes));
}

void Context::wait() const {
  if (queue_ != nullptr) queue_->finish();
}

void Context::run_tasks(int64_t count, const ThreadPool::Task& task) {
  if (!execution_.progress) return pool_.run(count, task);
  const auto polling = [&](int64_t i, int worker) {
    if (worker == 0) poll();
    task(i, worker);
  };
  pool_.run(count, std::ref(polling));
}

void Context::run_blocks(int64_t rows, int block_rows, const std::function<void(const Block&, int)>& task) {
  parallel(ceil_div(rows, block_rows),
           [&](int64_t index, int worker) { task(block_at(index, rows, block_rows), worker); });
}

void Context::for_kernel_blocks(int64_t rows, int block_rows, const std::function<void(const Block&, int)>& task) {
  if (!on_gpu()) return for_blocks(rows, block_rows, task);
  for (int64_t index = 0; index * block_rows < rows; ++index) {
    poll();
    task(block_at(index, rows, block_rows), 0);
  }
}

void Context::report(const Progress& progress) {
  if (parent_ != nullptr) return reports_ ? parent_->report(progress) : poll();
  progress_ = progress;
  if (!execution_.progress) return;
  const DefaultFloatModes modes;
  const Recycler::Use none(nullptr);
  if (!execution_.progress(progress)) throw Cancelled("cancelled by the progress callback");
  last_report_ = roughly_now();
}

void Context::poll() {
  if (abandoned_) throw Cancelled("cancelled by a fault in another part of the job");
  if (parent_ != nullptr) return parent_->poll();
  if (!execution_.progress || std::this_thread::get_id() != caller_) return;
  if (roughly_now() - last_report_ > kReportInterval) report(progress_);
}

void Context::require_memory(int64_t bytes) {
  used_ += bytes;
  if (limit_ > 0 && used_ > limit_) refuse_memory(limit_, used_);
}

bool Context::optional_memory(int64_t bytes) {
  if (!fits(bytes)) return false;
  used_ += bytes;
  return true;
}

void Context::warn(std::string warning) {
  if (parent_ != nullptr) return parent_->warn(std::move(warning));
  const std::lock_guard lock(warnings_mutex_);
  if (std::ranges::find(warnings_, warning) == warnings_.end()) warnings_.push_back(std::move(warning));
}

}  // namespace nearkit::detail

#include "runtime/context.h"

#include <algorithm>
#include <charconv>

#include "nearkit/error.h"
#include "runtime/cpu_count.h"
#include "runtime/device.h"
#include "runtime/environment.h"
#include "runtime/profile.h"
#include "runtime/storage.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

constexpr int kMaxThreads = 1024;
constexpr std::chrono::milliseconds kReportInterval{100};

int choose_threads(int threads) {
  if (threads < 0) throw InvalidInput(text("threads is ", threads, ", and cannot be negative"));
  if (const std::string_view value = environment("NEARKIT_THREADS"); threads == 0 && !value.empty()) {
    const auto [end, error] = std::from_chars(value.begin(), value.end(), threads);
    if (error != std::errc() || end != value.end() || threads < 0) {
      throw InvalidInput(text("NEARKIT_THREADS is '", value, "', which is not a number of threads"));
    }
  }
  return std::min(threads > 0 ? threads : usable_cpus(), kMaxThreads);
}

}  // namespace

OverLimit::OverLimit(int64_t limit, int64_t need)
    : InvalidInput(text("the memory limit is ", limit, " bytes, but this job needs ", need, " (",
                        ceil_div(need, 1 << 20), "M)")),
      shortfall_(need - limit) {}

Context::Context(const Execution& execution, std::string_view stage)
    : execution_(execution),
      team_(choose_threads(execution.threads), execution.submit),
      progress_{stage, 0, 1},
      last_report_(std::chrono::steady_clock::now()) {
  choose_target(execution.target.empty() ? environment("NEARKIT_TARGET") : execution.target);
  if (execution.memory < 0) throw InvalidInput(text("memory is ", execution.memory, ", and cannot be negative"));
  // Exact sums need rounding to nearest and subnormal numbers, which an application may have turned off. The
  // team's threads inherit this environment when they start.
  std::fegetenv(&callers_environment_);
  std::fesetenv(FE_DFL_ENV);
}

void Context::choose_target(std::string_view name) {
  const bool automatic = name.empty() || name == "auto";
  const std::optional<Target> chosen = automatic       ? best_cpu_target()
                                       : name == "gpu" ? best_gpu_target()
                                                       : named_target(name);
  if (!chosen) warn("no GPU is available, so the CPU is used");
  if (chosen && chosen->device != nullptr) gpu_ = *chosen;
  target_ = chosen && !on_gpu() ? *chosen : best_cpu_target();
  target_name_ = automatic || name == "gpu" ? chosen.value_or(target_).name() : name;
  if (const ProfileState* profile = ProfileState::of(execution_.profile)) {
    if (!profile->fault.empty()) warn(text("the profile ", profile->path, " is ignored: ", profile->fault));
    if (profile->target == target_.index) target_.tuned = &profile->tuning;
  }
}

Context::~Context() {
  // After an error kernels may still be queued, and a driver can crash if the process exits under them.
  if (on_gpu()) gpu_.device->settle();
  std::fesetenv(&callers_environment_);
}

void Context::parallel(int64_t count, const Team::Task& task) {
  if (!execution_.progress) return team_.run(count, task);
  team_.run(count, [&](int64_t i, int worker) {
    if (worker == 0) poll();
    task(i, worker);
  });
}

void Context::for_blocks(int64_t rows, int block_rows, const std::function<void(const Block&, int)>& task) {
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
  progress_ = progress;
  if (!execution_.progress) return;
  if (!execution_.progress(progress)) throw Cancelled("cancelled by the progress callback");
  last_report_ = std::chrono::steady_clock::now();
}

void Context::poll() {
  if (execution_.progress && std::chrono::steady_clock::now() - last_report_ > kReportInterval) report(progress_);
}

void Context::require_memory(int64_t bytes) {
  used_ += bytes;
  if (execution_.memory > 0 && used_ > execution_.memory) throw OverLimit(execution_.memory, used_);
}

bool Context::fits(int64_t bytes) const {
  return bytes <= (execution_.memory > 0 ? std::min(execution_.memory, cap_) : cap_) - used_;
}

bool Context::optional_memory(int64_t bytes) {
  if (!fits(bytes)) return false;
  used_ += bytes;
  return true;
}

void Context::warn(std::string warning) {
  if (std::ranges::find(warnings_, warning) == warnings_.end()) warnings_.push_back(std::move(warning));
}

Execution Context::inner_execution() const {
  return {.threads = workers(),
          .target = on_gpu() ? target_name_ : std::string(target_.name()),
          .memory = execution_.memory > 0 ? std::max<int64_t>(execution_.memory - used_, 1) : 0,
          .progress = execution_.progress,
          .submit = execution_.submit,
          .profile = target_.tuned != nullptr ? execution_.profile : Profile()};
}

}  // namespace nearkit::detail

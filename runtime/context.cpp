#include "runtime/context.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>

#include "nearkit/error.h"
#include "runtime/cpu_count.h"
#include "runtime/device.h"
#include "runtime/profile.h"
#include "runtime/storage.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

constexpr int kMaxThreads = 1024;
constexpr std::chrono::milliseconds kReportInterval{100};

std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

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
    if (!profile->warning.empty()) warn(profile->warning);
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
  if (execution_.memory > 0 && used_ > execution_.memory) {
    throw InvalidInput(text("the memory limit is ", execution_.memory, " bytes, but this job needs ", used_, " (",
                            ceil_div(used_, 1 << 20), "M)"));
  }
}

bool Context::optional_memory(int64_t bytes) {
  const int64_t limit = execution_.memory > 0 ? std::min(execution_.memory, cap_) : cap_;
  if (bytes > limit - used_) return false;
  used_ += bytes;
  return true;
}

}  // namespace nearkit::detail

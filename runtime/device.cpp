#include "runtime/device.h"

#include <unistd.h>

#include <algorithm>
#include <bit>

#include "nearkit/error.h"
#include "runtime/call_state.h"
#include "runtime/halide.h"
#include "runtime/text.h"

namespace nearkit::detail {
namespace {

constexpr size_t kMostSpares = 64;
constexpr int64_t kLargestSpare = 64 << 20;

/// Four sizes for each power of two, so that a list can change its length a little and still find its spare.
int64_t size_class(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::max<uint64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4, 4096));
  return (bytes + step - 1) / step * step;
}

}  // namespace

Device::Device(DeviceInfo info) : info_(std::move(info)), process_(getpid()) { spares_.reserve(kMostSpares); }

std::unique_lock<std::recursive_mutex> Device::enter() {
  // Before the lock, which a thread of the parent may have held.
  if (getpid() != process_) throw Error(text(info_.name, ": ", kForkedDevice));
  std::unique_lock lock(mutex_);
  if (!started_) {
    start();
    // Halide looks up the driver's functions in its first call, and aborts if two threads do so at once.
    static std::mutex first_call;
    const std::lock_guard only_one(first_call);
    wait();
    started_ = true;
  }
  return lock;
}

void Device::wait() {
  CallState state(this);
  state.check(halide_device_sync_global(&state, interface()), "the device", info_.name);
}

void Device::synchronize() {
  const auto lock = enter();
  wait();
}

void Device::begin_job(int64_t limit) {
  const std::lock_guard lock(mutex_);
  limits_.insert(limit > 0 ? limit : INT64_MAX);
}

void Device::end_job(int64_t limit) noexcept {
  if (getpid() != process_) return;
  const std::lock_guard lock(mutex_);
  // After an error kernels may still be queued, and a driver can crash if the process exits under them.
  CallState state(this);
  if (started_) halide_device_sync_global(&state, interface());
  limits_.erase(limits_.find(limit > 0 ? limit : INT64_MAX));
  drop_spares(0, 0);
}

void Device::drop_spares(size_t count, int64_t bytes) noexcept {
  while (!spares_.empty() && (spares_.size() > count || usage_.allocated > bytes)) {
    release_memory(spares_.front().memory);
    usage_.allocated -= spares_.front().bytes;
    spares_.erase(spares_.begin());
  }
}

Device::Allocation Device::allocate(int64_t bytes) {
  const auto lock = enter();
  if (bytes > info_.largest_allocation) {
    throw Error(text(info_.name, ": an array of ", bytes, " bytes is more than the largest that it can hold, ",
                     info_.largest_allocation));
  }
  const int64_t limit = limits_.empty() ? 0 : *limits_.begin();
  bytes = std::max<int64_t>(bytes, 1);
  // A job with a limit has counted its bytes exactly.
  if (limit == INT64_MAX && bytes <= kLargestSpare) bytes = std::min(size_class(bytes), info_.largest_allocation);
  if (const auto spare = std::ranges::find(spares_, bytes, &Allocation::bytes); spare != spares_.end()) {
    const Allocation found = *spare;
    spares_.erase(spare);
    return found;
  }

  drop_spares(kMostSpares, std::min(limit, info_.usable()) - bytes);
  Memory memory = nullptr;
  try {
    memory = allocate_memory(bytes);
  } catch (const Error&) {
    if (spares_.empty()) throw;
    drop_spares(0, 0);  // Other programs may be using the device.
    memory = allocate_memory(bytes);
  }
  ++usage_.allocations;
  usage_.allocated += bytes;
  usage_.most_allocated = std::max(usage_.most_allocated, usage_.allocated);
  return {memory, bytes};
}

void Device::release(const Allocation& allocation) noexcept {
  if (getpid() != process_) return;
  const std::lock_guard lock(mutex_);
  if (limits_.empty() || allocation.bytes > kLargestSpare) {
    release_memory(allocation.memory);
    usage_.allocated -= allocation.bytes;
    return;
  }
  drop_spares(kMostSpares - 1, INT64_MAX);
  spares_.push_back(allocation);
}

void Device::upload(Memory to, int64_t offset, const void* from, int64_t bytes) {
  if (bytes == 0) return;
  const auto lock = enter();
  write(to, offset, from, bytes);
  usage_.uploaded += bytes;
  ++usage_.transfers;
}

void Device::download(Memory from, int64_t offset, void* to, int64_t bytes) {
  if (bytes == 0) return;
  const auto lock = enter();
  read(from, offset, to, bytes);
  usage_.downloaded += bytes;
  ++usage_.transfers;
}

void Device::copy(Memory from, int64_t offset, Memory to, int64_t bytes) {
  const auto lock = enter();
  copy_memory(from, offset, to, bytes);
}

DeviceUsage Device::usage() {
  const auto lock = enter();
  return usage_;
}

void Device::reset_most_allocated() {
  const auto lock = enter();
  usage_.most_allocated = usage_.allocated;
}

}  // namespace nearkit::detail

#include "runtime/device.h"

#include <unistd.h>

#include <algorithm>

#include "nearkit/error.h"
#include "runtime/call_state.h"
#include "runtime/halide.h"
#include "runtime/text.h"

namespace nearkit::detail {

Device::Device(DeviceInfo info) : info_(std::move(info)), process_(getpid()) {}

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

void Device::settle() noexcept {
  if (getpid() != process_) return;
  const std::lock_guard lock(mutex_);
  CallState state(this);
  if (started_) halide_device_sync_global(&state, interface());
}

Device::Memory Device::allocate(int64_t bytes) {
  const auto lock = enter();
  if (bytes > info_.largest_allocation) {
    throw Error(text(info_.name, ": an array of ", bytes, " bytes is more than the largest that it can hold, ",
                     info_.largest_allocation));
  }
  Memory memory = allocate_memory(std::max<size_t>(bytes, 1));
  usage_.allocated += bytes;
  usage_.most_allocated = std::max(usage_.most_allocated, usage_.allocated);
  return memory;
}

void Device::release(Memory memory, int64_t bytes) noexcept {
  if (getpid() != process_) return;
  const std::lock_guard lock(mutex_);
  release_memory(memory);
  usage_.allocated -= bytes;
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

DeviceUsage Device::usage() {
  const auto lock = enter();
  return usage_;
}

void Device::reset_most_allocated() {
  const auto lock = enter();
  usage_.most_allocated = usage_.allocated;
}

}  // namespace nearkit::detail

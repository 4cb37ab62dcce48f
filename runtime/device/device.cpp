#include "runtime/device/device.h"

#include <unistd.h>

#include <algorithm>
#include <cmath>

#include "runtime/compiled_kernel.h"
#include "runtime/device/queue.h"
#include "runtime/fault.h"

namespace nearkit::detail {

namespace table {
extern const KernelRows probe;
}

namespace {

/// Exact results rest on the device's float64 being the host's, and on its keeping subnormal numbers of both sizes.
bool passes_probe(Target target) {
  // A product that rounds, a sum that absorbs, subnormal float64, subnormal float32, and nothing special.
  constexpr std::array kOperands{1 + 0x1p-30, 1 - 0x1p-30, -1.0, 0.1,      0x1p40,   3.0, 0x3p-1060, 0.75,
                                 0x1p-1074,   0x5p-149,    7.0,  0x1p-149, 1e10 / 3, 1.7, 0.3};
  constexpr int64_t kCases = kOperands.size() / 3, kResults = 5;
  std::array<double, kCases * kResults> found{};
  Queue queue(target, 0);
  CompiledKernel(table::probe, queue.target(), ElementType::float64)(Array::matrix(kOperands.data(), kCases, 3),
                                                                     Array::matrix(found.data(), kCases, kResults));
  for (int64_t i = 0; i < kCases; ++i) {
    const double a = kOperands[3 * i], b = kOperands[3 * i + 1], c = kOperands[3 * i + 2];
    const std::array expected{a * b + c, (a + b) - b, a / b, std::sqrt(a),
                              double{static_cast<float>(a) - static_cast<float>(c)}};
    if (!std::equal(expected.begin(), expected.end(), &found[i * kResults])) return false;
  }
  return true;
}

}  // namespace

Device::Device(DeviceInfo info) : info_(std::move(info)), process_(getpid()) {}

std::string Device::lacks() const { return inexact_ ? "IEEE arithmetic" : info_.lacks; }

bool Device::forked() const { return getpid() != process_; }

void Device::start(int target) {
  // One for all devices: Halide looks up a driver's functions in its first call, and aborts if two threads do so at
  // once. The probe's own queue comes back here.
  static std::recursive_mutex starting;
  const std::lock_guard lock(starting);
  if (!started_) {
    open();
    started_ = true;
    try {
      inexact_ = !passes_probe({target, this});
    } catch (...) {
      started_ = false;
      throw;
    }
  }
  if (inexact_) Fault{ErrorKind::failure, "target"}.raise(text(info_.name, " lacks ", lacks()));
}

std::unique_ptr<Channel> Device::take_channel() {
  const std::lock_guard lock(mutex_);
  if (channels_.empty()) {
    auto made = std::make_unique<Channel>(Channel{.kernels = make_stream(), .uploads = make_stream()});
    for (std::byte*& buffer : made->outgoing) buffer = make_pinned(made->kernels, Channel::kUploadBytes);
    made->incoming = make_pinned(made->kernels, Channel::kDownloadBytes);
    return made;
  }
  std::unique_ptr<Channel> used = std::move(channels_.back());
  channels_.pop_back();
  return used;
}

void Device::give_back(std::unique_ptr<Channel> channel) {
  const std::lock_guard lock(mutex_);
  channels_.push_back(std::move(channel));
}

Handle Device::allocate(int64_t bytes) {
  Handle memory = allocate_memory(bytes);
  if (memory == nullptr) return nullptr;
  const std::lock_guard lock(mutex_);
  ++usage_.allocations;
  usage_.allocated += bytes;
  usage_.most_allocated = std::max(usage_.most_allocated, usage_.allocated);
  return memory;
}

void Device::release(Handle memory, int64_t bytes) noexcept {
  if (forked()) return;
  release_memory(memory);
  const std::lock_guard lock(mutex_);
  usage_.allocated -= bytes;
}

DeviceUsage Device::usage() {
  const std::lock_guard lock(mutex_);
  return usage_;
}

void Device::count_transfer(int64_t DeviceUsage::* direction, int64_t bytes) {
  const std::lock_guard lock(mutex_);
  usage_.*direction += bytes;
  ++usage_.transfers;
}

void Device::reset_most_allocated() {
  const std::lock_guard lock(mutex_);
  usage_.most_allocated = usage_.allocated;
}

}  // namespace nearkit::detail

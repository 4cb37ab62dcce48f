// One call's work on a device, and its memory there.
#pragma once

#include "runtime/array.h"
#include "runtime/device/device.h"
#include "runtime/target.h"

namespace nearkit::detail {

/// An allocation, which Arrays point into.
struct DeviceMemory {
  Device* device;
  Handle handle;
  int64_t bytes;           // At least those that were asked for. 0 if it is borrowed.
  Queue* queue = nullptr;  // That takes it back, unless it outlives its call.
  int64_t last_use = 0;    // In the steps of that queue.
};

/// Work takes effect in the order of the calls, and nothing waits for it before a result is downloaded. An upload runs
/// beside the kernels that do not touch its array. A call's threads may share the queue. Failures throw Error.
class Queue {
 public:
  /// The device starts when it is first used. A limit of 0 is none.
  Queue(Target target, int64_t limit);
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  /// Waits, since a driver can crash if the process exits under its kernels.
  ~Queue();

  /// The target whose kernels go to this queue.
  [[nodiscard]] Target target() const { return target_; }
  [[nodiscard]] Device& device() const { return *target_.device; }

  /// What further arrays may take, whatever the limit: three quarters of the memory that is free.
  [[nodiscard]] int64_t room();

  /// Allocating and freeing wait for the device. So what is released is kept as a spare for the next array of its size,
  /// as far as the limit allows.
  DeviceMemory allocate(int64_t bytes);
  void release(const DeviceMemory& memory) noexcept;

  /// These take an array's elements with the gaps between them. An upload is done with the host's memory on return.
  void upload(const Array& to, const void* from);
  void download(const Array& from, void* to);
  void copy(const Array& from, const Array& to);
  void wait();

  /// Has the queue to this thread for as long as the lock lives.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> enter();
  /// Within that: the stream of the kernels, and notice that the next step in it uses this array.
  [[nodiscard]] Handle stream() const { return channel_->kernels; }
  void use(const Array& array);

 private:
  void order_upload_after(int64_t step);
  /// The oldest go first, until there are no more than `count` and the queue holds no more than `bytes`.
  void drop_spares(size_t count, int64_t bytes) noexcept;

  Target target_;
  int64_t limit_;
  std::recursive_mutex mutex_;
  std::unique_ptr<Channel> channel_;
  int64_t steps_ = 0, finished_ = 0;  // Given to the stream of kernels, and known to be done.
  std::array<int64_t, std::tuple_size_v<decltype(Channel::milestones)>>
      milestones_{};    // Their steps, the oldest first.
  int64_t pinned_ = 0;  // Of the first outgoing buffer, which is being filled.
  int64_t held_ = 0, most_held_ = 0;
  std::vector<DeviceMemory> spares_;
};

}  // namespace nearkit::detail

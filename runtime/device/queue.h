// One call's work on a device, and its memory there.
#pragma once

#include <span>

#include "runtime/array.h"
#include "runtime/device/device.h"
#include "runtime/target.h"

namespace nearkit::detail {

/// Work takes effect in the order of the calls, and nothing waits for it before a result is downloaded. An upload runs
/// beside the kernels that do not touch its array. A call's threads may share the queue. Failures throw Error.
class Queue {
 public:
  /// The device starts when it is first used. A limit of 0 is none. The stream is as in Execution.
  Queue(Target target, int64_t limit, Handle caller_stream = nullptr);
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
  /// Several downloads with one wait.
  void download(std::span<const std::pair<Array, void*>> all);
  void copy(const Array& from, const Array& to);
  void wait();
  /// Ends a call: waits, unless nothing is under way.
  void finish();

  /// Whether a caller's pointer is to this device's memory. If so, all that follows comes after what the caller has
  /// queued. Throws if it is another device's.
  [[nodiscard]] bool holds(const void* pointer);
  /// The array at a pointer that it holds.
  [[nodiscard]] Array borrow(const void* pointer, ElementType type,
                             std::initializer_list<Array::Dimension> shape) const;
  /// Copies or downloads a result to the caller's memory, wherever that is.
  void deliver(const Array& from, void* to);

  /// Has the queue to this thread for as long as the lock lives.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> enter();
  /// Within that: the stream of the kernels, and notice that the next step in it uses this array.
  [[nodiscard]] Handle stream() const { return in_callers_stream() ? caller_stream_ : channel_->kernels; }
  void use(const Array& array);

 private:
  /// The handles up to 2 stand for default streams. Those are only followed, as one of them differs by thread.
  [[nodiscard]] bool in_callers_stream() const { return reinterpret_cast<uintptr_t>(caller_stream_) > 2; }
  void order_upload_after(int64_t step);
  /// The oldest go first, until there are no more than `count` and the queue holds no more than `bytes`.
  void drop_spares(size_t count, int64_t bytes) noexcept;

  Target target_;
  int64_t limit_;
  Handle caller_stream_;
  bool follows_caller_ = false;  // In this call.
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

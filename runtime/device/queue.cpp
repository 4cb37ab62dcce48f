#include "runtime/device/queue.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "runtime/fault.h"

namespace nearkit::detail {
namespace {

constexpr size_t kMostSpares = 128;
constexpr int64_t kLargestRounded = 64 << 20;

/// Four sizes for each power of two, so that a list can change its length a little and still find its spare.
int64_t size_class(int64_t bytes) {
  const auto step = static_cast<int64_t>(std::max<uint64_t>(std::bit_floor(static_cast<uint64_t>(bytes)) / 4, 4096));
  return (bytes + step - 1) / step * step;
}

/// The rest is for the driver, a display and other programs.
int64_t usable(int64_t free) { return free / 4 * 3; }

int64_t bytes_of(const Array& array) { return array.span() * element_size(array.type); }

}  // namespace

Queue::Queue(Target target, int64_t limit, Handle caller_stream)
    : target_(target), limit_(limit), caller_stream_(device().info().ordinal >= 0 ? caller_stream : nullptr) {
  target_.queue = this;
  spares_.reserve(kMostSpares);
}

Queue::~Queue() {
  if (!channel_ || device().forked()) return;
  try {
    finish();
    device().give_back(std::move(channel_));
  } catch (const std::exception&) {
    channel_.reset();  // The call has failed, so it is not used again.
  }
  drop_spares(0, 0);
}

std::unique_lock<std::recursive_mutex> Queue::enter() {
  // Before any lock, which a thread of the parent may have held.
  if (device().forked()) throw Error(text(device().info().name, ": ", kForkedDevice));
  std::unique_lock lock(mutex_);
  if (!channel_) {
    device().start(target_.index);
    most_held_ = std::min(limit_ > 0 ? limit_ : INT64_MAX, usable(device().free_memory()));
    channel_ = device().take_channel();
  }
  return lock;
}

int64_t Queue::room() {
  const auto lock = enter();
  int64_t free = device().free_memory();
  for (const DeviceMemory& spare : spares_) free += spare.bytes;
  return usable(free);
}

void Queue::drop_spares(size_t count, int64_t bytes) noexcept {
  while (!spares_.empty() && (spares_.size() > count || held_ > bytes)) {
    device().release(spares_.front().handle, spares_.front().bytes);
    held_ -= spares_.front().bytes;
    spares_.erase(spares_.begin());
  }
}

DeviceMemory Queue::allocate(int64_t bytes) {
  const auto lock = enter();
  const DeviceInfo& info = device().info();
  if (bytes > info.largest_allocation) {
    Fault{ErrorKind::failure, "memory"}.raise(text(info.name, ": an array of ", bytes,
                                                   " bytes is more than the largest that it can hold, ",
                                                   info.largest_allocation));
  }
  bytes = std::max<int64_t>(bytes, 1);
  // Where memory is tight, a job has counted its bytes exactly.
  if (limit_ == 0 && bytes <= std::min(kLargestRounded, most_held_ / 256)) bytes = size_class(bytes);
  if (const auto spare = std::ranges::find(spares_, bytes, &DeviceMemory::bytes); spare != spares_.end()) {
    const DeviceMemory found = *spare;
    spares_.erase(spare);
    return found;
  }

  drop_spares(kMostSpares, most_held_ - bytes);
  Handle memory = device().allocate(bytes);
  if (memory == nullptr) {
    drop_spares(0, 0);  // Other programs may have taken some since.
    memory = device().allocate(bytes);
  }
  if (memory == nullptr) {
    Fault{ErrorKind::failure, "memory"}.raise(text(info.name, " has no room for ", bytes,
                                                   " more bytes beside this job's ", held_,
                                                   "; free some of its memory, or set a lower memory limit"));
  }
  held_ += bytes;
  return {&device(), memory, bytes, this};
}

void Queue::release(const DeviceMemory& memory) noexcept {
  if (device().forked()) return;
  const std::lock_guard lock(mutex_);
  drop_spares(kMostSpares - 1, INT64_MAX);
  spares_.push_back(memory);
}

void Queue::use(const Array& array) {
  if (array.memory == nullptr || array.memory->device != &device()) {
    throw Error(text("an array of ", array.memory == nullptr ? "the host" : "another device", " was given to ",
                     device().info().name));
  }
  ++steps_;
  if (array.memory->queue == this) array.memory->last_use = steps_;
}

/// Each upload leaves a milestone among the kernels, and follows the oldest that lies behind the step.
void Queue::order_upload_after(int64_t step) {
  if (steps_ > std::max(milestones_.back(), finished_)) {
    std::ranges::rotate(milestones_, milestones_.begin() + 1);
    std::ranges::rotate(channel_->milestones, channel_->milestones.begin() + 1);
    device().record(channel_->milestones.back(), stream());
    milestones_.back() = steps_;
  }
  if (step <= finished_) return;
  const auto oldest = std::ranges::lower_bound(milestones_, step) - milestones_.begin();
  device().follow(channel_->uploads, channel_->milestones.at(oldest));
}

void Queue::upload(const Array& to, const void* from) {
  const auto lock = enter();
  order_upload_after(to.memory->queue == this ? to.memory->last_use : steps_);
  Channel& channel = *channel_;
  for (int64_t done = 0, all = bytes_of(to); done < all;) {
    const int64_t bytes = std::min(all - done, Channel::kUploadBytes);
    if (pinned_ + bytes > Channel::kUploadBytes) {
      std::ranges::reverse(channel.outgoing);
      std::ranges::reverse(channel.sent);
      pinned_ = 0;
      if (channel.sent[0] != nullptr) device().wait_for_event(channel.sent[0]);
    }
    std::byte* pinned = channel.outgoing[0] + std::exchange(pinned_, pinned_ + bytes);
    std::memcpy(pinned, static_cast<const std::byte*>(from) + done, bytes);
    device().write(channel.uploads, to.memory->handle, to.offset + done, pinned, bytes);
    device().record(channel.sent[0], channel.uploads);
    device().follow(stream(), channel.sent[0]);
    device().count_transfer(&DeviceUsage::uploaded, bytes);
    done += bytes;
  }
}

void Queue::download(const Array& from, void* to) { download(std::array{std::pair(from, to)}); }

/// Those that fit go through the pinned buffer, as a transfer into ordinary memory is a wait of its own.
void Queue::download(std::span<const std::pair<Array, void*>> all) {
  const auto lock = enter();
  const auto for_each = [&](const auto& visit) {
    for (int64_t used = 0; const auto& [from, to] : all) {
      const int64_t bytes = bytes_of(from);
      const bool pinned = used + bytes <= Channel::kDownloadBytes;
      if (bytes > 0) visit(from, to, bytes, pinned ? channel_->incoming + std::exchange(used, used + bytes) : nullptr);
    }
  };
  for_each([&](const Array& from, void* to, int64_t bytes, void* pinned) {
    use(from);
    device().read(stream(), from.memory->handle, from.offset, pinned != nullptr ? pinned : to, bytes);
    device().count_transfer(&DeviceUsage::downloaded, bytes);
  });
  wait();
  for_each([](const Array&, void* to, int64_t bytes, const void* pinned) {
    if (pinned != nullptr) std::memcpy(to, pinned, bytes);
  });
}

void Queue::copy(const Array& from, const Array& to) {
  if (bytes_of(from) != bytes_of(to)) throw Error("a copy on a device has two sizes");
  if (bytes_of(from) == 0) return;
  const auto lock = enter();
  use(from);
  use(to);
  device().copy(stream(), from.memory->handle, from.offset, to.memory->handle, to.offset, bytes_of(from));
}

void Queue::wait() {
  const auto lock = enter();
  device().wait_for_stream(stream());
  finished_ = steps_;
  pinned_ = 0;
}

void Queue::finish() {
  const std::lock_guard lock(mutex_);
  follows_caller_ = false;
  if (steps_ > finished_ || pinned_ > 0) wait();
}

bool Queue::holds(const void* pointer) {
  const int own = device().info().ordinal;
  if (own < 0) return false;
  const auto lock = enter();
  const int owner = device().owner_of(pointer);
  if (owner < 0) return false;
  if (owner != own) {
    refuse("target", "an array is in the memory of cuda:", owner, ", but the call runs on cuda:", own,
           "; move it, or choose that target");
  }
  if (std::exchange(follows_caller_, true)) return true;
  ++steps_;  // The caller's work counts as one, which uploads follow too.
  if (!in_callers_stream()) {
    device().record(channel_->caller, caller_stream_);
    device().follow(stream(), channel_->caller);
  }
  return true;
}

Array Queue::borrow(const void* pointer, ElementType type, std::initializer_list<Array::Dimension> shape) const {
  Array array(nullptr, type, shape);
  array.memory = device().address_space();
  array.offset = reinterpret_cast<int64_t>(pointer);
  return array;
}

void Queue::deliver(const Array& from, void* to) {
  holds(to) ? copy(from, borrow(to, from.type, {{from.span()}})) : download(from, to);
}

}  // namespace nearkit::detail

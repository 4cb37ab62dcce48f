// A device that GPU kernels run on. It lives as long as the process, and the queues of all calls share it.
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

struct halide_buffer_t;

namespace nearkit::detail {

struct DeviceInfo {
  std::string name;
  bool is_gpu = false;  // An OpenCL device can also be a processor.
  int64_t memory = 0, largest_allocation = 0;
  std::string lacks{};    // What the kernels need and the device does not have, if anything.
  std::string feature{};  // What it has that a further target of its driver may need.
  int ordinal = -1;       // CUDA's number for it. Only such a device takes a caller's memory and stream.
};

/// What has crossed the bus since the process began, and what is allocated, with spares and kernels' temporaries.
struct DeviceUsage {
  int64_t uploaded = 0, downloaded = 0, transfers = 0;
  int64_t allocated = 0, most_allocated = 0, allocations = 0;
};

/// A driver's own name for some memory, a stream or an event.
using Handle = void*;

class Device;
class Queue;

/// An allocation, which Arrays point into.
struct DeviceMemory {
  Device* device;
  Handle handle;
  int64_t bytes;           // At least those that were asked for.
  Queue* queue = nullptr;  // That takes it back, unless it outlives its call.
  int64_t last_use = 0;    // In the steps of that queue.
};

/// What a queue works through. It is costly to make, so it passes from one call to the next.
struct Channel {
  static constexpr int64_t kUploadBytes = 2 << 20, kDownloadBytes = 256 << 10;

  Handle kernels = nullptr, uploads = nullptr;  // Streams.
  std::array<std::byte*, 2> outgoing{};         // Pinned, and each with the event of its last upload.
  std::array<Handle, 2> sent{};
  std::byte* incoming = nullptr;
  std::array<Handle, 4> milestones{};  // Events among the kernels.
  Handle caller = nullptr;             // An event in the caller's default stream.
};

/// Any thread may call it. Failures throw Error.
class Device {
 public:
  explicit Device(DeviceInfo info);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }
  /// As in info(), or what the probe has found since.
  [[nodiscard]] std::string lacks() const;

  /// Starts it unless it has been used before, and throws if its arithmetic fails the probe of this row of
  /// table::targets.
  void start(int target);
  /// Whether this is a child of the process that found it.
  [[nodiscard]] bool forked() const;

  [[nodiscard]] std::unique_ptr<Channel> take_channel();
  void give_back(std::unique_ptr<Channel> channel);

  /// Null if there is no room. Both may wait for all that the device is doing.
  Handle allocate(int64_t bytes);
  void release(Handle memory, int64_t bytes) noexcept;

  /// What all of the callers' arrays point into. Their offset is their address.
  [[nodiscard]] DeviceMemory* address_space() { return &address_space_; }

  [[nodiscard]] DeviceUsage usage();
  void count_transfer(int64_t DeviceUsage::* direction, int64_t bytes);
  void reset_most_allocated();

  // What a driver supplies. Transfers are only queued, but one into ordinary memory may wait.
  [[nodiscard]] virtual int64_t free_memory() = 0;
  /// The ordinal of the device whose memory this is, or -1 for the host's.
  [[nodiscard]] virtual int owner_of(const void* /*pointer*/) { return -1; }
  virtual void write(Handle stream, Handle to, size_t offset, const void* from, size_t bytes) = 0;
  virtual void read(Handle stream, Handle from, size_t offset, void* to, size_t bytes) = 0;
  virtual void copy(Handle stream, Handle from, size_t from_offset, Handle to, size_t to_offset, size_t bytes) = 0;
  /// The event, which is made if it is null, comes to stand for all that the stream has been given so far.
  virtual void record(Handle& event, Handle stream) = 0;
  /// What the stream is given from now on comes after the event.
  virtual void follow(Handle stream, Handle event) = 0;
  virtual void wait_for_event(Handle event) = 0;
  virtual void wait_for_stream(Handle stream) = 0;
  /// Points a Halide buffer into the memory, and takes that back.
  virtual void attach(halide_buffer_t& buffer, Handle memory, size_t offset) = 0;
  virtual void detach(halide_buffer_t& buffer, Handle memory) noexcept = 0;

 private:
  virtual void open() = 0;
  virtual Handle make_stream() = 0;
  virtual std::byte* make_pinned(Handle stream, size_t bytes) = 0;
  virtual Handle allocate_memory(size_t bytes) = 0;
  virtual void release_memory(Handle memory) noexcept = 0;

  DeviceInfo info_;
  DeviceMemory address_space_{this, nullptr, 0};
  pid_t process_;
  bool started_ = false;
  std::atomic<bool> inexact_ = false;
  std::mutex mutex_;  // For the rest.
  DeviceUsage usage_;
  std::vector<std::unique_ptr<Channel>> channels_;
};

using Devices = std::vector<std::unique_ptr<Device>>;

/// Loads a driver and lists its devices. Throws Error with the reason when there are none.
using FindDevices = Devices (*)();

/// The library of the GPU target of that name points to each.
extern "C" const FindDevices nearkit_driver_opencl, nearkit_driver_cuda;

constexpr const char* kForkedDevice = "the driver was started before fork, and a child process cannot use it";

}  // namespace nearkit::detail

// A device that GPU kernels run on. It lives as long as the process, and calls from any thread may share it.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

struct halide_buffer_t;
struct halide_device_interface_t;

namespace nearkit::detail {

struct DeviceInfo {
  std::string name;
  bool is_gpu = false;  // An OpenCL device can also be a processor.
  int64_t memory = 0, largest_allocation = 0;
  std::string lacks{};  // What the kernels need and the device does not have, if anything.

  /// The rest is for the driver and a display.
  [[nodiscard]] int64_t usable() const { return memory / 4 * 3; }
};

/// What has crossed the bus since the process began, and what is allocated, with spares and kernels' temporaries.
struct DeviceUsage {
  int64_t uploaded = 0, downloaded = 0, transfers = 0;
  int64_t allocated = 0, most_allocated = 0, allocations = 0;
};

/// Work runs in the order of the calls. A kernel may still be running when its call returns, but a transfer is done
/// with the host's memory. Failures throw Error.
class Device {
 public:
  using Memory = void*;

  struct Allocation {
    Memory memory;
    int64_t bytes;  // At least those that were asked for.
  };

  explicit Device(DeviceInfo info);
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  virtual ~Device() = default;

  [[nodiscard]] const DeviceInfo& info() const { return info_; }

  /// Has the device to this thread for as long as the lock lives, and starts it if it has not been used before.
  [[nodiscard]] std::unique_lock<std::recursive_mutex> enter();

  /// Allocating and freeing wait for the device. So while a job runs, what is released is kept as a spare for the next
  /// array of its size, as far as the job's limit allows. A limit of 0 is none. The end waits for the job's kernels.
  void begin_job(int64_t limit);
  void end_job(int64_t limit) noexcept;

  Allocation allocate(int64_t bytes);
  void release(const Allocation& allocation) noexcept;
  void upload(Memory to, int64_t offset, const void* from, int64_t bytes);
  void download(Memory from, int64_t offset, void* to, int64_t bytes);
  /// Within the device. It waits for nothing.
  void copy(Memory from, int64_t offset, Memory to, int64_t bytes);
  void synchronize();

  [[nodiscard]] DeviceUsage usage();
  void reset_most_allocated();

  /// Points a Halide buffer at the memory, and takes that back. Both return Halide's status.
  virtual int attach(void* user_context, halide_buffer_t& buffer, Memory memory) = 0;
  virtual int detach(void* user_context, halide_buffer_t& buffer) = 0;

 private:
  // What a driver supplies. All are called with the lock held, and `start` comes first.
  virtual void start() = 0;
  [[nodiscard]] virtual const halide_device_interface_t* interface() const = 0;
  virtual Memory allocate_memory(size_t bytes) = 0;
  virtual void release_memory(Memory memory) noexcept = 0;
  virtual void write(Memory to, size_t offset, const void* from, size_t bytes) = 0;
  virtual void read(Memory from, size_t offset, void* to, size_t bytes) = 0;
  virtual void copy_memory(Memory from, size_t offset, Memory to, size_t bytes) = 0;

  void wait();
  /// The oldest go first, until there are no more than `count` and the device holds no more than `bytes`.
  void drop_spares(size_t count, int64_t bytes) noexcept;

  DeviceInfo info_;
  pid_t process_;
  std::recursive_mutex mutex_;
  bool started_ = false;
  DeviceUsage usage_;
  std::multiset<int64_t> limits_;  // One for each job that runs.
  std::vector<Allocation> spares_;
};

using Devices = std::vector<std::unique_ptr<Device>>;

/// Loads a driver and lists its devices. Throws Error with the reason when there are none.
using FindDevices = Devices (*)();

/// The library of the GPU target of that name points to each.
extern "C" const FindDevices nearkit_driver_opencl, nearkit_driver_cuda;

constexpr const char* kForkedDevice = "the driver was started before fork, and a child process cannot use it";

}  // namespace nearkit::detail

// Devices of every OpenCL platform. The few declarations needed are written out, so building needs no headers.
#include <array>
#include <utility>

#include "runtime/call_state.h"
#include "runtime/device/queue.h"
#include "runtime/fault.h"
#include "runtime/halide.h"
#include "runtime/host/driver_library.h"

namespace nearkit::detail {
namespace {

constexpr uint32_t kPlatformName = 0x902, kDeviceType = 0x1000, kMaxWorkGroupSize = 0x1004, kMaxAllocation = 0x1010,
                   kGlobalMemory = 0x101F, kLocalMemory = 0x1023, kAvailable = 0x1027, kCompilerAvailable = 0x1028,
                   kDeviceName = 0x102B, kExtensions = 0x1030, kBlocking = 1, kRegion = 0x1220;
constexpr intptr_t kContextPlatform = 0x1084;
constexpr uint64_t kGpuType = 1 << 2, kAllTypes = 0xFFFFFFFF, kReadWrite = 1, kPinned = 1 << 4, kMapReadWrite = 3;

using InfoCall = DriverCall<Handle, uint32_t, size_t, void*, size_t*>;

struct Api {
  DriverLibrary library{"libOpenCL.so.1"};
  DriverCall<uint32_t, Handle*, uint32_t*> platforms{library, "clGetPlatformIDs"};
  DriverCall<Handle, uint64_t, uint32_t, Handle*, uint32_t*> devices{library, "clGetDeviceIDs"};
  InfoCall platform_info{library, "clGetPlatformInfo"}, device_info{library, "clGetDeviceInfo"};
  DriverCall<Handle> release{library, "clReleaseMemObject"}, release_event{library, "clReleaseEvent"};
  DriverCall<Handle> flush{library, "clFlush"}, finish{library, "clFinish"};
  DriverCall<Handle, uint32_t, const Handle*, Handle*> marker{library, "clEnqueueMarkerWithWaitList"},
      barrier{library, "clEnqueueBarrierWithWaitList"};
  DriverCall<uint32_t, const Handle*> wait{library, "clWaitForEvents"};
  DriverCall<Handle, Handle, uint32_t, size_t, size_t, const void*, uint32_t, Handle, Handle> write{
      library, "clEnqueueWriteBuffer"};
  DriverCall<Handle, Handle, uint32_t, size_t, size_t, void*, uint32_t, Handle, Handle> read{library,
                                                                                             "clEnqueueReadBuffer"};
  DriverCall<Handle, Handle, Handle, size_t, size_t, size_t, uint32_t, Handle, Handle> copy{library,
                                                                                            "clEnqueueCopyBuffer"};
};

const Api& api() {
  static const Api instance;
  return instance;
}

template <class T>
T number(Handle device, uint32_t what) {
  T value{};
  return api().device_info(device, what, sizeof value, &value, nullptr) == 0 ? value : T{};
}

std::string words(const InfoCall& call, Handle object, uint32_t what) {
  size_t size = 0;
  if (call(object, what, 0, nullptr, &size) != 0) return "";
  std::vector<char> letters(size + 1);
  return call(object, what, size, letters.data(), nullptr) == 0 ? letters.data() : "";
}

std::string what_it_lacks(Handle device) {
  const std::string extensions = words(api().device_info, device, kExtensions);
  for (const char* extension : {"cl_khr_fp64", "cl_khr_int64_base_atomics"}) {
    if (extensions.find(extension) == std::string::npos) return extension;
  }
  if (number<uint32_t>(device, kAvailable) == 0) return "a working driver";
  if (number<uint32_t>(device, kCompilerAvailable) == 0) return "a compiler";
  if (number<size_t>(device, kMaxWorkGroupSize) < 128) return "work groups of 128 threads";
  return number<uint64_t>(device, kLocalMemory) < 32 << 10 ? "32 KB of local memory" : "";
}

class OpenClDevice final : public Device {
 public:
  OpenClDevice(Handle platform, Handle device)
      : Device({.name = text(words(api().device_info, device, kDeviceName), " (",
                             words(api().platform_info, platform, kPlatformName), ")"),
                .is_gpu = (number<uint64_t>(device, kDeviceType) & kGpuType) != 0,
                .memory = number<int64_t>(device, kGlobalMemory),
                .largest_allocation = number<int64_t>(device, kMaxAllocation),
                .lacks = what_it_lacks(device)}),
        platform_(platform),
        device_(device) {}

  [[nodiscard]] Handle context() const { return context_; }

  /// OpenCL does not say what other programs hold.
  int64_t free_memory() override { return info().memory - usage().allocated; }

  void write(Handle stream, Handle to, size_t offset, const void* from, size_t bytes) override {
    checked(api_.write, stream, to, 0U, offset, bytes, from, 0U, nullptr, nullptr);
  }
  void read(Handle stream, Handle from, size_t offset, void* to, size_t bytes) override {
    checked(api_.read, stream, from, 0U, offset, bytes, to, 0U, nullptr, nullptr);
  }
  void copy(Handle stream, Handle from, size_t from_offset, Handle to, size_t to_offset, size_t bytes) override {
    checked(api_.copy, stream, from, to, from_offset, to_offset, bytes, 0U, nullptr, nullptr);
  }

  void record(Handle& event, Handle stream) override {
    if (event != nullptr) api_.release_event(std::exchange(event, nullptr));
    checked(api_.marker, stream, 0U, nullptr, &event);
    checked(api_.flush, stream);  // Or another stream might wait for it for ever.
  }
  void follow(Handle stream, Handle event) override { checked(api_.barrier, stream, 1U, &event, nullptr); }
  void wait_for_event(Handle event) override { checked(api_.wait, 1U, &event); }
  void wait_for_stream(Handle stream) override { checked(api_.finish, stream); }

  void attach(halide_buffer_t& buffer, Handle memory, size_t offset) override {
    const std::array region{offset, buffer.size_in_bytes()};
    if (offset != 0) memory = create("clCreateSubBuffer", memory, kReadWrite, kRegion, region.data());
    if (halide_opencl_wrap_cl_mem(nullptr, &buffer, reinterpret_cast<uint64_t>(memory)) != 0) throw std::bad_alloc();
  }

  void detach(halide_buffer_t& buffer, Handle memory) noexcept override {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it was a handle before.
    auto* attached = reinterpret_cast<Handle>(halide_opencl_get_cl_mem(nullptr, &buffer));
    halide_opencl_detach_cl_mem(nullptr, &buffer);
    if (attached != memory) api_.release(attached);
  }

 private:
  /// A driver may find that it has no room only when an array is first used.
  void check(int status, const char* call) const {
    if (status == 0) return;
    const std::string message = text(info().name, ": ", call, " failed with OpenCL error ", status);
    if (status < -6 || status > -4) throw Error(message);
    Fault{ErrorKind::failure, "memory"}.raise(message + "; free some of its memory, or set a lower memory limit");
  }

  template <class Call, class... Args>
  void checked(const Call& call, Args... args) const {
    check(call(args...), call.name());
  }

  /// Calls a function that returns an object, and its status through one more argument.
  template <class... Args>
  Handle create(const char* name, Args... args) const {
    int status = 0;
    Handle object = api().library.require<Handle(Args..., int*)>(name)(args..., &status);
    check(status, name);
    return object;
  }

  void open() override {
    const std::array<intptr_t, 3> properties{kContextPlatform, reinterpret_cast<intptr_t>(platform_), 0};
    if (context_ == nullptr) {
      context_ = create("clCreateContext", properties.data(), uint32_t{1}, &device_, Handle{}, Handle{});
    }
  }

  Handle make_stream() override { return create("clCreateCommandQueue", context_, device_, uint64_t{0}); }

  std::byte* make_pinned(Handle stream, size_t bytes) override {
    Handle buffer = create("clCreateBuffer", context_, kReadWrite | kPinned, bytes, Handle{});
    return static_cast<std::byte*>(create("clEnqueueMapBuffer", stream, buffer, kBlocking, kMapReadWrite, size_t{0},
                                          bytes, 0U, Handle{}, Handle{}));
  }

  Handle allocate_memory(size_t bytes) override {
    return create("clCreateBuffer", context_, kReadWrite, bytes, Handle{});
  }
  void release_memory(Handle memory) noexcept override { api_.release(memory); }

  const Api& api_ = api();
  Handle platform_, device_, context_ = nullptr;
};

/// The handles that a listing call gives, and none where it fails, as it does for a platform without devices.
template <class List>
std::vector<Handle> listed(const List& list) {
  uint32_t count = 0;
  if (list(0, nullptr, &count) != 0 || count == 0) return {};
  std::vector<Handle> handles(count);
  return list(count, handles.data(), nullptr) == 0 ? handles : std::vector<Handle>();
}

Devices find_opencl_devices() {
  Devices found;
  for (Handle platform : listed(api().platforms)) {
    const auto list = [&](uint32_t room, Handle* out, uint32_t* count) {
      return api().devices(platform, kAllTypes, room, out, count);
    };
    for (Handle device : listed(list)) found.push_back(std::make_unique<OpenClDevice>(platform, device));
  }
  if (found.empty()) throw Error("no OpenCL platform has a device");
  // Some drivers print their compiler's warnings.
  halide_opencl_set_build_options("-w");
  return found;
}

}  // namespace

constinit const FindDevices nearkit_driver_opencl = find_opencl_devices;

}  // namespace nearkit::detail

// These replace weak functions of Halide's runtime. The caller has entered its queue, so they lock nothing.
extern "C" int halide_acquire_cl_context(void* user_context, void** context, void** queue, bool) {
  using namespace nearkit::detail;
  // Null when Halide cleans up at exit.
  const auto* state = static_cast<const CallState*>(user_context);
  *context = state == nullptr ? nullptr : static_cast<const OpenClDevice&>(state->queue()->device()).context();
  *queue = state == nullptr ? nullptr : state->queue()->stream();
  return 0;
}

extern "C" int halide_release_cl_context(void*) { return 0; }

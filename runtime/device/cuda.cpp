// Devices of NVIDIA's driver. The few declarations needed are written out, so building needs no toolkit.
#include <array>

#include "runtime/call_state.h"
#include "runtime/device/queue.h"
#include "runtime/halide.h"
#include "runtime/host/driver_library.h"

namespace nearkit::detail {
namespace {

constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76, kOutOfMemory = 2;
constexpr int kPointerMemoryType = 2, kPointerOrdinal = 9, kDeviceMemory = 2;
constexpr unsigned kStreamNonBlocking = 1, kEventWithoutTiming = 2;

/// As in generators/targets.cmake.
constexpr std::pair<int, int> kLeastCapability{6, 1}, kTensorCapability{8, 0};

struct Api {
  DriverLibrary library{"libcuda.so.1"};
  DriverCall<int, const char**> error_name{library, "cuGetErrorName"};
  DriverCall<unsigned> init{library, "cuInit"};
  DriverCall<int*> count{library, "cuDeviceGetCount"};
  DriverCall<int*, int> device{library, "cuDeviceGet"};
  DriverCall<char*, int, int> name{library, "cuDeviceGetName"};
  DriverCall<int*, int, int> attribute{library, "cuDeviceGetAttribute"};
  DriverCall<size_t*, int> total_memory{library, "cuDeviceTotalMem_v2"};
  DriverCall<Handle*, int> retain{library, "cuDevicePrimaryCtxRetain"};
  DriverCall<Handle> push{library, "cuCtxPushCurrent_v2"};
  DriverCall<Handle*> pop{library, "cuCtxPopCurrent_v2"};
  DriverCall<uint64_t*, size_t> allocate{library, "cuMemAlloc_v2"};
  DriverCall<uint64_t> release{library, "cuMemFree_v2"};
  DriverCall<> wait_for_context{library, "cuCtxSynchronize"};
  DriverCall<unsigned, const int*, void**, uint64_t> pointer_attributes{library, "cuPointerGetAttributes"};
  DriverCall<size_t*, size_t*> memory_info{library, "cuMemGetInfo_v2"};
  DriverCall<void**, size_t, unsigned> allocate_pinned{library, "cuMemHostAlloc"};
  DriverCall<uint64_t, const void*, size_t, Handle> write{library, "cuMemcpyHtoDAsync_v2"};
  DriverCall<void*, uint64_t, size_t, Handle> read{library, "cuMemcpyDtoHAsync_v2"};
  DriverCall<uint64_t, uint64_t, size_t, Handle> copy{library, "cuMemcpyDtoDAsync_v2"};
  DriverCall<Handle*, unsigned> create_stream{library, "cuStreamCreate"}, create_event{library, "cuEventCreate"};
  DriverCall<Handle, Handle> record{library, "cuEventRecord"};
  DriverCall<Handle, Handle, unsigned> follow{library, "cuStreamWaitEvent"};
  DriverCall<Handle> wait_for_event{library, "cuEventSynchronize"}, wait_for_stream{library, "cuStreamSynchronize"};
  DriverCall<Handle*, const void*> load_module{library, "cuModuleLoadData"};
};

const Api& api() {
  static const Api instance;
  return instance;
}

[[noreturn]] void fail(int status, const char* call, const std::string& device = "") {
  const char* name = nullptr;
  api().error_name(status, &name);
  throw Error(text(device, device.empty() ? "" : ": ", call, " failed with ",
                   name == nullptr ? text("CUDA error ", status) : name));
}

template <class Call, class... Args>
void checked(const Call& call, Args... args) {
  if (const int status = call(args...); status != 0) fail(status, call.name());
}

DeviceInfo describe(int device, int ordinal) {
  std::array<char, 256> name{};
  size_t memory = 0;
  std::pair<int, int> capability;
  checked(api().name, name.data(), static_cast<int>(name.size()) - 1, device);
  checked(api().total_memory, &memory, device);
  checked(api().attribute, &capability.first, kCapabilityMajor, device);
  checked(api().attribute, &capability.second, kCapabilityMinor, device);
  return {.name = name.data(),
          .is_gpu = true,
          .memory = static_cast<int64_t>(memory),
          .largest_allocation = static_cast<int64_t>(memory),
          .lacks = capability < kLeastCapability ? "compute capability 6.1" : "",
          .feature = capability < kTensorCapability ? "" : "sm_80",
          .ordinal = ordinal};
}

/// Uses the device's primary context, which an application's own CUDA code shares, and leaves the calling thread's
/// current context as it was.
class CudaDevice final : public Device {
 public:
  CudaDevice(int device, int ordinal) : Device(describe(device, ordinal)), device_(device) {}

  [[nodiscard]] Handle context() const { return context_; }

  int64_t free_memory() override {
    size_t free = 0, total = 0;
    in_context(api_.memory_info, &free, &total);
    return static_cast<int64_t>(free);
  }

  /// Managed memory counts as a device's, and pinned memory as the host's.
  int owner_of(const void* pointer) override {
    int type = 0, ordinal = -1;
    constexpr std::array kAsked{kPointerMemoryType, kPointerOrdinal};
    std::array<void*, 2> answers{&type, &ordinal};
    in_context(api_.pointer_attributes, 2U, kAsked.data(), answers.data(), reinterpret_cast<uint64_t>(pointer));
    return type == kDeviceMemory ? ordinal : -1;
  }

  void write(Handle stream, Handle to, size_t offset, const void* from, size_t bytes) override {
    in_context(api_.write, address(to) + offset, from, bytes, stream);
  }
  void read(Handle stream, Handle from, size_t offset, void* to, size_t bytes) override {
    in_context(api_.read, to, address(from) + offset, bytes, stream);
  }
  void copy(Handle stream, Handle from, size_t from_offset, Handle to, size_t to_offset, size_t bytes) override {
    in_context(api_.copy, address(to) + to_offset, address(from) + from_offset, bytes, stream);
  }

  void record(Handle& event, Handle stream) override {
    if (event == nullptr) in_context(api_.create_event, &event, kEventWithoutTiming);
    in_context(api_.record, event, stream);
  }
  void follow(Handle stream, Handle event) override { in_context(api_.follow, stream, event, 0U); }
  void wait_for_event(Handle event) override { in_context(api_.wait_for_event, event); }
  void wait_for_stream(Handle stream) override { in_context(api_.wait_for_stream, stream); }

  void attach(halide_buffer_t& buffer, Handle memory, size_t offset) override {
    halide_cuda_wrap_device_ptr(nullptr, &buffer, address(memory) + offset);
  }
  void detach(halide_buffer_t& buffer, Handle) noexcept override { halide_cuda_detach_device_ptr(nullptr, &buffer); }

 private:
  static uint64_t address(Handle memory) { return reinterpret_cast<uint64_t>(memory); }

  template <class Call, class... Args>
  int status_of(const Call& call, Args... args) const noexcept {
    if (const int status = api_.push(context_); status != 0) return status;
    const int status = call(args...);
    Handle previous = nullptr;
    api_.pop(&previous);
    return status;
  }

  template <class Call, class... Args>
  void in_context(const Call& call, Args... args) const {
    if (const int status = status_of(call, args...); status != 0) fail(status, call.name(), info().name);
  }

  void open() override {
    if (context_ == nullptr) checked(api_.retain, &context_, device_);
  }

  Handle make_stream() override {
    Handle stream = nullptr;
    in_context(api_.create_stream, &stream, kStreamNonBlocking);
    return stream;
  }

  std::byte* make_pinned(Handle, size_t bytes) override {
    void* memory = nullptr;
    in_context(api_.allocate_pinned, &memory, bytes, 0U);
    return static_cast<std::byte*>(memory);
  }

  Handle allocate_memory(size_t bytes) override {
    uint64_t memory = 0;
    const int status = status_of(api_.allocate, &memory, bytes);
    if (status == kOutOfMemory) return nullptr;
    if (status != 0) fail(status, api_.allocate.name(), info().name);
    return reinterpret_cast<Handle>(memory);  // NOLINT(performance-no-int-to-ptr): it is never dereferenced.
  }

  /// A result may still be in use in a stream of the caller's, and the driver does not promise to wait for that.
  void release_memory(Handle memory) noexcept override {
    status_of(api_.wait_for_context);
    status_of(api_.release, address(memory));
  }

  const Api& api_ = api();
  int device_;
  Handle context_ = nullptr;
};

/// Leaves out Halide's only option, a cap of 64 registers.
int load_module(Handle* module, const void* ptx, unsigned, void*, void**) { return api().load_module(module, ptx); }

Devices find_cuda_devices() {
  int count = 0;
  checked(api().init, 0U);
  checked(api().count, &count);
  if (count == 0) throw Error("the driver has no device");
  Devices found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    checked(api().device, &device, ordinal);
    found.push_back(std::make_unique<CudaDevice>(device, ordinal));
  }
  return found;
}

}  // namespace

constinit const FindDevices nearkit_driver_cuda = find_cuda_devices;

}  // namespace nearkit::detail

// These replace weak functions of Halide's runtime. The caller has entered its queue, so they lock nothing.
extern "C" int halide_cuda_acquire_context(void* user_context, void** context, bool) {
  using namespace nearkit::detail;
  // Null when Halide cleans up at exit.
  const auto* state = static_cast<const CallState*>(user_context);
  *context = state == nullptr ? nullptr : static_cast<const CudaDevice&>(state->queue()->device()).context();
  return 0;
}

extern "C" int halide_cuda_release_context(void*) { return 0; }

extern "C" int halide_cuda_get_stream(void* user_context, void*, void** stream) {
  *stream = static_cast<const nearkit::detail::CallState*>(user_context)->queue()->stream();
  return 0;
}

// Halide would look for libcuda.so, which only the toolkit installs.
extern "C" void* halide_cuda_get_symbol(void*, const char* name) {
  using namespace nearkit::detail;
  return std::string_view(name) == "cuModuleLoadDataEx" ? reinterpret_cast<void*>(load_module)
                                                        : api().library.find(name);
}

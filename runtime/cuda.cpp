// Devices of NVIDIA's driver. The few declarations needed are written out, so building needs no toolkit.
#include <array>

#include "runtime/call_state.h"
#include "runtime/device.h"
#include "runtime/driver_library.h"
#include "runtime/halide.h"

namespace nearkit::detail {
namespace {

using Handle = void*;

constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76;

/// As in the kernel table.
constexpr std::pair<int, int> kLeastCapability{6, 1};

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
  DriverCall<uint64_t, const void*, size_t> write{library, "cuMemcpyHtoD_v2"};
  DriverCall<void*, uint64_t, size_t> read{library, "cuMemcpyDtoH_v2"};
  DriverCall<uint64_t, uint64_t, size_t> copy{library, "cuMemcpyDtoD_v2"};
};

const Api& api() {
  static const Api instance;
  return instance;
}

template <class Call, class... Args>
void checked(const Call& call, Args... args) {
  const int status = call(args...);
  if (status == 0) return;
  const char* name = nullptr;
  api().error_name(status, &name);
  throw Error(text(call.name(), " failed with ", name == nullptr ? text("CUDA error ", status) : name));
}

DeviceInfo describe(int device) {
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
          .lacks = capability < kLeastCapability ? "compute capability 6.1" : ""};
}

/// Uses the device's primary context, which an application's own CUDA code shares, and leaves the calling thread's
/// current context as it was. Everything goes to the default stream.
class CudaDevice final : public Device {
 public:
  explicit CudaDevice(int device) : Device(describe(device)), device_(device) {}

  [[nodiscard]] Handle context() const { return context_; }

  int attach(void* user_context, halide_buffer_t& buffer, Memory memory) override {
    return halide_cuda_wrap_device_ptr(user_context, &buffer, address(memory));
  }
  int detach(void* user_context, halide_buffer_t& buffer) override {
    return halide_cuda_detach_device_ptr(user_context, &buffer);
  }

 private:
  static uint64_t address(Memory memory) { return reinterpret_cast<uint64_t>(memory); }

  void leave() const {
    Handle previous = nullptr;
    api_.pop(&previous);
  }

  template <class Call, class... Args>
  void in_context(const Call& call, Args... args) const {
    checked(api_.push, context_);
    try {
      checked(call, args...);
    } catch (const Error& error) {
      leave();
      throw Error(text(info().name, ": ", error.what()));
    }
    leave();
  }

  void start() override {
    if (context_ == nullptr) checked(api_.retain, &context_, device_);
  }

  [[nodiscard]] const halide_device_interface_t* interface() const override { return halide_cuda_device_interface(); }

  Memory allocate_memory(size_t bytes) override {
    uint64_t memory = 0;
    in_context(api_.allocate, &memory, bytes);
    return reinterpret_cast<Memory>(memory);  // NOLINT(performance-no-int-to-ptr): it is never dereferenced.
  }

  void release_memory(Memory memory) noexcept override {
    if (api_.push(context_) != 0) return;
    api_.release(address(memory));
    leave();
  }

  void write(Memory to, size_t offset, const void* from, size_t bytes) override {
    in_context(api_.write, address(to) + offset, from, bytes);
  }
  void read(Memory from, size_t offset, void* to, size_t bytes) override {
    in_context(api_.read, to, address(from) + offset, bytes);
  }
  void copy_memory(Memory from, size_t offset, Memory to, size_t bytes) override {
    in_context(api_.copy, address(to), address(from) + offset, bytes);
  }

  const Api& api_ = api();
  int device_;
  Handle context_ = nullptr;
};

Devices find_cuda_devices() {
  int count = 0;
  checked(api().init, 0U);
  checked(api().count, &count);
  if (count == 0) throw Error("the driver has no device");
  Devices found;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    int device = 0;
    checked(api().device, &device, ordinal);
    found.push_back(std::make_unique<CudaDevice>(device));
  }
  return found;
}

}  // namespace

constinit const FindDevices nearkit_driver_cuda = find_cuda_devices;

}  // namespace nearkit::detail

// These replace weak functions of Halide's runtime. The caller has entered the device, so they lock nothing.
extern "C" int halide_cuda_acquire_context(void* user_context, void** context, bool) {
  using namespace nearkit::detail;
  // Null when Halide cleans up at exit.
  const auto* state = static_cast<const CallState*>(user_context);
  *context = state == nullptr ? nullptr : static_cast<const CudaDevice*>(state->device())->context();
  return 0;
}

extern "C" int halide_cuda_release_context(void*) { return 0; }

// Halide would look for libcuda.so, which only the toolkit installs.
extern "C" void* halide_cuda_get_symbol(void*, const char* name) { return nearkit::detail::api().library.find(name); }

// The driver's functions. The environment can make it play a machine with trouble:
//
//   PTX_OLD_DEVICES    so many devices that are too old come before the one that works
//   PTX_INIT_STATUS    what cuInit returns
//   PTX_LAUNCH_STATUS  what every launch returns, without running
#include "driver.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <list>
#include <mutex>
#include <utility>

#include "fault.h"
#include "launch.h"

namespace nearkit::ptx {
namespace {

constexpr int64_t kMemoryBytes = int64_t{4} << 30;
constexpr int kCapabilityMajor = 75;

struct Driver {
  std::mutex mutex;
  GlobalMemory memory;
  std::list<std::vector<Kernel>> modules;
  bool counting = false;
  Counts counts;
  int64_t allocated_before = 0;
  std::string fault;
};

/// Never destroyed, since a program may call the driver while it exits.
Driver& driver() {
  static auto* const instance = new Driver;
  return *instance;
}

thread_local int pushed_contexts = 0;

int setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? 0 : std::stoi(value);
}

template <class T>
int give(T* out, T value) {
  *out = value;
  return kSuccess;
}

/// A status has no room for the reason, so that is printed.
template <class Call>
int in_context(const Call& call) {
  const std::lock_guard lock(driver().mutex);
  try {
    if (pushed_contexts != 1) throw Fault(kInvalidContext, "a call with no context pushed, or with one left behind");
    call(driver());
    return kSuccess;
  } catch (const Fault& fault) {
    driver().fault = fault.what();
    std::fprintf(stderr, "PTX interpreter: %s\n", fault.what());
    return fault.status;
  }
}

}  // namespace

Counts take_counts() {
  const std::lock_guard lock(driver().mutex);
  driver().counting = true;
  driver().allocated_before = driver().memory.allocated();
  return std::exchange(driver().counts, {});
}

std::string last_fault() {
  const std::lock_guard lock(driver().mutex);
  return driver().fault;
}

}  // namespace nearkit::ptx

using namespace nearkit::ptx;

extern "C" {

int cuInit(unsigned) { return setting("PTX_INIT_STATUS"); }
int cuGetErrorName(int, const char**) { return kInvalidValue; }
int cuDeviceGetCount(int* count) { return give(count, setting("PTX_OLD_DEVICES") + 1); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return give<size_t>(bytes, kMemoryBytes); }

int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, size, "PTX interpreter %d", device) < 0 ? kInvalidValue : kSuccess;
}

int cuDeviceGetAttribute(int* value, int what, int device) {
  return give(value, what != kCapabilityMajor ? 0 : device < setting("PTX_OLD_DEVICES") ? 5 : 8);
}

int cuDevicePrimaryCtxRetain(void** context, int) { return give<void*>(context, &driver()); }

int cuCtxPushCurrent_v2(void* context) {
  return context == &driver() ? give(&pushed_contexts, pushed_contexts + 1) : kInvalidValue;
}

int cuCtxPopCurrent_v2(void**) {
  return pushed_contexts > 0 ? give(&pushed_contexts, pushed_contexts - 1) : kInvalidContext;
}

int cuCtxSynchronize() {
  return in_context([](Driver&) {});
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return in_context([&](Driver& state) {
    if (bytes == 0) throw Fault(kInvalidValue, "an allocation of no bytes");
    if (std::cmp_greater(bytes, kMemoryBytes - state.memory.allocated())) throw Fault(kOutOfMemory, "out of memory");
    *address = state.memory.allocate(bytes);
    ++state.counts.allocations;
    state.counts.most_allocated =
        std::max(state.counts.most_allocated, state.memory.allocated() - state.allocated_before);
  });
}

int cuMemFree_v2(uint64_t address) {
  return in_context([&](Driver& state) { state.memory.release(address); });
}

int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t bytes) {
  return in_context([&](Driver& state) {
    std::memcpy(state.memory.at(to, bytes), from, bytes);
    ++state.counts.uploads;
    state.counts.uploaded += static_cast<int64_t>(bytes);
  });
}

int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes) {
  return in_context([&](Driver& state) {
    std::memcpy(to, state.memory.at(from, bytes), bytes);
    ++state.counts.downloads;
    state.counts.downloaded += static_cast<int64_t>(bytes);
  });
}

int cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t bytes) {
  return in_context(
      [&](Driver& state) { std::memmove(state.memory.at(to, bytes), state.memory.at(from, bytes), bytes); });
}

int cuModuleLoadDataEx(const std::vector<Kernel>** module, const char* source, unsigned, void*, void**) {
  return in_context([&](Driver& state) { *module = &state.modules.emplace_back(parse(source)); });
}

int cuModuleGetFunction(const Kernel** kernel, const std::vector<Kernel>* module, const char* name) {
  const auto found = std::ranges::find(*module, name, &Kernel::name);
  return found == module->end() ? kNotFound : give(kernel, &*found);
}

int cuLaunchKernel(const Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, void*, void** arguments, void**) {
  if (const int status = setting("PTX_LAUNCH_STATUS"); status != kSuccess) return status;
  return in_context([&](Driver& state) {
    run({*kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, arguments}, state.memory,
        state.counting ? &state.counts.launches.emplace_back() : nullptr);
  });
}

// Halide looks these up, and has no use for them here.
#define UNUSED(name) \
  int name() { return kNotSupported; }
UNUSED(cuCtxCreate_v2)
UNUSED(cuCtxDestroy_v2)
UNUSED(cuProfilerStop)
UNUSED(cuCtxGetApiVersion)
UNUSED(cuCtxGetDevice)
UNUSED(cuModuleLoadData)
UNUSED(cuModuleUnload)
UNUSED(cuMemcpyHtoDAsync_v2)
UNUSED(cuMemcpyDtoHAsync_v2)
UNUSED(cuMemcpyDtoDAsync_v2)
UNUSED(cuMemcpy3D_v2)
UNUSED(cuPointerGetAttribute)
}

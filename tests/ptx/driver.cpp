// The driver's functions. The environment can make it play a machine with trouble:
//
//   PTX_OLD_DEVICES    so many devices that are too old come before the one that works
//   PTX_CAPABILITY     the compute capability of the one that works, such as 61, in place of 80
//   PTX_FREE_BYTES     how much of its memory was free at the start
//   PTX_MEMORY_OWNER   the device that it says a pointer belongs to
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
#include "pinned.h"
#include "streams.h"

namespace nearkit::ptx {
namespace {

constexpr int64_t kMemoryBytes = int64_t{4} << 30;
constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76;
constexpr int kMemoryType = 2, kOrdinal = 9, kDeviceMemory = 2;
constexpr unsigned kNonBlocking = 1;
constexpr uint64_t kDefaultStream = 0;

struct Driver {
  std::mutex mutex;
  GlobalMemory memory;
  Streams streams;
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

int64_t setting(const char* name, int64_t otherwise = 0) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : std::stoll(value);
}

int capability() { return static_cast<int>(setting("PTX_CAPABILITY", 80)); }

size_t free_bytes(const Driver& state) {
  const int64_t at_start = std::min(setting("PTX_FREE_BYTES", kMemoryBytes), kMemoryBytes);
  return std::max<int64_t>(at_start - state.memory.allocated(), 0);
}

void wait_on_host(Driver& state, const Clock& clock) {
  if (!state.streams.wait_on_host(clock)) return;
  ++state.counts.waits;
  pinned::land(state.streams.host());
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
    if (pushed_contexts < 1 || pushed_contexts > 2) {  // The program may have pushed it too.
      throw Fault(kInvalidContext, "a call with no context pushed, or with several left behind");
    }
    call(driver());
    return kSuccess;
  } catch (const Fault& fault) {
    driver().fault = fault.what();
    std::fprintf(stderr, "PTX interpreter: %s\n", fault.what());
    return fault.status;
  }
}

/// The device's bytes that a copy reads or writes.
std::byte* bytes_for_copy(Driver& state, const Queued& queued, uint64_t address, size_t bytes, bool writes) {
  note_access(queued, {&state.memory.find(address, bytes), writes}, "a copy");
  return state.memory.at(address, bytes);
}

/// Pageable memory is staged, so the host is done with it though the device may not have it yet.
void upload(Driver& state, uint64_t to, const void* from, size_t bytes, uint64_t stream) {
  if (bytes == 0) return;
  const Queued queued = state.streams.enqueue(stream);
  std::byte* const target = bytes_for_copy(state, queued, to, bytes, true);
  if (pinned::holds(from, bytes)) {
    pinned::upload(target, from, bytes, queued);
  } else {
    std::memcpy(target, from, bytes);
  }
  ++state.counts.uploads;
  state.counts.uploaded += static_cast<int64_t>(bytes);
}

void download(Driver& state, void* to, uint64_t from, size_t bytes, uint64_t stream) {
  if (bytes == 0) return;
  const Queued queued = state.streams.enqueue(stream);
  const std::byte* const source = bytes_for_copy(state, queued, from, bytes, false);
  if (pinned::holds(to, bytes)) {
    pinned::download(to, source, bytes, queued);
  } else {
    wait_on_host(state, queued.clock);
    std::memcpy(to, source, bytes);
  }
  ++state.counts.downloads;
  state.counts.downloaded += static_cast<int64_t>(bytes);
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

int cuInit(unsigned) { return static_cast<int>(setting("PTX_INIT_STATUS")); }
int cuGetErrorName(int, const char**) { return kInvalidValue; }
int cuDeviceGetCount(int* count) { return give(count, static_cast<int>(setting("PTX_OLD_DEVICES")) + 1); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return give<size_t>(bytes, kMemoryBytes); }

int cuDeviceGetName(char* name, int size, int device) {
  return std::snprintf(name, size, "PTX interpreter %d", device) < 0 ? kInvalidValue : kSuccess;
}

int cuDeviceGetAttribute(int* value, int what, int device) {
  const int both = device < setting("PTX_OLD_DEVICES") ? 50 : capability();
  return give(value, what == kCapabilityMajor ? both / 10 : what == kCapabilityMinor ? both % 10 : 0);
}

int cuDevicePrimaryCtxRetain(void** context, int) { return give<void*>(context, &driver()); }

int cuCtxPushCurrent_v2(void* context) {
  return context == &driver() ? give(&pushed_contexts, pushed_contexts + 1) : kInvalidValue;
}

int cuCtxPopCurrent_v2(void**) {
  return pushed_contexts > 0 ? give(&pushed_contexts, pushed_contexts - 1) : kInvalidContext;
}

int cuCtxSynchronize() {
  return in_context([](Driver& state) { wait_on_host(state, state.streams.of_device()); });
}

int cuStreamCreate(uint64_t* stream, unsigned flags) {
  return in_context([&](Driver& state) {
    if (flags != kNonBlocking) throw Fault(kNotSupported, "a stream that waits for the default stream");
    *stream = state.streams.create_stream();
  });
}

int cuStreamSynchronize(uint64_t stream) {
  return in_context([&](Driver& state) { wait_on_host(state, state.streams.of_stream(stream)); });
}

int cuStreamWaitEvent(uint64_t stream, uint64_t event, unsigned) {
  return in_context([&](Driver& state) { state.streams.wait_for_event(stream, event); });
}

int cuEventCreate(uint64_t* event, unsigned) {
  return in_context([&](Driver& state) { *event = state.streams.create_event(); });
}

int cuEventRecord(uint64_t event, uint64_t stream) {
  return in_context([&](Driver& state) { state.streams.record(event, stream); });
}

int cuEventSynchronize(uint64_t event) {
  return in_context([&](Driver& state) { wait_on_host(state, state.streams.of_event(event)); });
}

int cuMemGetInfo_v2(size_t* free, size_t* total) {
  return in_context([&](Driver& state) {
    *free = free_bytes(state);
    *total = kMemoryBytes;
  });
}

int cuMemHostAlloc(void** host, size_t bytes, unsigned) {
  return in_context([&](Driver&) {
    if (bytes == 0) throw Fault(kInvalidValue, "an allocation of no bytes");
    *host = pinned::allocate(bytes);
  });
}

int cuMemAlloc_v2(uint64_t* address, size_t bytes) {
  return in_context([&](Driver& state) {
    if (bytes == 0) throw Fault(kInvalidValue, "an allocation of no bytes");
    if (bytes > free_bytes(state)) throw Fault(kOutOfMemory, "out of memory");
    *address = state.memory.allocate(bytes);
    ++state.counts.allocations;
    state.counts.most_allocated =
        std::max(state.counts.most_allocated, state.memory.allocated() - state.allocated_before);
  });
}

int cuMemFree_v2(uint64_t address) {
  return in_context([&](Driver& state) {
    state.memory.release(address);
    wait_on_host(state, state.streams.of_device());
  });
}

int cuPointerGetAttributes(unsigned count, const int* attributes, void** answers, uint64_t address) {
  return in_context([&](Driver& state) {
    const bool on_device = GlobalMemory::covers(address);
    if (on_device) static_cast<void>(state.memory.find(address, 0));
    const auto ordinal = static_cast<int>(setting("PTX_MEMORY_OWNER", setting("PTX_OLD_DEVICES")));
    for (unsigned i = 0; i < count; ++i) {
      if (attributes[i] != kMemoryType && attributes[i] != kOrdinal) throw Fault(kNotSupported, "an unknown attribute");
      *static_cast<int*>(answers[i]) = !on_device ? 0 : attributes[i] == kMemoryType ? kDeviceMemory : ordinal;
    }
  });
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, uint64_t stream) {
  return in_context([&](Driver& state) { upload(state, to, from, bytes, stream); });
}

int cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, uint64_t stream) {
  return in_context([&](Driver& state) { download(state, to, from, bytes, stream); });
}

int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, uint64_t stream) {
  return in_context([&](Driver& state) {
    if (bytes == 0) return;
    const Queued queued = state.streams.enqueue(stream);
    const std::byte* const source = bytes_for_copy(state, queued, from, bytes, false);
    std::memmove(bytes_for_copy(state, queued, to, bytes, true), source, bytes);
    ++state.counts.copies;
    state.counts.copied += static_cast<int64_t>(bytes);
  });
}

int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t bytes) {
  return in_context([&](Driver& state) {
    upload(state, to, from, bytes, kDefaultStream);
    if (pinned::holds(from, bytes)) wait_on_host(state, state.streams.of_stream(kDefaultStream));
  });
}

int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes) {
  return in_context([&](Driver& state) {
    download(state, to, from, bytes, kDefaultStream);
    wait_on_host(state, state.streams.of_stream(kDefaultStream));
  });
}

int cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t bytes) {
  return cuMemcpyDtoDAsync_v2(to, from, bytes, kDefaultStream);
}

int cuModuleLoadData(const std::vector<Kernel>** module, const char* source) {
  return in_context([&](Driver& state) { *module = &state.modules.emplace_back(parse(source, capability())); });
}

int cuModuleLoadDataEx(const std::vector<Kernel>** module, const char* source, unsigned, void*, void**) {
  return cuModuleLoadData(module, source);
}

int cuModuleGetFunction(const Kernel** kernel, const std::vector<Kernel>* module, const char* name) {
  const auto found = std::ranges::find(*module, name, &Kernel::name);
  return found == module->end() ? kNotFound : give(kernel, &*found);
}

int cuLaunchKernel(const Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, uint64_t stream, void** arguments,
                   void**) {
  if (const int64_t status = setting("PTX_LAUNCH_STATUS"); status != kSuccess) return static_cast<int>(status);
  return in_context([&](Driver& state) {
    const Queued queued = state.streams.enqueue(stream);
    const Launch launch{*kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, arguments};
    LaunchCounts* const counts = state.counting ? &state.counts.launches.emplace_back() : nullptr;
    for (const Access& access : run(launch, state.memory, counts)) note_access(queued, access, kernel->name);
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
UNUSED(cuModuleUnload)
UNUSED(cuMemcpy3D_v2)
UNUSED(cuPointerGetAttribute)
}

// A stand-in for libcuda.so.1 with two devices, of which the first is too old. It keeps memory and a stack of
// contexts, takes any PTX, and fails every launch. So it shows how the driver is found and called, and nothing
// about the kernels.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

namespace {

constexpr int kInvalidValue = 1, kInvalidContext = 201, kInvalidPtx = 218, kLaunchFailed = 719, kNotSupported = 801;

int the_context = 0;
thread_local int depth = 0;

int in_context() { return depth > 0 ? 0 : kInvalidContext; }

template <class T>
int give(T* out, T value) {
  *out = value;
  return 0;
}

}  // namespace

extern "C" {

/// FAKE_CUDA_INIT is the status to fail with.
int cuInit(unsigned) {
  const char* status = std::getenv("FAKE_CUDA_INIT");
  return status == nullptr ? 0 : std::stoi(status);
}

int cuGetErrorName(int, const char**) { return kInvalidValue; }
int cuDeviceGetCount(int* count) { return give(count, 2); }
int cuDeviceGet(int* device, int ordinal) { return give(device, ordinal); }
int cuDeviceGetName(char* name, int size, int device) { return std::snprintf(name, size, "Fake %d", device) < 0; }
int cuDeviceTotalMem_v2(size_t* bytes, int) { return give(bytes, size_t{1} << 30); }
int cuDeviceGetAttribute(int* value, int what, int device) { return give(value, what == 75 ? 5 + 3 * device : 0); }
int cuDevicePrimaryCtxRetain(int** context, int) { return give(context, &the_context); }
int cuCtxPushCurrent_v2(const int* context) {
  return context == &the_context ? give(&depth, depth + 1) : kInvalidValue;
}
int cuCtxPopCurrent_v2(int**) { return depth > 0 ? give(&depth, depth - 1) : kInvalidContext; }
int cuCtxSynchronize() { return in_context(); }
int cuMemAlloc_v2(void** memory, size_t bytes) {
  return depth > 0 ? give(memory, std::malloc(bytes)) : kInvalidContext;
}

int cuMemFree_v2(void* memory) {
  std::free(memory);
  return in_context();
}

int cuMemcpyHtoD_v2(void* to, const void* from, size_t bytes) {
  std::memcpy(to, from, bytes);
  return in_context();
}

int cuMemcpyDtoH_v2(void* to, const void* from, size_t bytes) { return cuMemcpyHtoD_v2(to, from, bytes); }

int cuModuleLoadDataEx(const char** module, const char* ptx) {
  return std::strstr(ptx, ".entry") == nullptr ? kInvalidPtx : give(module, ptx);
}

int cuModuleGetFunction(const char** function, const char* module, const char* name) {
  return std::strstr(module, name) == nullptr ? kInvalidValue : give(function, name);
}

/// One context deep, unless an earlier call left its own behind.
int cuLaunchKernel() { return depth == 1 ? kLaunchFailed : kInvalidContext; }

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
UNUSED(cuMemcpyDtoD_v2)
UNUSED(cuMemcpyHtoDAsync_v2)
UNUSED(cuMemcpyDtoHAsync_v2)
UNUSED(cuMemcpyDtoDAsync_v2)
UNUSED(cuMemcpy3D_v2)
UNUSED(cuPointerGetAttribute)
}

// The functions of NVIDIA's driver that move memory and run kernels, with the interpreter's own types for the handles.
#pragma once

#include "program.h"

extern "C" {
int cuDeviceGetAttribute(int* value, int what, int device);
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxPushCurrent_v2(void* context);
int cuCtxPopCurrent_v2(void** context);
int cuCtxSynchronize();

int cuStreamCreate(uint64_t* stream, unsigned flags);
int cuStreamSynchronize(uint64_t stream);
int cuStreamWaitEvent(uint64_t stream, uint64_t event, unsigned flags);
int cuEventCreate(uint64_t* event, unsigned flags);
int cuEventRecord(uint64_t event, uint64_t stream);
int cuEventSynchronize(uint64_t event);

int cuMemGetInfo_v2(size_t* free, size_t* total);
int cuMemHostAlloc(void** host, size_t bytes, unsigned flags);
int cuMemAlloc_v2(uint64_t* address, size_t bytes);
int cuMemFree_v2(uint64_t address);
int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t bytes);
int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes);
int cuMemcpyDtoD_v2(uint64_t to, uint64_t from, size_t bytes);
int cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, uint64_t stream);
int cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, uint64_t stream);
int cuMemcpyDtoDAsync_v2(uint64_t to, uint64_t from, size_t bytes, uint64_t stream);

int cuModuleLoadData(const std::vector<nearkit::ptx::Kernel>** module, const char* source);
int cuModuleLoadDataEx(const std::vector<nearkit::ptx::Kernel>** module, const char* source, unsigned option_count,
                       void* options, void** values);
int cuModuleGetFunction(const nearkit::ptx::Kernel** kernel, const std::vector<nearkit::ptx::Kernel>* module,
                        const char* name);
int cuLaunchKernel(const nearkit::ptx::Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, uint64_t stream,
                   void** arguments, void** extra);
}

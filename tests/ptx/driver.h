// The functions of NVIDIA's driver that load and run a kernel, with the interpreter's own types for the handles.
#pragma once

#include "program.h"

extern "C" {
int cuDevicePrimaryCtxRetain(void** context, int device);
int cuCtxPushCurrent_v2(void* context);
int cuCtxPopCurrent_v2(void** context);
int cuMemAlloc_v2(uint64_t* address, size_t bytes);
int cuMemFree_v2(uint64_t address);
int cuMemcpyHtoD_v2(uint64_t to, const void* from, size_t bytes);
int cuMemcpyDtoH_v2(void* to, uint64_t from, size_t bytes);
int cuModuleLoadDataEx(const std::vector<nearkit::ptx::Kernel>** module, const char* source, unsigned option_count,
                       void* options, void** values);
int cuModuleGetFunction(const nearkit::ptx::Kernel** kernel, const std::vector<nearkit::ptx::Kernel>* module,
                        const char* name);
int cuLaunchKernel(const nearkit::ptx::Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes, void* stream,
                   void** arguments, void** extra);
}

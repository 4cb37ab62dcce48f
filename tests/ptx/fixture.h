// Runs small kernels on the interpreter, through the driver's own functions.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "driver.h"
#include "fault.h"
#include "interpreter.h"

namespace nearkit::ptx {

/// Every kernel has the array in %rd1, its thread in %r1, four times that in %rd2, and its own word's address in %rd3.
inline const std::string kPrologue = R"({
ld.param.b64 %rd1, [array];
mov.u32 %r1, %tid.x;
mul.wide.u32 %rd2, %r1, 4;
add.s64 %rd3, %rd1, %rd2;
)";

struct Shape {
  unsigned threads = 64, blocks = 1, shared_bytes = 8192, grid_y = 1;
  uint64_t stream = 0;
};

/// Sets a variable of the environment while it lives.
class Setting {
 public:
  Setting(const char* name, const std::string& value) : name_(name) { setenv(name, value.c_str(), 1); }
  ~Setting() { unsetenv(name_); }

 private:
  const char* name_;
};

inline void push_context() {
  void* context = nullptr;
  ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, 0), kSuccess);
  ASSERT_EQ(cuCtxPushCurrent_v2(context), kSuccess);
}

inline void expect_reason(const std::string& reason) { EXPECT_TRUE(last_fault().starts_with(reason)) << last_fault(); }

class Interpreter : public testing::Test {
 protected:
  static constexpr size_t kWords = 1024;

  void SetUp() override {
    push_context();
    ASSERT_EQ(cuMemAlloc_v2(&array_, 4 * kWords), kSuccess);
    std::vector<uint32_t> start(kWords);
    std::iota(start.begin(), start.end(), 0);
    ASSERT_EQ(cuMemcpyHtoD_v2(array_, start.data(), 4 * kWords), kSuccess);
    ASSERT_EQ(cuCtxSynchronize(), kSuccess);
  }
  void TearDown() override { cuCtxPopCurrent_v2(nullptr); }

  /// A bar stands for the end of a line.
  int launch(std::string body, const Shape& shape = {}) {
    std::ranges::replace(body, '|', '\n');
    const std::string source = ".target " + target_ + "\n.visible .entry kernel(\n.param .u64 array\n)\n" +
                               directives_ + kPrologue + body + "\nret;\n}  \n\n  ";
    const std::vector<Kernel>* module = nullptr;
    const Kernel* kernel = nullptr;
    const int status = cuModuleLoadData(&module, source.c_str());
    if (status != kSuccess) return status;
    EXPECT_EQ(cuModuleGetFunction(&kernel, module, "kernel"), kSuccess);
    void* argument = &array_;
    return cuLaunchKernel(kernel, shape.blocks, shape.grid_y, 1, shape.threads, 1, 1, shape.shared_bytes, shape.stream,
                          &argument, nullptr);
  }

  void expect_fault(Status status, const std::string& reason, const std::string& body, const Shape& shape = {}) {
    EXPECT_EQ(launch(body, shape), status) << body;
    expect_reason(reason);
  }

  LaunchCounts counts_of(const std::string& body, const Shape& shape = {.threads = 32}) {
    take_counts();
    EXPECT_EQ(launch(body, shape), kSuccess);
    return take_counts().launches.at(0);
  }

  [[nodiscard]] uint32_t word(size_t index) const {
    uint32_t value = 0;
    EXPECT_EQ(cuMemcpyDtoH_v2(&value, array_ + 4 * index, 4), kSuccess);
    return value;
  }

  uint64_t array_ = 0;
  std::string target_ = "sm_80", directives_;
};

}  // namespace nearkit::ptx

// Small kernels, each with one fault or with known counts, through the driver's own functions.
#include "interpreter.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "driver.h"
#include "fault.h"

namespace nearkit::ptx {
namespace {

/// Every kernel has the array in %rd1, its thread in %r1, four times that in %rd2, and its own word's address in %rd3.
const std::string kPrologue = R"(.visible .entry kernel(
.param .u64 array
)
{
ld.param.b64 %rd1, [array];
mov.u32 %r1, %tid.x;
mul.wide.u32 %rd2, %r1, 4;
add.s64 %rd3, %rd1, %rd2;
)";

struct Shape {
  unsigned threads = 64, blocks = 1, shared_bytes = 8192, grid_y = 1;
};

class Interpreter : public testing::Test {
 protected:
  static constexpr size_t kWords = 1024;

  void SetUp() override {
    void* context = nullptr;
    ASSERT_EQ(cuDevicePrimaryCtxRetain(&context, 0), kSuccess);
    ASSERT_EQ(cuCtxPushCurrent_v2(context), kSuccess);
    ASSERT_EQ(cuMemAlloc_v2(&array_, 4 * kWords), kSuccess);
    std::vector<uint32_t> start(kWords);
    std::iota(start.begin(), start.end(), 0);
    ASSERT_EQ(cuMemcpyHtoD_v2(array_, start.data(), 4 * kWords), kSuccess);
  }
  void TearDown() override { cuCtxPopCurrent_v2(nullptr); }

  /// The statements may share a line here.
  int launch(std::string body, const Shape& shape = {}) {
    std::ranges::replace_if(body, [](char c) { return c == ';' || c == '|'; }, '\n');
    const std::vector<Kernel>* module = nullptr;
    const Kernel* kernel = nullptr;
    const int status = cuModuleLoadDataEx(&module, (kPrologue + body + "\nret;\n}\n").c_str(), 0, nullptr, nullptr);
    if (status != kSuccess) return status;
    EXPECT_EQ(cuModuleGetFunction(&kernel, module, "kernel"), kSuccess);
    void* argument = &array_;
    return cuLaunchKernel(kernel, shape.blocks, shape.grid_y, 1, shape.threads, 1, 1, shape.shared_bytes, nullptr,
                          &argument, nullptr);
  }

  void expect_fault(Status status, const std::string& reason, const std::string& body, const Shape& shape = {}) {
    EXPECT_EQ(launch(body, shape), status) << body;
    EXPECT_TRUE(last_fault().starts_with(reason)) << last_fault();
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
};

const std::string kWriteShared = "st.shared.b32 [%rd2], %r1;";
const std::string kReadNeighbor = "xor.b64 %rd4, %rd2, 4; ld.shared.b32 %r2, [%rd4];";

TEST_F(Interpreter, ThreadsExchangeValuesAcrossABarrier) {
  ASSERT_EQ(launch(kWriteShared + "bar.sync 0;" + kReadNeighbor + "st.global.b32 [%rd3], %r2", {.threads = 42}),
            kSuccess);
  for (uint32_t i = 0; i < 44; ++i) EXPECT_EQ(word(i), i < 42 ? i ^ 1 : i);
}

TEST_F(Interpreter, EachThreadLoopsAsOftenAsItShould) {
  ASSERT_EQ(launch("mov.b32 %r2, 0; $L:| add.s32 %r2, %r2, %r1; add.s32 %r1, %r1, -1; setp.gt.s32 %p1, %r1, 0;"
                   "@%p1 bra $L; bar.sync 0; st.global.b32 [%rd3], %r2"),
            kSuccess);
  for (uint32_t i = 0; i < 64; ++i) EXPECT_EQ(word(i), i * (i + 1) / 2);
}

TEST_F(Interpreter, ABadLaunchFails) {
  EXPECT_EQ(launch("", {.threads = 1024, .shared_bytes = 49152}), kSuccess);
  for (const Shape& shape : {Shape{.threads = 0}, Shape{.threads = 1025}, Shape{.blocks = 0},
                             Shape{.shared_bytes = 49153}, Shape{.grid_y = 65536}}) {
    expect_fault(kInvalidValue, "bad launch", "", shape);
  }
  cuCtxPopCurrent_v2(nullptr);
  expect_fault(kInvalidContext, "a call with no context", "");
}

TEST_F(Interpreter, AnAccessOutOfBoundsFails) {
  EXPECT_EQ(launch("ld.global.b32 %r2, [%rd3+3840]; st.shared.b32 [%rd2+7936], 0"), kSuccess);
  for (const char* body : {"ld.global.b32 %r2, [%rd3+3844]", "ld.global.nc.b8 %r2, [%rd3+-1]",
                           "st.global.b32 [%rd3+3844], 0", "atom.global.add.u64 %rd4, [%rd1+4096], 1"}) {
    expect_fault(kIllegalAddress, "global access out of bounds", body);
  }
  for (const char* body : {"st.shared.b32 [%rd2+7940], 0", "st.shared.b32 [%rd2+-4], 0"}) {
    expect_fault(kIllegalAddress, "shared access out of bounds", body);
  }
  EXPECT_EQ(cuMemcpyHtoD_v2(array_ + 4 * kWords - 4, &array_, 8), kIllegalAddress);
  ASSERT_EQ(cuMemFree_v2(array_), kSuccess);
  expect_fault(kIllegalAddress, "global access out of bounds", "ld.global.b32 %r2, [%rd3]");
}

TEST_F(Interpreter, AMisalignedAccessFails) {
  for (const char* body :
       {"ld.global.b32 %r2, [%rd3+2]", "ld.global.nc.b64 %rd4, [%rd3]", "st.shared.v4.b32 [8], {0, 0, 0, 0}"}) {
    expect_fault(kMisalignedAddress, "misaligned access", body);
  }
}

TEST_F(Interpreter, ARaceWithinABlockFails) {
  expect_fault(kLaunchFailed, "race: a read after a write", kWriteShared + kReadNeighbor);
  expect_fault(kLaunchFailed, "race: a write after a read",
               kWriteShared + "bar.sync 0;" + kReadNeighbor + kWriteShared);
  expect_fault(kLaunchFailed, "race: two writes", "st.shared.b32 [0], %r1");
  expect_fault(kLaunchFailed, "race: two writes", "st.global.b32 [%rd3], 0; st.global.b8 [%rd3+7], 0");
  EXPECT_EQ(launch("st.global.b8 [%rd3], 0; st.global.b8 [%rd3+7], 0"), kSuccess);
}

TEST_F(Interpreter, ARaceBetweenBlocksFails) {
  const Shape two{.threads = 1, .blocks = 2};
  const std::string first = "setp.eq.b32 %p1, %ctaid.x, 0;", add = "atom.global.add.u64 %rd4, [%rd1], 5;";
  expect_fault(kLaunchFailed, "race: two writes", "bar.sync 0; st.global.b32 [%rd1], 0; bar.sync 0", two);
  expect_fault(kLaunchFailed, "race: a write after a read",
               first + "ld.global.b32 %r2, [%rd1]; bar.sync 0; @%p1 st.global.b32 [%rd1], 0", two);
  expect_fault(kLaunchFailed, "race: a read after a write", first + add + "bar.sync 0; @%p1 ld.global.b32 %r2, [%rd1]",
               two);
  const uint32_t before = word(0);
  EXPECT_EQ(launch(add, {.blocks = 2}), kSuccess);
  EXPECT_EQ(word(0), before + 5 * 128);
}

TEST_F(Interpreter, AWriteToWhatIsLoadedAsReadOnlyFails) {
  expect_fault(kLaunchFailed, "race: a write to an array", "ld.global.nc.b32 %r2, [%rd3]; st.global.b32 [%rd3], 0");
}

TEST_F(Interpreter, AReadOfUnwrittenSharedMemoryFails) {
  expect_fault(kLaunchFailed, "read of unwritten shared memory",
               "setp.eq.b32 %p1, %ctaid.x, 1; @%p1 " + kWriteShared + "bar.sync 0;" + kReadNeighbor, {.blocks = 2});
}

TEST_F(Interpreter, ADivergentBarrierFails) {
  for (const std::string split : {"setp.lt.s32 %p1, %r1, 5;", "setp.lt.s32 %p1, %r1, 32;"}) {
    expect_fault(kLaunchFailed, "divergent barrier", split + "@%p1 bra $END; bar.sync 0; $END:");
    expect_fault(kLaunchFailed, "divergent barrier", split + "@%p1 bra $L; bar.sync 0; ret; $L:| bar.sync 0");
  }
}

TEST_F(Interpreter, UnknownPtxIsRefused) {
  for (const char* body : {"shfl.sync.up.b32 %r2, %r1, 1, 0, -1", "add.ftz.f32 %r2, %r1, %r1",
                           "ld.local.b32 %r2, [%rd1]", "mov.b64 {%r2, %r3}, %rd1"}) {
    expect_fault(kInvalidPtx, "unknown opcode", body);
  }
  expect_fault(kInvalidPtx, "unknown operand", "mov.u32 %r2, %laneid");
  expect_fault(kInvalidPtx, "unknown directive", ".local .align 4 .b8 depot[16]");
  expect_fault(kInvalidPtx, "unknown label", "bra $NOWHERE");
}

TEST_F(Interpreter, CountsSectors) {
  EXPECT_EQ(counts_of("ld.global.b32 %r2, [%rd1]").whole.sectors, 1);
  EXPECT_EQ(counts_of("ld.global.b32 %r2, [%rd3]").whole.sectors, 4);
  EXPECT_EQ(counts_of("st.global.b32 [%rd3+4], 0").whole.sectors, 5);
  const Executed strided = counts_of("mad.lo.s64 %rd4, %rd2, 8, %rd1; ld.global.b32 %r2, [%rd4]", {}).whole;
  EXPECT_EQ(strided.sectors, 64);
  EXPECT_EQ(strided.global_accesses, 2);
}

TEST_F(Interpreter, CountsBankConflicts) {
  const auto conflicts = [&](int words, const std::string& store) {
    return counts_of("mul.lo.s64 %rd4, %rd2, " + std::to_string(words) + ";" + store).whole.bank_conflicts;
  };
  const std::string one = "st.shared.b32 [%rd4], 0", four = "st.shared.v4.b32 [%rd4], {0, 0, 0, 0}";
  EXPECT_EQ(conflicts(1, one + "; bar.sync 0; ld.shared.b32 %r2, [0]"), 0);
  EXPECT_EQ(conflicts(2, one), 1);
  EXPECT_EQ(conflicts(32, one), 31);
  EXPECT_EQ(conflicts(33, one), 0);
  EXPECT_EQ(conflicts(4, four), 0);
  EXPECT_EQ(conflicts(8, four), 4);
}

TEST_F(Interpreter, CountsInstructionsAndFindsTheInnerLoop) {
  const LaunchCounts counts = counts_of(
      "fma.rn.f32 %r3, %r1, %r1, %r1; mov.b32 %r2, 10; $L:| fma.rn.f32 %r3, %r1, %r1, %r3; add.s32 %r2, %r2, -1;"
      "setp.gt.s32 %p1, %r2, 0; @%p1 bra $L");
  EXPECT_EQ(counts.whole.instructions, 32 * (4 + 2 + 40 + 1));
  EXPECT_EQ(counts.whole.multiplies, 32 * 11);
  EXPECT_EQ(counts.inner_loop.instructions, 32 * 40);
  EXPECT_EQ(counts.inner_loop.multiplies, 32 * 10);
}

TEST_F(Interpreter, CountsAllocationsAndCopies) {
  take_counts();
  for (const size_t bytes : {100, 60}) {
    uint64_t address = 0;
    ASSERT_EQ(cuMemAlloc_v2(&address, bytes), kSuccess);
    ASSERT_EQ(cuMemcpyHtoD_v2(address, &address, 8), kSuccess);
    ASSERT_EQ(cuMemFree_v2(address), kSuccess);
  }
  EXPECT_EQ(word(7), 7);
  const Counts counts = take_counts();
  EXPECT_EQ(std::tuple(counts.allocations, counts.most_allocated, counts.uploads, counts.uploaded, counts.downloads,
                       counts.downloaded),
            std::tuple(2, 100, 2, 16, 1, 4));
}

}  // namespace
}  // namespace nearkit::ptx

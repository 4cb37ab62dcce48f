// Small kernels, each with one fault, a known result or known counts.
#include <random>

#include "fixture.h"

namespace nearkit::ptx {
namespace {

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
                           "ld.local.b32 %r2, [%rd1]", "mov.b64 {%r2, %r3, %r4}, %rd1"}) {
    expect_fault(kInvalidPtx, "unknown opcode", body);
  }
  expect_fault(kInvalidPtx, "unknown operand", "mov.u32 %r2, %laneid");
  expect_fault(kInvalidPtx, "unknown directive", ".local .align 4 .b8 depot[16]");
  expect_fault(kInvalidPtx, "unknown label", "bra $NOWHERE");
}

TEST_F(Interpreter, ATargetAboveTheDeviceIsRefused) {
  target_ = "sm_90";
  expect_fault(kInvalidPtx, "a target above", "");
  const Setting older("PTX_CAPABILITY", "61");
  int major = 0, minor = 0;
  ASSERT_EQ(cuDeviceGetAttribute(&major, 75, 0), kSuccess);
  ASSERT_EQ(cuDeviceGetAttribute(&minor, 76, 0), kSuccess);
  EXPECT_EQ(std::pair(major, minor), std::pair(6, 1));
  target_ = "sm_80";
  expect_fault(kInvalidPtx, "a target above", "");
  target_ = "sm_61";
  EXPECT_EQ(launch(""), kSuccess);
}

TEST_F(Interpreter, ALaunchWithMoreThreadsThanDeclaredFails) {
  directives_ = ".maxntid 64, 2, 1\n";
  EXPECT_EQ(launch("", {.threads = 128}), kSuccess);
  expect_fault(kInvalidValue, "bad launch of kernel: 129 threads", "", {.threads = 129});
}

TEST_F(Interpreter, ComputesAsTheManualSays) {
  // The result is in %r9, or if it has 64 bits in %rd9.
  const std::vector<std::pair<std::string, uint64_t>> cases = {
      {"shf.l.wrap.b32 %r9, 0x12345678, 0x9abcdef0, 40", 0xbcdef012},
      {"shf.r.wrap.b32 %r9, 0x12345678, 0x9abcdef0, 40", 0xf0123456},
      {"shf.l.clamp.b32 %r9, 1, 2, 40", 1},
      {"shf.r.clamp.b32 %r9, 1, 2, 40", 2},
      {"popc.b64 %r9, -2", 63},
      {"clz.b32 %r9, 0", 32},
      {"clz.b64 %r9, 5", 61},
      {"brev.b32 %r9, 6", 0x60000000},
      {"brev.b64 %rd9, 1", 1ULL << 63},
      {"bfe.s32 %r9, 0x8100, 8, 8", 0xffffff81},
      {"bfe.s32 %r9, 0x80000000, 28, 8", 0xfffffff8},
      {"bfe.s32 %r9, -1, 8, 0", 0},
      {"bfe.u32 %r9, -1, 28, 8", 15},
      {"bfe.u64 %rd9, 0xabc00000000, 36, 64", 0xab},
      {"bfi.b32 %r9, 0x1ab, 0x11223344, 8, 8", 0x1122ab44},
      {"bfi.b64 %rd9, -1, 0, 60, 8", 15ULL << 60},
      {"prmt.b32 %r9, 0x44832211, 0x88776655, 0x7a24U", 0x88ff8355},
      {"mul.hi.u64 %rd9, -1, 5", 4},
      {"mul.hi.s64 %rd9, -1, 5", -1},
      {"mul.wide.s16 %r9, 0xffff, 300", 0xfffffed4},
      {"mul.wide.u16 %r9, -1, 2", 0x1fffe},
      {"mad.wide.s32 %rd9, -2, 3, 0x100000000", 0xfffffffa},
      {"div.s64 %rd9, -7, 2", -3},
      {"div.s64 %rd9, 0x8000000000000000, -1", 1ULL << 63},
      {"div.u64 %rd9, -2, -1", 0},
      {"rem.s64 %rd9, -7, 2", -1},
      {"rem.u64 %rd9, -1, 10", 5},
      {"abs.s32 %r9, -7", 7},
      {"abs.s64 %rd9, -4294967296", 1ULL << 32},
      {"dp4a.s32.s32 %r9, 0xff02, 0xfe03, 10", 18},
      {"cvt.f32.f16 %r9, 0xc100", 0xc0200000},
      {"cvt.f32.f16 %r9, 0x8001", 0xb3800000},
      {"cvt.f32.f16 %r9, 0x7c00", 0x7f800000},
      {"cvt.s32.s8 %r9, 0x180", 0xffffff80},
      {"cvt.rn.f32.u8 %r9, 0x180", 0x43000000},
      {"cvt.rzi.u32.f32 %r9, 0fC0200000", 0},
      {"cvt.rzi.u16.f32 %r9, 0f7F800000", 0xffff},
      {"cvt.rni.s32.f32 %r9, 0f40200000", 2},
      {"cvt.rni.u64.f64 %rd9, 0d400C000000000000", 4},
      {"cvt.rzi.s32.f32 %r9, 0f7FC00000", 0},
      {"cvt.rzi.s64.f32 %rd9, 0f7FC00000", 1ULL << 63},
      {"setp.eq.s16 %p1, 0x1ffff, -1; selp.b32 %r9, 1, 0, %p1", 1},
      {"setp.ne.u32 %p1, 3, 3; selp.b32 %r9, 1, 0, %p1", 0},
      {"setp.ne.f32 %p1, 0f7FC00000, 0f00000000; selp.b32 %r9, 1, 0, %p1", 0},
      {"setp.equ.f32 %p1, 0f7FC00000, 0f00000000; selp.b32 %r9, 1, 0, %p1", 1},
      {"setp.nan.f32 %p1, 0f00000000, 0f7FC00000; selp.b32 %r9, 1, 0, %p1", 1},
      {"setp.num.f32 %p1, 0f00000000, 0f7FC00000; selp.b32 %r9, 1, 0, %p1", 0},
      {"copysign.f32 %f1, 0fBF800000, 0f40200000; mov.b32 %r9, %f1", 0xc0200000},
      {"mov.b32 {%rs1, %rs2}, 0x11223344; mov.b32 %r9, {%rs2, %rs1}", 0x33441122},
      {"mov.b64 {%rs1, %rs2, %rs3, _}, 0x4000300020001; mov.b64 %rd9, {%rs3, %rs2, %rs1, 0}", 0x100020003},
      {"mov.b64 {%r9, _}, 0x500000007", 7},
      {"{ .reg .b32 tmp; mov.b64 {tmp, %r9}, 0x500000007; }", 5},
      {"ld.param.s16 %r9, [array]", 0},
      {"st.global.u16 [%rd1], 0x8081; ld.global.u8 %r9, [%rd1+1]", 0x80},
      {"st.global.f64 [%rd1], 0d400C000000000000; ld.global.f32 %r9, [%rd1+4]", 0x400c0000}};
  for (const auto& [body, expected] : cases) {
    const bool wide = body.find("%rd9") != std::string::npos;
    ASSERT_EQ(launch(body + (wide ? "" : "; cvt.u64.u32 %rd9, %r9") + "; st.global.u64 [%rd1], %rd9", {.threads = 1}),
              kSuccess)
        << body;
    EXPECT_EQ(uint64_t{word(1)} << 32 | word(0), expected) << body;
  }
}

TEST_F(Interpreter, AddsAtomicallyAndCountsIt) {
  const Executed done = counts_of(
                            "red.global.add.u32 [%rd1+4], -1; red.global.add.u64 [%rd1+8], 0x100000000;"
                            "setp.lt.s32 %p1, %r1, 5; @%p1 atom.global.add.u32 %r2, [%rd1], 3")
                            .whole;
  EXPECT_EQ(std::tuple(word(0), word(1), word(2), word(3)), std::tuple(15, 1U - 32, 2, 3 + 32));
  EXPECT_EQ(done.atomics, 32 + 32 + 5);
}

const std::string kMma =
    "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%rc0, %rc1, %rc2, %rc3}, {%ra0, %ra1, %ra2, %ra3},"
    " {%rb0, %rb1}, {%rc0, %rc1, %rc2, %rc3};";

TEST_F(Interpreter, MmaIsAMatrixProduct) {
  struct alignas(16) Fragments {
    std::array<int8_t, 16> a;
    std::array<int32_t, 4> c;
    std::array<int8_t, 8> b;
  };
  std::array<std::array<int8_t, 32>, 16> a{};
  std::array<std::array<int8_t, 8>, 32> b{};
  std::array<std::array<int32_t, 8>, 16> c{};
  std::mt19937 random(1);
  for (auto& row : a) std::ranges::generate(row, [&] { return static_cast<int8_t>(random()); });
  for (auto& row : b) std::ranges::generate(row, [&] { return static_cast<int8_t>(random()); });
  for (auto& row : c) std::ranges::generate(row, [&] { return static_cast<int16_t>(random()); });

  // The manual's formulas, which number the elements of a fragment.
  std::array<Fragments, kWarp> lanes{};
  for (int lane = 0; lane < kWarp; ++lane) {
    const int group = lane >> 2, thread = lane % 4;
    for (int i = 0; i < 16; ++i) {
      lanes[lane].a[i] = a[i < 4 || (i >= 8 && i < 12) ? group : group + 8][thread * 4 + (i & 3) + (i < 8 ? 0 : 16)];
    }
    for (int i = 0; i < 8; ++i) lanes[lane].b[i] = b[thread * 4 + (i & 3) + (i < 4 ? 0 : 16)][group];
    for (int i = 0; i < 4; ++i) lanes[lane].c[i] = c[i < 2 ? group : group + 8][thread * 2 + (i & 1)];
  }
  ASSERT_EQ(cuMemcpyHtoD_v2(array_, lanes.data(), sizeof lanes), kSuccess);
  ASSERT_EQ(
      launch("mad.wide.u32 %rd4, %r1, 48, %rd1; ld.global.v2.b64 {%rd5, %rd6}, [%rd4];"
             "ld.global.v2.b64 {%rd7, %rd8}, [%rd4+16]; ld.global.b64 %rd9, [%rd4+32];|"
             "\t{|\t.reg .b32 %ra<8>, %rb<4>, %rc<4>;|\tmov.b64 {%ra0, %ra1}, %rd5;|\tmov.b64 {%ra2, %ra3}, %rd6;|"
             "\tmov.b64 {%rc0, %rc1}, %rd7;|\tmov.b64 {%rc2, %rc3}, %rd8;|\tmov.b64 {%rb0, %rb1}, %rd9;|\t" +
                 kMma +
                 "|\tmov.b64 %rd7, {%rc0, %rc1};|\tmov.b64 %rd8, {%rc2, %rc3};|\t}|"
                 "st.global.v2.b64 [%rd4+16], {%rd7, %rd8}",
             {.threads = 32}),
      kSuccess);
  ASSERT_EQ(cuMemcpyDtoH_v2(lanes.data(), array_, sizeof lanes), kSuccess);
  for (int row = 0; row < 16; ++row) {
    for (int col = 0; col < 8; ++col) {
      for (int k = 0; k < 32; ++k) c[row][col] += a[row][k] * b[k][col];
      EXPECT_EQ(lanes[row % 8 * 4 + col / 2].c[row / 8 * 2 + col % 2], c[row][col]) << row << ", " << col;
    }
  }
}

TEST_F(Interpreter, MmaNeedsAWholeWarpAndItsTarget) {
  const std::string split = "setp.lt.s32 %p1, %r1, 5;", reason = "mma by a partial warp";
  expect_fault(kLaunchFailed, reason, kMma, {.threads = 63});
  expect_fault(kLaunchFailed, reason, split + "@%p1 " + kMma);
  expect_fault(kLaunchFailed, reason, split + "@%p1 bra $END;" + kMma + "$END:");
  expect_fault(kLaunchFailed, reason, split + "@%p1 bra $L;" + kMma + "ret; $L:|" + kMma);
  const std::string detour = split + "@%p1 bra $AWAY; $BACK:|" + kMma + "ret; $AWAY:| bra $BACK";
  EXPECT_EQ(counts_of(detour).whole.tensor_operations, 2 * 16 * 8 * 32);
  target_ = "sm_75";
  expect_fault(kInvalidPtx, "a target below sm_80", kMma);
}

TEST_F(Interpreter, CountsTensorOperationsAndFindsTheirLoop) {
  const std::string fma = "fma.rn.f32 %r3, %r1, %r1, %r1;";
  const LaunchCounts counts = counts_of(
      "mov.b32 %r2, 2; $L:|" + kMma + "add.s32 %r2, %r2, -1; setp.gt.s32 %p1, %r2, 0; @%p1 bra $L;" + fma + fma + fma,
      {});
  EXPECT_EQ(counts.whole.tensor_operations, 2 * 2 * 8192);
  EXPECT_EQ(counts.inner_loop.multiplies, 64 * 2);
  EXPECT_EQ(counts.inner_loop.warp_instructions, 2 * 2 * 4);
}

TEST_F(Interpreter, CountsWarpInstructions) {
  EXPECT_EQ(counts_of("", {.threads = 33}).whole.warp_instructions, 2 * (4 + 1));
  // Each side of the branch has its own ret.
  EXPECT_EQ(counts_of("setp.lt.s32 %p1, %r1, 5; @%p1 bra $L; ret; $L:").whole.warp_instructions, 4 + 2 + 2);
}

TEST_F(Interpreter, CountsTheBytesThatAccessesUse) {
  EXPECT_EQ(counts_of("ld.global.v4.b32 {%r2, %r3, %r4, %r5}, [%rd1]").whole.bytes, 16);
  EXPECT_EQ(counts_of("st.global.b8 [%rd3], 0;" + kWriteShared).whole.bytes, 32);
  EXPECT_EQ(counts_of("and.b64 %rd4, %rd3, -33; ld.global.b32 %r2, [%rd4]").whole.bytes, 64);
}

TEST_F(Interpreter, CountsTheSectorsOfBlocksAndOfTheLaunch) {
  // Each block reads 8 sectors twice, and begins one sector after the block before.
  for (int repeat = 0; repeat < 2; ++repeat) {
    const LaunchCounts counts = counts_of(
        "mad.wide.u32 %rd4, %ctaid.x, 32, %rd3; ld.global.nc.b32 %r2, [%rd4]; bar.sync 0; ld.global.b32 %r2, [%rd4]",
        {.blocks = 3, .grid_y = 2});
    EXPECT_EQ(std::tuple(counts.blocks, counts.distinct_sectors, counts.block_sectors, counts.whole.sectors),
              std::tuple(6, 10, 6 * 8, 6 * 16));
  }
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

TEST_F(Interpreter, OnlyWhatIsFreeCanBeAllocated) {
  size_t free = 0, total = 0;
  ASSERT_EQ(cuMemGetInfo_v2(&free, &total), kSuccess);
  const Setting little("PTX_FREE_BYTES", std::to_string(total - free + 1000));
  uint64_t address = 0;
  ASSERT_EQ(cuMemAlloc_v2(&address, 600), kSuccess);
  ASSERT_EQ(cuMemGetInfo_v2(&free, &total), kSuccess);
  EXPECT_EQ(free, 400);
  EXPECT_EQ(cuMemAlloc_v2(&address, 401), kOutOfMemory);
  EXPECT_EQ(cuMemAlloc_v2(&address, 400), kSuccess);
}

}  // namespace
}  // namespace nearkit::ptx

// The order of streams, events and copies in flight, and the races that the interpreter finds among them.
#include <csignal>
#include <thread>

#include "fixture.h"

namespace nearkit::ptx {
namespace {

class Streams : public Interpreter {
 protected:
  void SetUp() override {
    Interpreter::SetUp();
    ASSERT_EQ(cuStreamCreate(&first_, 1), kSuccess);
    ASSERT_EQ(cuStreamCreate(&second_, 1), kSuccess);
    ASSERT_EQ(cuEventCreate(&event_, 2), kSuccess);
    ASSERT_EQ(cuMemAlloc_v2(&other_, 4 * kWords), kSuccess);
    void* host = nullptr;
    ASSERT_EQ(cuMemHostAlloc(&host, 4 * kWords, 0), kSuccess);
    pinned_ = static_cast<uint32_t*>(host);
  }
  void TearDown() override {
    EXPECT_EQ(cuCtxSynchronize(), kSuccess);
    Interpreter::TearDown();
  }

  int read(uint64_t stream) { return launch("ld.global.nc.b32 %r2, [%rd3]", {.stream = stream}); }
  int write(uint64_t stream) { return launch("st.global.b32 [%rd3], 7", {.stream = stream}); }

  /// The compiler has to keep an access to this.
  volatile uint32_t& on_host(size_t index) { return pinned_[index]; }

  static void expect_race(int status, const std::string& reason) {
    EXPECT_EQ(status, kLaunchFailed);
    expect_reason(reason);
  }

  uint64_t first_ = 0, second_ = 0, event_ = 0, other_ = 0;
  uint32_t* pinned_ = nullptr;
};

using StreamsDeathTest = Streams;

TEST_F(StreamsDeathTest, TouchingADownloadInFlightAborts) {
  const char* const reason = "touched the destination of a download";
  ASSERT_EQ(cuEventRecord(event_, first_), kSuccess);
  ASSERT_EQ(cuMemcpyDtoHAsync_v2(pinned_, array_, 40, first_), kSuccess);
  EXPECT_DEATH(on_host(9) = 0, reason);
  ASSERT_EQ(cuEventSynchronize(event_), kSuccess);
  ASSERT_EQ(cuStreamSynchronize(second_), kSuccess);
  EXPECT_DEATH(std::exit(static_cast<int>(on_host(0))), reason);
  on_host(10) = 5;
  ASSERT_EQ(cuStreamSynchronize(first_), kSuccess);
  EXPECT_EQ(std::pair(pinned_[9], pinned_[10]), std::pair(9U, 5U));
}

TEST_F(Streams, TheSignalIsHandledOnlyWhileADownloadIsInFlight) {
  const auto handler = [] {
    struct sigaction action{};
    sigaction(SIGSEGV, nullptr, &action);
    return action.sa_sigaction;
  };
  const auto before = handler();
  ASSERT_EQ(cuMemcpyDtoHAsync_v2(pinned_, array_, 40, first_), kSuccess);
  EXPECT_NE(handler(), before);
  ASSERT_EQ(cuMemFree_v2(other_), kSuccess);
  EXPECT_EQ(handler(), before);
}

TEST_F(Streams, ChangingAnUploadInFlightFails) {
  ASSERT_EQ(cuMemcpyHtoDAsync_v2(array_, pinned_, 40, first_), kSuccess);
  ASSERT_EQ(cuEventRecord(event_, first_), kSuccess);
  on_host(10) = 1;
  ASSERT_EQ(cuMemcpyHtoDAsync_v2(array_, pinned_ + 10, 40, first_), kSuccess);
  ASSERT_EQ(cuStreamWaitEvent(second_, event_, 0), kSuccess);
  ASSERT_EQ(cuStreamSynchronize(second_), kSuccess);
  on_host(9) = 1;
  ASSERT_EQ(cuStreamSynchronize(first_), kSuccess);

  ASSERT_EQ(cuMemcpyHtoDAsync_v2(array_, pinned_, 40, first_), kSuccess);
  ASSERT_EQ(cuEventSynchronize(event_), kSuccess);
  on_host(9) = 2;
  expect_race(cuStreamSynchronize(first_), "race with the host: it changed the source of an upload");
}

TEST_F(Streams, CopiesThatSharePinnedBytesHaveToBeOrdered) {
  ASSERT_EQ(cuMemcpyHtoDAsync_v2(other_, pinned_, 40, first_), kSuccess);
  expect_race(cuMemcpyDtoHAsync_v2(pinned_, array_, 40, second_), "race between streams: two copies");
  ASSERT_EQ(cuMemcpyDtoHAsync_v2(pinned_, array_, 40, first_), kSuccess);
  ASSERT_EQ(cuMemcpyHtoDAsync_v2(other_, pinned_, 40, first_), kSuccess);
  uint32_t value = 0;
  ASSERT_EQ(cuMemcpyDtoHAsync_v2(&value, other_ + 12, 4, first_), kSuccess);
  EXPECT_EQ(value, 3);
}

TEST_F(Streams, PageableMemoryIsFreeWhenACopyReturns) {
  uint32_t value = 77;
  ASSERT_EQ(cuMemcpyHtoDAsync_v2(array_, &value, 4, first_), kSuccess);
  value = 0;
  ASSERT_EQ(cuMemcpyDtoHAsync_v2(&value, array_, 4, first_), kSuccess);
  EXPECT_EQ(value, 77);
}

TEST_F(Streams, ARaceBetweenStreamsFails) {
  ASSERT_EQ(read(first_), kSuccess);
  ASSERT_EQ(read(second_), kSuccess);
  expect_race(write(second_), "race between streams: a write after a read in kernel");
  ASSERT_EQ(cuStreamSynchronize(first_), kSuccess);
  ASSERT_EQ(write(second_), kSuccess);
  ASSERT_EQ(cuStreamWaitEvent(first_, event_, 0), kSuccess);
  expect_race(read(first_), "race between streams: a read after a write");
  expect_race(write(0), "race between streams: two writes");
  expect_race(cuMemcpyDtoDAsync_v2(other_, array_, 4, first_), "race between streams: a read after a write in a copy");
  expect_race(cuMemcpyDtoHAsync_v2(pinned_, array_, 4, first_), "race between streams: a read after a write");
  expect_race(cuMemcpyHtoDAsync_v2(array_, pinned_, 4, first_), "race between streams: two writes");
  EXPECT_EQ(launch("setp.lt.s32 %p1, %r1, 0; @%p1 st.global.b32 [%rd3], 0", {.stream = first_}), kSuccess);
}

TEST_F(Streams, AnEventOrdersWhatCameBeforeItsRecord) {
  ASSERT_EQ(write(first_), kSuccess);
  ASSERT_EQ(cuEventRecord(event_, first_), kSuccess);
  ASSERT_EQ(read(first_), kSuccess);
  ASSERT_EQ(cuStreamWaitEvent(second_, event_, 0), kSuccess);
  ASSERT_EQ(cuEventRecord(event_, first_), kSuccess);
  EXPECT_EQ(read(second_), kSuccess);
  expect_race(write(second_), "race between streams: a write after a read");
  ASSERT_EQ(cuEventSynchronize(event_), kSuccess);
  EXPECT_EQ(write(second_), kSuccess);
}

TEST_F(Streams, BadArgumentsFail) {
  EXPECT_EQ(cuStreamSynchronize(event_), kInvalidHandle);
  EXPECT_EQ(cuEventSynchronize(first_), kInvalidHandle);
  EXPECT_EQ(cuStreamCreate(&first_, 0), kNotSupported);
  EXPECT_EQ(cuMemcpyHtoDAsync_v2(array_, pinned_ + kWords - 1, 8, first_), kInvalidValue);
}

TEST_F(Streams, ThreadsUseTheirOwnAtOnce) {
  const auto round_trips = [](uint64_t stream, uint64_t array) {
    push_context();
    void* host = nullptr;
    ASSERT_EQ(cuMemHostAlloc(&host, 4, 0), kSuccess);
    for (uint32_t value = 0; value < 200; ++value) {
      ASSERT_EQ(cuMemcpyHtoDAsync_v2(array, &value, 4, stream), kSuccess);
      ASSERT_EQ(cuMemcpyDtoHAsync_v2(host, array, 4, stream), kSuccess);
      ASSERT_EQ(cuStreamSynchronize(stream), kSuccess);
      ASSERT_EQ(*static_cast<uint32_t*>(host), value);
    }
  };
  const std::jthread one(round_trips, first_, array_), another(round_trips, second_, other_);
}

TEST_F(Streams, CountsWaitsAndCopiesWithinTheDevice) {
  take_counts();
  ASSERT_EQ(cuEventSynchronize(event_), kSuccess);
  ASSERT_EQ(cuMemcpyDtoDAsync_v2(other_, array_, 100, first_), kSuccess);
  ASSERT_EQ(cuMemcpyDtoHAsync_v2(pinned_, other_, 4, first_), kSuccess);
  ASSERT_EQ(cuEventRecord(event_, first_), kSuccess);
  ASSERT_EQ(cuStreamSynchronize(second_), kSuccess);
  const Counts counts = take_counts();
  EXPECT_EQ(std::tuple(counts.waits, counts.copies, counts.copied), std::tuple(0, 1, 100));

  ASSERT_EQ(cuEventSynchronize(event_), kSuccess);
  ASSERT_EQ(cuStreamSynchronize(first_), kSuccess);
  ASSERT_EQ(cuCtxSynchronize(), kSuccess);
  EXPECT_EQ(take_counts().waits, 1);

  uint32_t value = 0;
  ASSERT_EQ(cuMemcpyDtoHAsync_v2(&value, array_, 4, first_), kSuccess);
  EXPECT_EQ(take_counts().waits, 1);
  ASSERT_EQ(read(first_), kSuccess);
  ASSERT_EQ(cuMemFree_v2(other_), kSuccess);
  EXPECT_EQ(take_counts().waits, 1);
}

}  // namespace
}  // namespace nearkit::ptx

// Fails each allocation of a call in turn. Nothing may leak, and the next call has to work.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "nearkit/nearkit.h"

namespace {

std::atomic<int64_t> live = 0, until_failure = -1;

void* allocate(size_t bytes, size_t alignment) {
  void* memory = nullptr;
  if (until_failure-- == 0 || posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
  ++live;
  return memory;
}

[[gnu::noinline]] void release(void* memory) {
  if (memory != nullptr) --live;
  std::free(memory);
}

}  // namespace

void* operator new(size_t bytes) { return allocate(bytes, alignof(std::max_align_t)); }
void* operator new(size_t bytes, std::align_val_t alignment) { return allocate(bytes, static_cast<size_t>(alignment)); }
void* operator new(size_t bytes, const std::nothrow_t&) noexcept {
  ++live;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { release(memory); }
void operator delete(void* memory, size_t) noexcept { release(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { release(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept { release(memory); }

namespace nearkit::test {
namespace {

class Allocation : public testing::Test {
 protected:
  Allocation() {
    for (int64_t i = 0; i < data_.rows * data_.cols; ++i) data_.values.push_back(static_cast<float>(i * i % 1009));
  }

  /// The call returns some of its result.
  static void fail_in_turn(const std::function<double()>& call) {
    const double expected = call();
    int64_t failures = 0;
    for (int64_t turn = 0; turn < 100 || until_failure < 0; turn += 1 + turn / 100) {
      const int64_t before = live;
      until_failure = turn;
      double result = expected;
      try {
        result = call();
      } catch (const std::bad_alloc&) {
        ++failures;
      }
      const int64_t left = until_failure.exchange(-1), after = live;
      ASSERT_EQ(after, before) << "allocation " << turn;
      ASSERT_EQ(result, expected) << "allocation " << turn;
      if (left >= 0) break;
    }
    EXPECT_GT(failures, 3);
    EXPECT_EQ(call(), expected);
  }

  Matrix<float> data_{3000, 24};
  const Execution execution_{.threads = 3, .target = "auto"};
};

TEST_F(Allocation, KMeans) {
  fail_in_turn([&] { return kmeans(data_, 40, {.max_iter = 2, .execution = execution_}).inertia; });
}

TEST_F(Allocation, Neighbors) {
  fail_in_turn([&] {
    const SearchIndex index(data_, {.execution = execution_});
    return index.search({data_.values.data(), 200, 24}, {.k = 4, .execution = execution_}).distances(7, 3);
  });
}

TEST_F(Allocation, Classifier) {
  std::vector<int64_t> labels(data_.rows);
  for (int64_t i = 0; i < data_.rows; ++i) labels[i] = i % 3;
  fail_in_turn([&] { return train(data_, labels, 4, {.max_iter = 1, .execution = execution_}).model.centers(5, 5); });
}

TEST_F(Allocation, CancellingAtEachStepLeaksNothing) {
  kmeans(data_, 12, {.max_iter = 3, .execution = execution_});
  for (int last = 0; last < 12; ++last) {
    int calls = 0;
    KMeansOptions options{.max_iter = 3, .execution = execution_};
    options.execution.progress = [&](const Progress&) { return calls++ < last; };
    const int64_t before = live;
    EXPECT_THROW(kmeans(data_, 12, options), Cancelled);
    const int64_t after = live;
    EXPECT_EQ(after, before);
  }
}

}  // namespace
}  // namespace nearkit::test

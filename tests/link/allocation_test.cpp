// Fails each allocation of a call in turn. Nothing may leak, and the next call has to work. Also counts those of the
// prepared kernels.
#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <new>
#include <set>

#include "nearkit/nearkit.h"

namespace {

std::atomic<int64_t> live = 0, until_failure = -1, allocations = 0;

void* allocate(size_t bytes, size_t alignment) {
  void* memory = nullptr;
  ++allocations;
  if (until_failure-- == 0 || posix_memalign(&memory, alignment, bytes) != 0) throw std::bad_alloc();
  ++live;
  return memory;
}

[[gnu::noinline]] void release(void* memory) {
  if (memory != nullptr) --live;
  std::free(memory);
}

}  // namespace

// The linker sends the static libraries' own calls here, which takes in those of Halide's runtime.
extern "C" void* __real_malloc(size_t bytes);
extern "C" void* __wrap_malloc(size_t bytes) {
  ++allocations;
  return __real_malloc(bytes);
}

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

TEST_F(Allocation, PreparedKernels) {
  std::vector<int32_t> labels(200);
  std::vector<double> sums(100 * 24);
  fail_in_turn([&] {
    Assigner assigner({data_.values.data(), 100, 24});
    Aggregator aggregator(100, 24);
    assigner.run({&data_(100, 0), 200, 24}, labels);
    aggregator.add({&data_(100, 0), 200, 24}, labels);
    aggregator.read(sums);
    return sums[labels[0] * 24];
  });
}

/// The parameters are the threads and the columns.
class NoAllocation : public testing::TestWithParam<std::tuple<int, int>> {
 protected:
  static constexpr int64_t kRows = 3000;

  /// The first is plain. The others have ties everywhere, and magnitudes that neither the frame nor the limbs expect.
  template <class T>
  static std::array<Matrix<T>, 4> batches() {
    std::array<Matrix<T>, 4> all;
    all.fill({kRows, cols()});
    for (int64_t i = 0; i < kRows * cols(); ++i) {
      const auto plain = static_cast<T>(i * i % 1009 % 255 + 1);
      const int exponent = std::is_integral_v<T> ? 0 : static_cast<int>(i % 200) - 100;
      const std::array values{plain, T{1}, static_cast<T>(std::ldexp(plain, exponent)), static_cast<T>(plain / 2 + 1)};
      for (size_t batch = 0; batch < all.size(); ++batch) all[batch].values.push_back(values[batch]);
    }
    return all;
  }

  static int64_t cols() { return std::get<1>(GetParam()); }
  static Execution execution() { return {.threads = std::get<0>(GetParam())}; }

  static std::set<std::filesystem::path> threads() {
    return {std::filesystem::directory_iterator("/proc/self/task"), std::filesystem::directory_iterator()};
  }

  /// Calls step(rows) with one batch, and then counts for all of them.
  template <class T>
  static void expect_none(const std::function<void(const MatrixView&)>& step) {
    const std::array<Matrix<T>, 4> all = batches<T>();
    for (const int64_t rows : {int64_t{1}, int64_t{16}, kRows}) {
      step({all[0].values.data(), rows, cols()});
      const auto first_threads = threads();
      const int64_t before = allocations;
      for (const Matrix<T>& batch : all) step({batch.values.data(), rows, cols()});
      const int64_t made = allocations - before;
      EXPECT_EQ(made, 0) << rows << " rows of " << sizeof(T) << " bytes a value";
      EXPECT_TRUE(std::ranges::includes(first_threads, threads()));
    }
    const int64_t before = allocations;
    for (const int64_t rows : {int64_t{16}, int64_t{1}, kRows}) step({all[0].values.data(), rows, cols()});
    const int64_t made = allocations - before;
    EXPECT_EQ(made, 0) << "going back to smaller calls";
  }

  static void expect_none(const std::function<void(const MatrixView&)>& step) {
    expect_none<uint8_t>(step);
    expect_none<int16_t>(step);
    expect_none<float>(step);
    expect_none<double>(step);
  }

  std::vector<int32_t> labels_ = std::vector<int32_t>(kRows);
  std::vector<int64_t> integers_ = std::vector<int64_t>(5 * kRows);
  std::vector<double> reals_ = std::vector<double>(5 * kRows);
};

INSTANTIATE_TEST_SUITE_P(, NoAllocation, testing::Combine(testing::Values(1, 3), testing::Values(3, 40)));

TEST_P(NoAllocation, Assigner) {
  const Matrix<uint8_t> centers = batches<uint8_t>()[0];
  for (const Metric metric : {Metric::l2, Metric::cosine}) {
    for (const int64_t k : {4, 300}) {
      for (const bool moving : {false, true}) {
        Assigner assigner({centers.values.data(), k, cols()}, {metric, execution()});
        int64_t moves = 0;
        expect_none([&](const MatrixView& rows) {
          if (moving) assigner.set_centers({&centers(++moves % 100, 0), k, cols()});
          assigner.run(rows, std::span(labels_).first(rows.rows()), std::span(reals_).first(rows.rows()));
        });
      }
    }
  }
}

TEST_P(NoAllocation, Frames) {
  const Matrix<uint8_t> values = batches<uint8_t>()[0];
  std::vector<int32_t> labels(100'000);
  Assigner assigner({values.values.data(), 99, 3}, {.execution = execution()});
  assigner.run({values.values.data(), 100'000, 3, 0}, labels);
  const int64_t before = allocations;
  assigner.set_centers({&values(1, 1), 99, 3});
  assigner.run({&values(2, 0), 100'000, 3, 0}, labels);
  const int64_t made = allocations - before;
  EXPECT_EQ(made, 0);
}

TEST_P(NoAllocation, Aggregator) {
  for (const bool weighted : {false, true}) {
    Aggregator part(7, cols(), {execution()}), all(7, cols());
    const std::vector<double> weights(kRows, 0.3);
    expect_none([&](const MatrixView& rows) {
      part.add(rows, {labels_.data(), rows.rows()}, {weights.data(), weighted ? rows.rows() : 0});
      all.merge(part);
      part.read({}, std::span(reals_).first(7));
      all.read(std::span(reals_).first(7 * cols()));
      part.clear();
    });
  }
}

TEST_P(NoAllocation, Scanner) {
  Scanner scanner({execution()});
  std::vector<double> sums(kRows * cols());
  expect_none([&](const MatrixView& rows) {
    const int64_t count = rows.rows() * cols();
    scanner.run({rows.data(), rows.type(), count, rows.col_stride_bytes()}, std::span(sums).first(count));
  });
}

TEST_P(NoAllocation, Searcher) {
  const Matrix<float> base = batches<float>()[0];
  for (const int64_t base_rows : {20, 400}) {
    Searcher searcher(SearchIndex({base.values.data(), base_rows, cols()}), {5, execution()});
    expect_none([&](const MatrixView& rows) {
      searcher.run(rows, std::span(integers_).first(5 * rows.rows()), std::span(reals_).first(5 * rows.rows()));
    });
  }
}

TEST_P(NoAllocation, SearcherOfRowsThatItConverts) {
  const Matrix<float> base = batches<float>()[0];
  std::vector<BFloat16> narrow(400 * cols());
  for (size_t i = 0; i < narrow.size(); ++i) narrow[i].bits = std::bit_cast<uint32_t>(base.values[i]) >> 16;
  Searcher searcher(SearchIndex({narrow.data(), 400, cols()}), {5, execution()});
  expect_none([&](const MatrixView& rows) { searcher.run(rows, std::span(integers_).first(5 * rows.rows())); });
}

TEST_P(NoAllocation, ThePlainCallIsCountedAndThreadsAreKeptOnlyWhenAskedFor) {
  const Matrix<float> data = batches<float>()[0];
  const int64_t before = allocations;
  assign(data, {data.values.data(), 300, cols()}, {.execution = {.threads = 1}});
  EXPECT_GT(allocations - before, 10);

  const int asked = execution().threads;
  Assigner assigner({data.values.data(), 300, cols()}, {.execution = {.threads = asked == 1 ? 0 : asked}});
  const auto earlier = threads();
  assigner.run(data, labels_);
  EXPECT_EQ(std::ranges::count_if(threads(), [&](const auto& one) { return !earlier.contains(one); }), asked - 1);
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

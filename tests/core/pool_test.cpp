// An application's own threads, lent through Execution::submit.
#include <cfenv>
#include <condition_variable>
#include <deque>
#include <filesystem>
#include <mutex>
#include <thread>

#include "fixture.h"

namespace nearkit::test {
namespace {

using Job = std::function<void()>;

/// Its threads round upwards, which the library must not inherit and must put back.
class Pool {
 public:
  explicit Pool(int size) {
    for (int i = 0; i < size; ++i) threads_.emplace_back([this](const std::stop_token& stop) { serve(stop); });
  }

  void submit(Job job) {
    const std::lock_guard lock(mutex_);
    jobs_.push_back(std::move(job));
    filled_.notify_one();
  }

  Execution execution(int threads) {
    return {.threads = threads, .submit = [this](Job job) { submit(std::move(job)); }};
  }

  std::atomic<int> done = 0;

 private:
  void serve(const std::stop_token& stop) {
    std::fesetround(FE_UPWARD);
    for (std::unique_lock lock(mutex_); filled_.wait(lock, stop, [&] { return !jobs_.empty(); }); lock.lock()) {
      const Job job = std::move(jobs_.front());
      jobs_.pop_front();
      lock.unlock();
      job();
      EXPECT_EQ(std::fegetround(), FE_UPWARD);
      ++done;
    }
  }

  std::mutex mutex_;
  std::condition_variable_any filled_;
  std::deque<Job> jobs_;
  std::vector<std::jthread> threads_;
};

class LentPool : public testing::Test {
 protected:
  /// k-means, neighbours and a classifier, whose labels are fitted by calls within the call.
  [[nodiscard]] std::vector<double> results(const Execution& execution) const {
    const KMeansResult fit = kmeans(data_, 50, {.max_iter = 4, .execution = execution});
    std::vector<double> all = nearest(data_, fit.centers, {.k = 3, .execution = execution}).distances.values;
    all.insert(all.end(), fit.scores.begin(), fit.scores.end());
    std::vector<int64_t> labels(data_.rows);
    labels[0] = 1;
    const Table centers = train(data_, labels, 20, {.max_iter = 3, .execution = execution}).model.centers;
    all.insert(all.end(), centers.values.begin(), centers.values.end());
    return all;
  }

  const Table data_ = make_table(1, Pattern::blobs, 20'000, 24);
  const std::vector<double> expected_ = results({.threads = 1});
};

int64_t threads_in_process() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), std::filesystem::directory_iterator());
}

TEST_F(LentPool, GivesTheSameBitsAndStartsNoThread) {
  Pool pool(3);
  const int64_t before = threads_in_process();
  Execution execution = pool.execution(4);
  execution.progress = [&](const Progress&) { return threads_in_process() <= before; };
  EXPECT_TRUE(same(results(execution), expected_));
  EXPECT_GT(pool.done, 0);
}

TEST_F(LentPool, ACallFromThePoolsOnlyThreadFinishes) {
  std::vector<double> found;
  {
    // The pool's end waits for the job. TSan would miss a future's atomics, as the tests are not instrumented.
    Pool pool(1);
    pool.submit([&] { found = results(pool.execution(4)); });
  }
  EXPECT_TRUE(same(found, expected_));
}

TEST_F(LentPool, JobsMayRunAtOnceOrAfterTheCall) {
  EXPECT_TRUE(same(results({.threads = 3, .submit = [](const Job& job) { job(); }}), expected_));

  std::vector<Job> late;
  kmeans(data_, 50,
         {.max_iter = 4, .execution = {.threads = 3, .submit = [&](Job job) { late.push_back(std::move(job)); }}});
  EXPECT_EQ(late.size(), 2);
  for (const Job& job : late) job();
}

TEST_F(LentPool, ExceptionsComeThrough) {
  EXPECT_THROW((void)results({.threads = 3, .submit = [](const Job&) { throw std::domain_error("full"); }}),
               std::domain_error);

  Pool pool(2);
  Table bad = data_;
  bad(19'000, 3) = bad(9'000, 1) = NAN;
  EXPECT_EQ(message_of([&] { kmeans(bad, 2, {.execution = pool.execution(3)}); }), "data: row 9000, column 1 is NaN");
}

}  // namespace
}  // namespace nearkit::test

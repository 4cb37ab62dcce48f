// The threads of one call. They start when first needed and end with the call, so calls share nothing, and a
// process can fork between calls. Or else they are the application's, borrowed for one round at a time. A prepared
// kernel keeps its pool, and in a child of fork that starts new threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace nearkit::detail {

class ThreadPool {
 public:
  /// `worker` is below size(), and 0 on the calling thread. Each worker gets its tasks in rising order.
  using Task = std::function<void(int64_t task, int worker)>;

  using Submit = std::function<void(std::function<void()>)>;

  /// `submit` is Execution's, and must outlive this.
  ThreadPool(int size, const Submit& submit) : size_(size), submit_(submit) {}
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  [[nodiscard]] int size() const { return size_; }

  /// Runs the tasks from 0 to count - 1 and waits for them. After an exception no more tasks start, and that of
  /// the lowest task is rethrown, so an error names the first bad row for any number of threads.
  void run(int64_t count, const Task& task);

 private:
  struct Borrowing;

  void run_on_own_threads(int workers);
  void run_on_lent_threads(int workers);
  void forget_parents_threads();
  void grow(int workers);
  void serve(int worker, uint32_t seen);
  void work(int worker);

  int size_;
  const Submit& submit_;
  std::shared_ptr<Borrowing> borrowing_;
  std::vector<std::thread> threads_;
  int process_ = 0;  // The one that started them.

  // The caller publishes a round by raising `round_`, and every thread answers by lowering `busy_`.
  std::atomic<uint32_t> round_{0};
  std::atomic<uint32_t> busy_{0};
  const Task* task_ = nullptr;  // Null tells the threads to end.
  int64_t count_ = 0;
  alignas(64) std::atomic<int64_t> next_{0};

  std::mutex fault_mutex_;
  std::exception_ptr fault_;
  int64_t faulty_task_ = 0;
};

}  // namespace nearkit::detail

#include "runtime/host/thread_pool.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <system_error>
#include <utility>

#include "runtime/host/float_modes.h"
#include "runtime/recycler.h"

namespace nearkit::detail {
namespace {

/// Waits for the value to change. The next round usually comes sooner than a sleeping thread wakes, so this polls
/// at first, unless there are more threads than CPUs. It yields, since other programs may need those.
uint32_t await_change(const std::atomic<uint32_t>& value, uint32_t old, int threads) {
  static const auto cpus = static_cast<int>(std::thread::hardware_concurrency());
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(threads <= cpus ? 500 : 0);
  while (value.load() == old && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  value.wait(old);
  return value.load();
}

}  // namespace

/// Where the application's threads come in. It outlives the pool if a job is still queued.
struct ThreadPool::Borrowing {
  std::mutex mutex;
  std::condition_variable emptied;
  ThreadPool* pool = nullptr;  // Null between rounds.
  int queued = 0, admitted = 0, inside = 0;

  void visit() {
    std::unique_lock lock(mutex);
    --queued;
    if (pool == nullptr || admitted + 1 == pool->size_) return;
    ThreadPool& host = *pool;
    const int worker = ++admitted;
    ++inside;
    lock.unlock();
    const DefaultFloatModes modes;
    host.work(worker);
    lock.lock();
    if (--inside == 0) emptied.notify_one();
  }
};

ThreadPool::~ThreadPool() {
  forget_parents_threads();
  task_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

/// They do not exist here, so they can be neither joined nor detached.
void ThreadPool::forget_parents_threads() {
  if (threads_.empty() || process_ == getpid()) return;
  for (std::thread& thread : threads_) std::construct_at(&thread);
  threads_.clear();
}

void ThreadPool::grow(int workers) {
  forget_parents_threads();
  if (threads_.empty()) process_ = getpid();
  try {
    while (std::ssize(threads_) + 1 < workers) {
      threads_.emplace_back(&ThreadPool::serve, this, static_cast<int>(threads_.size()) + 1, round_.load());
    }
  } catch (const std::system_error&) {
    // At the system's limit on threads, those that exist do the work.
    return;
  }
}

void ThreadPool::serve(int worker, uint32_t seen) {
  for (;;) {
    seen = await_change(round_, seen, size_);
    if (task_ == nullptr) return;
    work(worker);
    if (--busy_ == 0) busy_.notify_one();
  }
}

void ThreadPool::work(int worker) {
  for (int64_t task = next_++; task < count_; task = next_++) {
    try {
      (*task_)(task, worker);
    } catch (...) {
      next_ = count_;
      const std::lock_guard lock(fault_mutex_);
      if (!fault_ || task < faulty_task_) {
        fault_ = std::current_exception();
        faulty_task_ = task;
      }
    }
  }
}

void ThreadPool::run_on_own_threads(int workers) {
  grow(workers);
  busy_ = static_cast<uint32_t>(threads_.size());
  ++round_;
  round_.notify_all();
  work(0);
  for (uint32_t busy = busy_.load(); busy != 0;) busy = await_change(busy_, busy, size_);
}

void ThreadPool::run_on_lent_threads(int workers) {
  if (!borrowing_) borrowing_ = std::make_shared<Borrowing>();
  std::unique_lock lock(borrowing_->mutex);
  borrowing_->pool = this;
  borrowing_->admitted = 0;
  // A job that is still queued from an earlier round serves this one, so a busy pool is not flooded.
  const int wanted = std::max(workers - 1 - borrowing_->queued, 0);
  borrowing_->queued += wanted;
  lock.unlock();
  std::exception_ptr refusal;
  try {
    const DefaultFloatModes modes;
    const Recycler::Use none(nullptr);
    for (int i = 0; i < wanted; ++i) submit_([borrowing = borrowing_] { borrowing->visit(); });
  } catch (...) {
    refusal = std::current_exception();
    next_ = count_;
  }
  work(0);
  lock.lock();
  borrowing_->pool = nullptr;
  borrowing_->emptied.wait(lock, [&] { return borrowing_->inside == 0; });
  if (refusal) fault_ = refusal;
}

void ThreadPool::run(int64_t count, const Task& task) {
  if (count <= 1 || size_ == 1) {
    for (int64_t i = 0; i < count; ++i) task(i, 0);
    return;
  }
  task_ = &task;
  count_ = count;
  next_ = 0;
  const auto workers = static_cast<int>(std::min<int64_t>(count, size_));
  submit_ ? run_on_lent_threads(workers) : run_on_own_threads(workers);
  if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
}

}  // namespace nearkit::detail

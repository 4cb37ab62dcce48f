#include "runtime/team.h"

#include <algorithm>
#include <cfenv>
#include <chrono>
#include <condition_variable>
#include <system_error>
#include <utility>

namespace nearkit::detail {
namespace {

/// Waits for the value to change. The next round usually comes sooner than a sleeping thread wakes, so this polls
/// at first, and yields so that more threads than CPUs still get on.
uint32_t await_change(const std::atomic<uint32_t>& value, uint32_t old) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(500);
  while (value.load() == old && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
  value.wait(old);
  return value.load();
}

}  // namespace

/// Where the application's threads come in. It outlives the team if a job is still queued.
struct Team::Door {
  std::mutex mutex;
  std::condition_variable emptied;
  Team* team = nullptr;  // Null between rounds.
  int queued = 0, admitted = 0, inside = 0;

  void visit() {
    std::unique_lock lock(mutex);
    --queued;
    if (team == nullptr || admitted + 1 == team->size_) return;
    Team& host = *team;
    const int worker = ++admitted;
    ++inside;
    lock.unlock();
    std::fenv_t own;
    std::fegetenv(&own);
    std::fesetenv(FE_DFL_ENV);
    host.work(worker);
    std::fesetenv(&own);
    lock.lock();
    if (--inside == 0) emptied.notify_one();
  }
};

Team::~Team() {
  task_ = nullptr;
  ++round_;
  round_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Team::grow(int workers) {
  try {
    while (std::ssize(threads_) + 1 < workers) {
      threads_.emplace_back(&Team::serve, this, static_cast<int>(threads_.size()) + 1, round_.load());
    }
  } catch (const std::system_error&) {
    // At the system's limit on threads, those that exist do the work.
    return;
  }
}

void Team::serve(int worker, uint32_t seen) {
  for (;;) {
    seen = await_change(round_, seen);
    if (task_ == nullptr) return;
    work(worker);
    if (--busy_ == 0) busy_.notify_one();
  }
}

void Team::work(int worker) {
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

void Team::run_on_own_threads(int workers) {
  grow(workers);
  busy_ = static_cast<uint32_t>(threads_.size());
  ++round_;
  round_.notify_all();
  work(0);
  for (uint32_t busy = busy_.load(); busy != 0;) busy = await_change(busy_, busy);
}

void Team::run_on_lent_threads(int workers) {
  if (!door_) door_ = std::make_shared<Door>();
  std::unique_lock lock(door_->mutex);
  door_->team = this;
  door_->admitted = 0;
  // A job that is still queued from an earlier round serves this one, so a busy pool is not flooded.
  const int wanted = std::max(workers - 1 - door_->queued, 0);
  door_->queued += wanted;
  lock.unlock();
  std::exception_ptr refusal;
  try {
    for (int i = 0; i < wanted; ++i) submit_([door = door_] { door->visit(); });
  } catch (...) {
    refusal = std::current_exception();
    next_ = count_;
  }
  work(0);
  lock.lock();
  door_->team = nullptr;
  door_->emptied.wait(lock, [&] { return door_->inside == 0; });
  if (refusal) fault_ = refusal;
}

void Team::run(int64_t count, const Task& task) {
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

// One thread that runs one job at a time, beside the caller's.
#pragma once

#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

namespace nearkit::detail {

class ReadAhead {
 public:
  ReadAhead() = default;
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  /// Waits for a job that has begun.
  ~ReadAhead() {
    if (!thread_.joinable()) return;
    change([&] { closing_ = true; });
    thread_.join();
  }

  void start(std::function<void()> job) {
    change([&] { job_ = std::move(job); });
    try {
      if (!thread_.joinable()) thread_ = std::thread(&ReadAhead::serve, this);
    } catch (const std::system_error&) {
      // At the system's limit on threads, finish() does the job.
      return;
    }
  }

  /// Waits for the job, if there is one, and throws what that threw.
  void finish() {
    if (!thread_.joinable() && job_) std::exchange(job_, nullptr)();
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !job_; });
    if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
  }

 private:
  template <class Change>
  void change(const Change& make) {
    {
      const std::lock_guard lock(mutex_);
      make();
    }
    changed_.notify_all();
  }

  bool await_job() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return job_ || closing_; });
    return !closing_;
  }

  void serve() {
    while (await_job()) {
      try {
        job_();
      } catch (...) {
        fault_ = std::current_exception();
      }
      change([&] { job_ = nullptr; });
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::function<void()> job_;
  std::exception_ptr fault_;
  bool closing_ = false;
  std::thread thread_;
};

}  // namespace nearkit::detail

// One thread that runs one job at a time, beside the caller's.
#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <system_error>
#include <thread>
#include <utility>

namespace nearkit::detail {

class ReadAhead {
 public:
  ReadAhead() = default;
  ReadAhead(const ReadAhead&) = delete;
  ReadAhead& operator=(const ReadAhead&) = delete;

  /// Waits for the job, if there is one.
  ~ReadAhead() {
    if (!thread_.joinable()) return;
    state_.wait(State::busy);
    enter(State::closing);
    thread_.join();
  }

  void start(std::function<void()> job) {
    job_ = std::move(job);
    enter(State::busy);
    try {
      if (!thread_.joinable()) thread_ = std::thread(&ReadAhead::serve, this);
    } catch (const std::system_error&) {
      // At the system's limit on threads, finish() does the job.
      return;
    }
  }

  /// Waits for the job, if there is one, and throws what that threw.
  void finish() {
    if (!thread_.joinable() && state_ == State::busy) work();
    state_.wait(State::busy);
    if (fault_) std::rethrow_exception(std::exchange(fault_, nullptr));
  }

 private:
  enum class State { idle, busy, closing };

  void enter(State state) {
    state_ = state;
    state_.notify_all();
  }

  void work() {
    try {
      job_();
    } catch (...) {
      fault_ = std::current_exception();
    }
    enter(State::idle);
  }

  void serve() {
    for (state_.wait(State::idle); state_ == State::busy; state_.wait(State::idle)) work();
  }

  std::atomic<State> state_ = State::idle;  // While it is busy, the job and the fault are the other thread's.
  std::function<void()> job_;
  std::exception_ptr fault_;
  std::thread thread_;
};

}  // namespace nearkit::detail

#include "files/sink.h"

#include <poll.h>

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "files/posix.h"
#include "nearkit/error.h"

namespace nearkit::io {
namespace {

std::atomic<int> waiting_signal = 0;

void note_signal(int number) { waiting_signal = number; }

}  // namespace

SignalDeferral::SignalDeferral() {
  // Without SA_RESTART, a write that is blocked on a pipe returns and sees the signal.
  struct sigaction note{};
  note.sa_handler = note_signal;
  for (size_t i = 0; i < signals_.size(); ++i) {
    ::sigaction(signals_[i], nullptr, &previous_[i]);
    if (previous_[i].sa_handler == SIG_DFL) ::sigaction(signals_[i], &note, nullptr);
  }
}

SignalDeferral::~SignalDeferral() {
  for (size_t i = 0; i < signals_.size(); ++i) {
    if (previous_[i].sa_handler == SIG_DFL) ::sigaction(signals_[i], &previous_[i], nullptr);
  }
  if (const int number = waiting_signal.exchange(0)) std::raise(number);
}

void SignalDeferral::check() {
  if (waiting_signal != 0) throw Error("interrupted");
}

void Sink::flush() {
  write_through(buffer_);
  buffer_.clear();
}

void Sink::write_through(std::string_view bytes) const {
  while (!bytes.empty()) {
    // A write to a disk is not interrupted, so short ones keep Ctrl-C prompt.
    SignalDeferral::check();
    const ssize_t count = ::write(descriptor_, bytes.data(), std::min(bytes.size(), 16 * capacity));
    if (count >= 0) {
      bytes.remove_prefix(static_cast<size_t>(count));
    } else if (errno == EAGAIN) {
      // Standard output may be a pipe that its other users have made non-blocking.
      pollfd ready{descriptor_, POLLOUT, 0};
      ::poll(&ready, 1, 100);
    } else if (errno != EINTR) {
      throw_system_error("write");
    }
  }
}

}  // namespace nearkit::io

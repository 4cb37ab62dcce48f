#include "io/signal_deferral.h"

#include <atomic>
#include <cstddef>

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
  for (size_t i = 0; i < signals_.size(); ++i) ::sigaction(signals_[i], &previous_[i], nullptr);
  if (const int number = waiting_signal.exchange(0)) std::raise(number);
}

void SignalDeferral::check() {
  if (waiting_signal != 0) throw Error("interrupted");
}

}  // namespace nearkit::io

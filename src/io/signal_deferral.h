#pragma once

#include <array>
#include <csignal>

namespace nearkit::io {

/// While one lives, the signals that would end the process are noted instead, and the last is raised again when it
/// ends. So destructors get to remove temporary files. Handlers belong to the process: use one at a time.
class SignalDeferral {
 public:
  SignalDeferral();
  SignalDeferral(const SignalDeferral&) = delete;
  SignalDeferral& operator=(const SignalDeferral&) = delete;
  ~SignalDeferral();

  /// Throws if a signal is waiting.
  static void check();

 private:
  static constexpr std::array signals_{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXFSZ};
  std::array<struct sigaction, signals_.size()> previous_{};
};

}  // namespace nearkit::io

// Writing that a signal can stop cleanly.
#pragma once

#include <array>
#include <csignal>
#include <string>
#include <string_view>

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

/// Buffered writing to a borrowed descriptor. What is not flushed is dropped.
class Sink {
 public:
  explicit Sink(int descriptor) : descriptor_(descriptor) {}

  void write(std::string_view bytes) {
    if (buffer_.size() + bytes.size() > capacity) {
      flush();
      if (bytes.size() > capacity) return write_through(bytes);
    }
    buffer_ += bytes;
  }

  void flush();

  /// For a library that writes by itself.
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  static constexpr size_t capacity = size_t{1} << 18;

  void write_through(std::string_view bytes) const;

  int descriptor_;
  std::string buffer_;
};

}  // namespace nearkit::io

// Ownership and errors for system calls.
#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <system_error>

#include "nearkit/error.h"

namespace nearkit::io {

/// Throws "cannot <action>: <errno in words>".
[[noreturn]] inline void throw_system_error(const char* action, int code = errno) {
  throw Error(std::string("cannot ") + action + ": " + std::generic_category().message(code));
}

/// Owns the result of open or dup.
class Descriptor {
 public:
  /// A negative number is that call's failure, and throws.
  Descriptor(int number, const char* action) : number_(number) {
    if (number < 0) throw_system_error(action);
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { ::close(number_); }

  [[nodiscard]] int get() const { return number_; }

 private:
  int number_;
};

/// A file that is open for reading, and how it was then. "-" is standard input.
class InputFile : public Descriptor {
 public:
  explicit InputFile(const std::string& path)
      : Descriptor(path == "-" ? ::dup(STDIN_FILENO) : ::open(path.c_str(), O_RDONLY | O_CLOEXEC), "open"),
        status_(status_now()) {}

  [[nodiscard]] bool is_regular() const { return S_ISREG(status_.st_mode); }
  [[nodiscard]] int64_t size() const { return status_.st_size; }

  /// Reads `count` bytes from position `at`, all of which the file had when it was opened.
  void read(int64_t at, int64_t count, char* out) const {
    for (int64_t done = 0; done < count;) {
      const ssize_t got = ::pread(get(), out + done, count - done, at + done);
      if (got == 0) throw_changed();
      if (got < 0 && errno != EINTR) throw_system_error("read");
      done += std::max<ssize_t>(got, 0);
    }
  }

  /// Differs for another file, and after a write.
  using Stamp = std::array<int64_t, 4>;
  [[nodiscard]] Stamp stamp() const { return stamp_of(status_); }

  /// Throws if it is a regular file that was written to since. Another file that takes its name does no harm.
  void check_unchanged() const {
    if (is_regular() && stamp_of(status_now()) != stamp()) throw_changed();
  }
  [[noreturn]] static void throw_changed() { throw Error("the file changed while it was being read"); }

 private:
  static Stamp stamp_of(const struct stat& status) {
    return {static_cast<int64_t>(status.st_ino), status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
  }

  [[nodiscard]] struct stat status_now() const {
    struct stat status{};
    if (::fstat(get(), &status) != 0) throw_system_error("read");
    return status;
  }

  struct stat status_;
};

}  // namespace nearkit::io

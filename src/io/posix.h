// Ownership and errors for system calls.
#pragma once

#include <unistd.h>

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

}  // namespace nearkit::io

// The library reports every failure as an exception whose message names the cause and the place.
// Rows and columns in messages count from 0.
#pragma once

#include <stdexcept>

namespace nearkit {

/// The base of all the library's exceptions. Thrown itself when a target, a device or a file fails.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The data or an option cannot be used: a NaN, shapes that do not fit, an unknown target.
class InvalidInput : public Error {
 public:
  using Error::Error;
};

/// The progress callback returned false.
class Cancelled : public Error {
 public:
  using Error::Error;
};

}  // namespace nearkit

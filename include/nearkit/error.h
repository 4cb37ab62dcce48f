// The library reports every failure as an exception whose message names the cause and the place. A program should
// read those from the fields, since the wording may change. Rows and columns count from 0.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string_view>

namespace nearkit {
namespace detail {
struct Fault;
}

enum class ErrorKind { failure, invalid_input, memory_limit, cancelled };

/// The base of all the library's exceptions. Thrown itself when a target, a device or a file fails.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;

  [[nodiscard]] virtual ErrorKind kind() const noexcept { return ErrorKind::failure; }
  /// The parameter or option at fault, such as "data" or "k", or empty. It lasts as long as this error.
  [[nodiscard]] std::string_view argument() const noexcept { return fault_ ? argument_ : ""; }
  /// The place in that argument. Rows count through all the chunks of a stream, and through all ranks.
  [[nodiscard]] std::optional<int64_t> row() const noexcept { return row_; }
  [[nodiscard]] std::optional<int64_t> column() const noexcept { return column_; }
  /// For ErrorKind::memory_limit, what the job was found to need. Otherwise 0.
  [[nodiscard]] int64_t needed_bytes() const noexcept { return needed_bytes_; }

 private:
  friend struct detail::Fault;
  std::shared_ptr<const detail::Fault> fault_;  // Holds the text of `argument_`, so that a copy cannot throw.
  std::string_view argument_;
  std::optional<int64_t> row_, column_;
  int64_t needed_bytes_ = 0;
};

/// The data or an option cannot be used: a NaN, shapes that do not fit, an unknown target, too small a memory limit.
class InvalidInput : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorKind kind() const noexcept override {
    return needed_bytes() > 0 ? ErrorKind::memory_limit : ErrorKind::invalid_input;
  }
};

/// The progress callback returned false.
class Cancelled : public Error {
 public:
  using Error::Error;
  [[nodiscard]] ErrorKind kind() const noexcept override { return ErrorKind::cancelled; }
};

}  // namespace nearkit

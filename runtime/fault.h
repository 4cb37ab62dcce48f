// Throws errors with their fields, and words their places. It is all inline, since nearkit::io does not link the core.
#pragma once

#include <concepts>

#include "nearkit/error.h"
#include "runtime/text.h"

namespace nearkit::detail {

/// What an error or a warning is about.
struct Place {
  Place() = default;
  Place(const std::convertible_to<std::string_view> auto& name, std::optional<int64_t> at_row = {},
        std::optional<int64_t> at_column = {})
      : argument(name), row(at_row), column(at_column) {}

  /// What goes before a cause, such as "data: " or "data: row 3, column 1 ".
  [[nodiscard, gnu::cold]] std::string words() const {
    const std::string name = argument.empty() ? "" : argument + ": ";
    if (label) return text(name, "label ", *label, " ");
    return row ? text(name, "row ", *row, row_index, column ? text(", column ", *column) : "", " ") : name;
  }

  std::string argument;
  std::optional<int64_t> row, column, label;
  std::string row_index;  ///< Such as " at (1, 3)", where several axes number the rows.
};

/// All that an error knows, so that it can be thrown again in other terms.
struct Fault {
  ErrorKind kind = ErrorKind::invalid_input;
  Place place{};
  std::string cause{};  ///< The message after place.words(). Empty if it was worded in another way.
  int64_t limit = 0, needed_bytes = 0;
  bool on_device = false;

  static Fault of(const Error& error) { return error.fault_ ? *error.fault_ : Fault{error.kind()}; }

  [[noreturn, gnu::cold]] void raise(const std::string& message) const {
    if (kind == ErrorKind::failure) throw with_fields(Error(message));
    if (kind == ErrorKind::cancelled) throw with_fields(Cancelled(message));
    throw with_fields(InvalidInput(message));
  }

 private:
  template <class E>
  [[nodiscard]] E with_fields(E error) const {
    error.fault_ = std::make_shared<const Fault>(*this);
    error.argument_ = error.fault_->place.argument;
    error.row_ = place.row;
    error.column_ = place.column;
    error.needed_bytes_ = needed_bytes;
    return error;
  }
};

/// refuse({"data", 3, 1}, "is NaN") throws InvalidInput with "data: row 3, column 1 is NaN".
[[noreturn, gnu::cold]] void refuse(const Place& place, const auto&... cause) {
  Fault{.place = place, .cause = text(cause...)}.raise(text(place.words(), cause...));
}

/// refuse_value("k", 0, "but must be at least 1") throws it with "k is 0, but must be at least 1".
[[noreturn, gnu::cold]] void refuse_value(std::string_view option, const auto& value, const auto&... rule) {
  Fault{.place = option}.raise(text(option, " is ", value, ", ", rule...));
}

/// Such as "1048577 (2M)".
inline std::string need_text(int64_t bytes) { return text(bytes, " (", (bytes - 1) / (1 << 20) + 1, "M)"); }

[[noreturn, gnu::cold]] inline void refuse_memory(int64_t limit, int64_t need, bool on_device = false) {
  Fault{ErrorKind::memory_limit, "memory", "", limit, need, on_device}.raise(
      text("the memory limit is ", limit, " bytes, but this job needs ", need_text(need),
           on_device ? " on the device" : ""));
}

/// Runs `work`, which was given a part of the memory `limit`, and makes a refusal of that part one of the whole.
auto within_limit(int64_t limit, const auto& work) {
  try {
    return work();
  } catch (const InvalidInput& error) {
    if (error.kind() != ErrorKind::memory_limit || limit == 0) throw;
    const Fault fault = Fault::of(error);
    refuse_memory(limit, limit + fault.needed_bytes - fault.limit, fault.on_device);
  }
}

}  // namespace nearkit::detail

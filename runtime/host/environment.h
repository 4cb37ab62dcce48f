#pragma once

#include <cstdlib>
#include <string_view>

namespace nearkit::detail {

/// An environment variable. One that is not set is empty.
inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace nearkit::detail

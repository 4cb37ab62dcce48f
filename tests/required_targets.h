// A suite skips a target that the machine cannot run, unless NEARKIT_REQUIRED_TARGETS lists it, with spaces between.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

namespace nearkit::test {

/// Call it from SetUp, for a target that is not available.
inline void skip_or_fail(const std::string& target, const std::string& reason) {
  const char* listed = std::getenv("NEARKIT_REQUIRED_TARGETS");
  const bool required =
      listed != nullptr && (" " + std::string(listed) + " ").find(" " + target + " ") != std::string::npos;
  if (required) GTEST_FAIL() << "the target " << target << " is required, but cannot run: " << reason;
  GTEST_SKIP() << "this machine cannot run the target " << target << ": " << reason;
}

}  // namespace nearkit::test

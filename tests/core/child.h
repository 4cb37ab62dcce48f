#pragma once

#include <cstdint>
#include <functional>

namespace nearkit::test {

/// Runs `body` in a forked process and returns its value. Throws when the child throws, crashes or hangs.
int64_t in_child(const std::function<int64_t()>& body);

/// How far resident memory rises, in bytes, while a forked process runs `body`.
int64_t peak_growth(const std::function<void()>& body);

}  // namespace nearkit::test

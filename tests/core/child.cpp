#include "child.h"

#include <gtest/gtest.h>
#include <malloc.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <fstream>
#include <iostream>
#include <stdexcept>
#include <string>

// Null unless a sanitizer is linked. No macro can tell, since the sanitized programs link these same objects.
extern "C" [[gnu::weak]] void __sanitizer_print_stack_trace();

namespace nearkit::test {
namespace {

/// Only there to end a deadlock.
constexpr unsigned kPatienceSeconds = 600;

int64_t status_bytes(const std::string& field) {
  std::ifstream status("/proc/self/status");
  int64_t kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == field && status >> kilobytes) return kilobytes << 10;
  }
  throw std::runtime_error("the process's status has no " + field);
}

[[noreturn]] void answer(int pipe_end, const std::function<int64_t()>& body) {
  alarm(kPatienceSeconds);
  try {
    const int64_t value = body();
    _exit(write(pipe_end, &value, sizeof value) == sizeof value ? 0 : 1);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
  }
  _exit(1);
}

}  // namespace

int64_t in_child(const std::function<int64_t()>& body) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) throw std::runtime_error("no pipe could be opened");
  const pid_t child = fork();
  if (child == 0) answer(ends[1], body);
  close(ends[1]);
  int64_t value = 0;
  const bool answered = read(ends[0], &value, sizeof value) == sizeof value;
  close(ends[0]);
  int status = 0;
  if (child > 0) waitpid(child, &status, 0);
  if (!answered) throw std::runtime_error("the child gave no answer; its status is " + std::to_string(status));
  return value;
}

int64_t peak_growth(const std::function<void()>& body) {
  if (&__sanitizer_print_stack_trace != nullptr || NEARKIT_EMULATED) {
    [] { GTEST_SKIP() << "a sanitizer's or an emulator's own memory would be counted"; }();
    // GoogleTest takes this as the end of a test whose result is already recorded.
    throw testing::AssertionException({testing::TestPartResult::kSkip, __FILE__, __LINE__, ""});
  }
  // Memory that was freed but is still resident would be reused without showing.
  malloc_trim(0);
  return in_child([&] {
    const int64_t before = status_bytes("VmRSS:");
    body();
    return status_bytes("VmHWM:") - before;
  });
}

}  // namespace nearkit::test

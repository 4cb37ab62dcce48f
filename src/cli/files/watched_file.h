// Another program may cut a mapped file short, or write to it, while a job reads it.
#pragma once

#include <atomic>
#include <csignal>

#include "files/bytes.h"
#include "files/naming.h"
#include "files/posix.h"
#include "io/array_reader.h"

namespace nearkit::cli {

/// As io::load_file. While this lives, reading a page that the file has lost turns the bytes to zeros, and raises no
/// SIGBUS. Errors leave out the file's name.
class WatchedFile {
 public:
  WatchedFile(const std::string& path, int64_t memory_limit);
  WatchedFile(const WatchedFile&) = delete;
  WatchedFile& operator=(const WatchedFile&) = delete;
  ~WatchedFile();

  [[nodiscard]] const io::Bytes& bytes() const { return bytes_; }
  [[nodiscard]] bool holds(const void* address) const;

  /// Throws if what was read so far cannot be trusted.
  void check() const;

 private:
  static void on_bus_error(int signal, siginfo_t* fault, void* context);

  io::InputFile file_;
  io::Bytes bytes_;
  std::atomic<bool> lost_page_ = false;
};

/// Runs `work`, and then `check` even if that fails, since a file that changed explains any other error.
auto checking_after(const auto& work, const auto& check) {
  auto result = [&] {
    try {
      return work();
    } catch (const std::exception&) {
      check();
      throw;
    }
  }();
  check();
  return result;
}

/// Returns what `parse` makes of a file's bytes, which must not refer to them. Errors begin with the file's name.
auto parse_file(const std::string& path, int64_t memory_limit, const auto& parse) {
  return io::naming_errors(io::input_name(path), [&] {
    const WatchedFile file(path, memory_limit);
    return checking_after([&] { return parse(file.bytes()); }, [&] { file.check(); });
  });
}

}  // namespace nearkit::cli

#include "io/destination.h"

#include <fcntl.h>

#include <charconv>
#include <filesystem>

#include "io/posix.h"

namespace nearkit::io {
namespace {

namespace fs = std::filesystem;

Destination for_descriptor(int number) {
  struct stat status{};
  if (::fstat(number, &status) != 0) throw_system_error("write");
  if ((::fcntl(number, F_GETFL) & O_ACCMODE) == O_RDONLY) throw_system_error("write", EBADF);
  return {.path = "/dev/fd/" + std::to_string(number), .status = status, .descriptor = number};
}

Destination for_path(const std::string& path) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    if (errno != ENOENT) throw_system_error("write");
    return {.path = path};
  }
  if (S_ISDIR(status.st_mode)) throw_system_error("write", EISDIR);
  if (::access(path.c_str(), W_OK) != 0) throw_system_error("write");
  return {.path = path, .status = status};
}

bool same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino && !S_ISCHR(a.st_mode);
}

}  // namespace

Destination find_destination(const std::string& path) {
  if (path == "-") return for_descriptor(STDOUT_FILENO);
  std::error_code error;
  const fs::path descriptors = fs::canonical("/dev/fd", error);

  // Links are followed one at a time, because the last may dangle, and because /dev/stdout must stop at the
  // descriptor: replacing the file behind it would break a shell's ">>".
  constexpr int max_links = 40;
  fs::path current = path;
  for (int links = 0; links < max_links; ++links) {
    const fs::path folder = fs::canonical(current.has_parent_path() ? current.parent_path() : ".", error);
    if (error) throw_system_error("write", error.value());
    const std::string name = current.filename();
    if (folder == descriptors) {
      int number = -1;
      std::from_chars(name.data(), name.data() + name.size(), number);
      return for_descriptor(number);
    }
    const fs::path target = fs::read_symlink(folder / name, error);
    if (error) return for_path(folder / name);
    current = folder / target;
  }
  throw_system_error("write", ELOOP);
}

bool collide(const Destination& a, const Destination& b) {
  if (a.status && b.status && same_file(*a.status, *b.status)) return true;
  return a.path == b.path && (!a.status || a.descriptor);
}

bool overwrites(const Destination& destination, const std::string& input_path) {
  struct stat input{};
  const int failed = input_path == "-" ? ::fstat(STDIN_FILENO, &input) : ::stat(input_path.c_str(), &input);
  // One socket can be both standard input and standard output.
  return failed == 0 && destination.status && same_file(*destination.status, input) && !S_ISSOCK(input.st_mode);
}

}  // namespace nearkit::io

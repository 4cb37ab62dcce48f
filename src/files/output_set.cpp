#include "files/output_set.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/xattr.h>

#include <algorithm>
#include <atomic>
#include <charconv>
#include <cstdio>
#include <filesystem>
#include <list>
#include <mutex>

#include "files/naming.h"
#include "files/posix.h"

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

/// Whether writing one would spoil the other. Devices such as /dev/null can be shared.
bool collide(const Destination& a, const Destination& b) {
  if (a.status && b.status && same_file(*a.status, *b.status)) return true;
  return a.path == b.path && (!a.status || a.descriptor);
}

/// Whether writing would spoil the input at `input_path`, where "-" is standard input.
bool overwrites(const Destination& destination, const std::string& input_path) {
  struct stat input{};
  const int failed = input_path == "-" ? ::fstat(STDIN_FILENO, &input) : ::stat(input_path.c_str(), &input);
  // One socket can be both standard input and standard output.
  return failed == 0 && destination.status && same_file(*destination.status, input) && !S_ISSOCK(input.st_mode);
}

/// A free name in the folder of `path`, since a rename is atomic only within one file system.
std::string temporary_beside(const std::string& path) {
  static std::atomic<int> count = 0;
  const std::string stem = path.substr(0, path.rfind('/')) + "/.nearkit-" + std::to_string(::getpid()) + "-";
  while (true) {
    std::string name = stem + std::to_string(count++) + ".tmp";
    struct stat status{};
    if (::lstat(name.c_str(), &status) != 0) return name;
  }
}

/// A file's new contents, under a temporary name until install(). Destruction undoes everything short of keep().
class Replacement {
 public:
  /// Whoever opens a file keeps it open, so one that replaces another starts as its owner's alone.
  Replacement(std::string name, const Destination& destination)
      : name_(std::move(name)),
        path_(destination.path),
        temporary_(temporary_beside(path_)),
        file_(::open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                     ::access(path_.c_str(), F_OK) == 0 ? 0600 : 0666),
              "write") {
    copy_access(path_, file_.get());
  }
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;

  ~Replacement() {
    if (!installed_) ::unlink(temporary_.c_str());
    if (!kept_) {
      if (!backup_.empty()) {
        if (std::rename(backup_.c_str(), path_.c_str()) != 0) return;  // The backup is the only copy left.
      } else if (installed_) {
        ::unlink(path_.c_str());
      }
    }
    if (!backup_.empty()) ::unlink(backup_.c_str());
  }

  [[nodiscard]] const std::string& name() const { return name_; }

  void write(const OutputSet::Writer& writer) {
    Sink sink(file_.get());
    writer(sink);
    sink.flush();
    // A full disk may show only here, and without it a crash could leave the new name on an empty file.
    if (::fsync(file_.get()) != 0 && errno != EINVAL) throw_system_error("write");
  }

  void install() {
    back_up();
    if (std::rename(temporary_.c_str(), path_.c_str()) != 0) throw_system_error("replace");
    installed_ = true;
  }

  void keep() { kept_ = true; }

 private:
  void back_up() {
    struct stat status{};
    if (::lstat(path_.c_str(), &status) != 0) return;
    if (S_ISDIR(status.st_mode)) throw_system_error("replace", EISDIR);
    // A hard link keeps the path filled at every moment. Where there are none, the old file steps aside.
    std::string backup = temporary_beside(path_);
    if (::link(path_.c_str(), backup.c_str()) != 0 && std::rename(path_.c_str(), backup.c_str()) != 0) {
      throw_system_error("replace");
    }
    backup_ = std::move(backup);
  }

  std::string name_;
  std::string path_;
  std::string temporary_;
  Descriptor file_;
  std::string backup_;
  bool installed_ = false;
  bool kept_ = false;
};

void write_stream(const Destination& destination, const OutputSet::Writer& writer) {
  const Descriptor stream(
      destination.descriptor ? ::dup(*destination.descriptor) : ::open(destination.path.c_str(), O_WRONLY | O_CLOEXEC),
      "write");
  Sink sink(stream.get());
  writer(sink);
  sink.flush();
}

}  // namespace

void copy_access(const std::string& path, int descriptor) {
  struct stat old{};
  if (::stat(path.c_str(), &old) != 0) return;
  // Only root can give a file away, and others can give it only a group of their own.
  const bool same_group = ::fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                          ::fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  constexpr const char* acl_name = "system.posix_acl_access";
  const auto lacks_acl = [] { return errno == ENODATA || errno == ENOTSUP; };
  std::string acl(XATTR_SIZE_MAX, '\0');
  if (const ssize_t size = ::getxattr(path.c_str(), acl_name, acl.data(), acl.size()); size >= 0) {
    // This sets the mode too, whose bits for the group are then the list's mask.
    if (same_group) ::fsetxattr(descriptor, acl_name, acl.data(), static_cast<size_t>(size), 0);
    return;
  }
  // The folder may have handed down a list that the old file did not have.
  if (!lacks_acl() || (::fremovexattr(descriptor, acl_name) != 0 && !lacks_acl())) return;
  const mode_t common = old.st_mode & old.st_mode >> 3 & S_IRWXO;
  ::fchmod(descriptor, same_group ? old.st_mode & 0777 : (old.st_mode & S_IRWXU) | common << 3 | common);
}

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

bool is_stream(const std::string& path) {
  return naming_errors(path, [&] { return find_destination(path).is_stream(); });
}

void OutputSet::add(const std::string& path, Writer writer) {
  const std::string name = path == "-" ? "standard output" : path;
  naming_errors(name, [&] {
    Destination destination = find_destination(path);
    for (const std::string& input : input_paths_) {
      if (overwrites(destination, input)) reject("this output would overwrite the input ", input);
    }
    for (const Output& other : outputs_) {
      if (collide(destination, other.destination)) reject("two outputs go to this one place");
    }
    if (!destination.is_stream()) {
      // Permissions do not tell the whole story, so make a file there and remove it.
      const SignalDeferral deferral;
      const Replacement trial(name, destination);
    }
    outputs_.push_back({name, std::move(destination), std::move(writer)});
  });
}

bool OutputSet::uses_standard_output() const {
  return std::any_of(outputs_.begin(), outputs_.end(),
                     [](const Output& output) { return output.destination.descriptor == STDOUT_FILENO; });
}

void OutputSet::commit(const std::function<void()>& last_step) const {
  const SignalDeferral deferral;
  std::list<Replacement> files;
  for (const Output& output : outputs_) {
    if (output.destination.is_stream()) continue;
    naming_errors(output.name, [&] { files.emplace_back(output.name, output.destination).write(output.writer); });
  }
  for (const Output& output : outputs_) {
    if (!output.destination.is_stream()) continue;
    naming_errors(output.name, [&] { write_stream(output.destination, output.writer); });
  }
  SignalDeferral::check();
  if (last_step) last_step();
  for (Replacement& file : files) naming_errors(file.name(), [&] { file.install(); });
  for (Replacement& file : files) file.keep();
}

void replace_file(const std::string& path, const OutputSet::Writer& writer) {
  // An OutputSet borrows the process's signal handlers, so calls take turns.
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  OutputSet outputs;
  outputs.add(path, writer);
  outputs.commit();
}

}  // namespace nearkit::io

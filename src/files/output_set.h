#pragma once

#include <sys/stat.h>

#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "files/sink.h"

namespace nearkit::io {

/// What an output's path leads to.
struct Destination {
  std::string path;                     ///< Absolute, with every link followed.
  std::optional<struct stat> status{};  ///< Of what is there now.
  std::optional<int> descriptor{};  ///< For "-", /dev/stdout and /dev/fd/N, which name a descriptor of this process.

  /// A descriptor, pipe or device. It is written to, where a file is replaced.
  [[nodiscard]] bool is_stream() const { return descriptor || (status && !S_ISREG(status->st_mode)); }
};

/// A missing folder, a folder in place of a file, and a file that may not be written are errors.
Destination find_destination(const std::string& path);

/// Destination::is_stream, with the path in front of an error.
bool is_stream(const std::string& path);

/// Gives a new file of mode 0600 the owner, group, mode and ACL of the one at `path`, if there is one. What the system
/// does not allow is no error, and never gives anyone more access than they had.
void copy_access(const std::string& path, int descriptor);

/// The outputs of one command: declared and checked before the work, and written together after it.
/// Errors begin with the output's name.
class OutputSet {
 public:
  using Writer = std::function<void(Sink&)>;

  explicit OutputSet(std::vector<std::string> input_paths = {}) : input_paths_(std::move(input_paths)) {}

  /// Keeps `writer` for commit(), and leaves nothing on the disk. Throws InvalidInput if `path` is an input or
  /// another output, and Error if it cannot be written.
  void add(const std::string& path, Writer writer);

  [[nodiscard]] bool uses_standard_output() const;

  /// Runs the writers. Either every file is replaced whole, or, after an error or a signal, all are as they were.
  /// Streams cannot be taken back, so they are written only once the files are complete.
  /// `last_step` runs when all is written, and no file is replaced if it throws.
  void commit(const std::function<void()>& last_step = {}) const;

 private:
  struct Output {
    std::string name;
    Destination destination;
    Writer writer;
  };

  std::vector<std::string> input_paths_;
  std::vector<Output> outputs_;
};

/// An OutputSet of one, for the library's callers, who may have several threads.
void replace_file(const std::string& path, const OutputSet::Writer& writer);

}  // namespace nearkit::io

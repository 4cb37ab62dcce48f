// What an output's path leads to.
#pragma once

#include <sys/stat.h>

#include <optional>
#include <string>

namespace nearkit::io {

struct Destination {
  std::string path;                     ///< Absolute, with every link followed.
  std::optional<struct stat> status{};  ///< Of what is there now.
  std::optional<int> descriptor{};  ///< For "-", /dev/stdout and /dev/fd/N, which name a descriptor of this process.

  /// A descriptor, pipe or device. It is written to, where a file is replaced.
  [[nodiscard]] bool is_stream() const { return descriptor || (status && !S_ISREG(status->st_mode)); }
};

/// A missing folder, a folder in place of a file, and a file that may not be written are errors.
Destination find_destination(const std::string& path);

/// Whether writing one would spoil the other. Devices such as /dev/null can be shared.
bool collide(const Destination& a, const Destination& b);

/// Whether writing would spoil the input at `input_path`, where "-" is standard input.
bool overwrites(const Destination& destination, const std::string& input_path);

}  // namespace nearkit::io

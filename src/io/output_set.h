#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "io/destination.h"
#include "io/sink.h"

namespace nearkit::io {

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
  void commit() const;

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

#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/command.h"
#include "io/array_reader.h"
#include "io/array_writer.h"
#include "io/output_set.h"

namespace nearkit::cli {

/// The inputs and outputs of one command. An input goes by its role: the name of the library's parameter, with which
/// the library begins its messages.
class Files {
 public:
  /// Paths by role. An empty path is an input that was not given.
  Files(std::map<std::string, std::string> inputs, const CommonOptions& common);

  /// Checks `path` now, and reads `values` in commit(). An empty path is an output that was not asked for.
  template <class Values>
  void add_output(const std::string& path, const Values& values) {
    if (path.empty()) return;
    const io::ArrayFormat format = format_of(path);
    add_writer(path, [format, &values](io::Sink& sink) { io::write_array(sink, format, values); });
  }

  /// The values are in memory on return, and stay valid while this object lives. An empty array is an error,
  /// since the library would take it for an option that was left out.
  MatrixView read_matrix(const std::string& role);

  /// The same for a single column or a single row.
  VectorView read_vector(const std::string& role);

  /// The user's options, with the memory limit lowered by what the inputs took.
  [[nodiscard]] Execution execution() const;

  /// Runs a call into the library, with file names in place of roles in its errors.
  template <class Call>
  auto naming_inputs(const Call& call) const {
    try {
      return call();
    } catch (const InvalidInput& error) {
      throw InvalidInput(with_file_name(error.what()));
    }
  }

  /// Writes all the outputs or none, and completes the report.
  void commit(Report& report) const;

 private:
  static io::ArrayFormat format_of(const std::string& path);
  void add_writer(const std::string& path, io::OutputSet::Writer writer);
  [[nodiscard]] std::string with_file_name(const std::string& message) const;

  std::map<std::string, std::string> inputs_;
  CommonOptions common_;
  int64_t memory_left_;
  std::vector<io::Array> arrays_;
  io::OutputSet outputs_;
};

}  // namespace nearkit::cli

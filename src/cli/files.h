#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.h"
#include "cli/table_options.h"
#include "io/array_writer.h"
#include "io/file_rows.h"
#include "io/output_set.h"
#include "io/source.h"
#include "runtime/context.h"

namespace nearkit::cli {

/// The inputs and outputs of one command. An input goes by its role: the name of the library's parameter, with which
/// the library begins its messages.
///
/// An input's path is FILE, FILE.npz:MEMBER or FILE:COLUMNS. Columns that one role picks in that way are not among the
/// default columns of another role in the same file, so `train iris.csv iris.csv:species` does as it should.
/// Views stay valid while this object lives.
class Files {
 public:
  /// Paths by role. An empty path is an input that was not given.
  Files(const std::map<std::string, std::string>& inputs, CommonOptions common, TableOptions table = {});

  /// Checks `path` now, and reads `values` in commit(). An empty path is an output that was not asked for.
  template <class Values>
  void add_output(const std::string& path, const Values& values) {
    if (path.empty()) return;
    const io::ArrayFormat format = format_of(path);
    add_writer(path, [format, &values](io::Sink& sink) { io::write_array(sink, format, values); });
  }

  /// The same for any format: checks `path` now, and runs `writer` in commit(). For CSV there is io::CsvWriter.
  void add_writer(const std::string& path, io::OutputSet::Writer writer);

  /// A file that the command reads and writes by itself. It is checked now as an output is, and errors that begin with
  /// the role get its name. Add it after the outputs.
  void add_side_file(const std::string& role, const std::string& path);

  /// An input that the command reads by itself, whichever other roles its file has.
  void set_apart(const std::string& role) { inputs_.at(role).path = {}; }

  /// Before any input is read: labels in a table are text, even if all of them spell numbers.
  void expect_text_labels() { table_.hints.text_labels = true; }

  /// io::array_format, with a UsageError.
  static io::ArrayFormat format_of(const std::string& path);

  /// An input to which --columns and --header apply. Its columns are the first of these that there is: those after
  /// the colon; those of --columns; those named `like`, if the file has a header; all that hold numbers.
  /// For a second input, or a model's, `like` is column_names() of the first. An empty array is an error.
  MatrixView read_data(const std::string& role, const io::Names& like = {});

  /// In place of read_data, where the file can be read in parts and `wanted` says so of its rows. Otherwise null.
  std::unique_ptr<io::FileRows> open_rows(const std::string& role, const std::function<bool(const RowSource&)>& wanted);

  /// Takes what the command itself allocates off the memory limit, and throws if that leaves nothing.
  void count_memory(int64_t bytes);
  /// Sets a limit where the user gave none.
  void limit_memory(int64_t bytes) { common_.execution.memory = memory_left_ = bytes; }

  /// As read_data, for an input to which its two options do not apply, such as initial centers.
  MatrixView read_matrix(const std::string& role, const io::Names& like = {});

  /// The same for a single column or a single row.
  VectorView read_vector(const std::string& role);

  /// A single column of integers or text, for that many rows of data. Another count is an error.
  io::Labels read_labels(const std::string& role, int64_t rows);

  /// The names of the columns that were read for a role, or none if its file has no header.
  [[nodiscard]] io::Names column_names(const std::string& role) const;

  /// The axes of what was read for a role, before they were flattened into rows and columns.
  [[nodiscard]] const std::vector<int64_t>& shape(const std::string& role) const { return inputs_.at(role).shape; }

  // For a command that takes several things from one file, such as coordinates and values.

  /// Gives the input of `role` a further role, under which other columns can be read.
  void add_role(const std::string& new_role, const std::string& role);

  /// For its width() and names().
  const io::Source& source(const std::string& role) { return open(role, true); }

  /// Those after the colon, or else those of --columns. None if the user chose none.
  io::Columns chosen_columns(const std::string& role);

  /// Those that hold numbers, with a warning that names the others.
  io::Columns default_columns(const std::string& role);

  /// Gaps that are allowed come as NaN.
  MatrixView read_columns(const std::string& role, const io::Columns& columns, io::Gaps gaps = io::Gaps::refuse);
  io::Labels read_label_column(const std::string& role, int64_t column, io::Gaps gaps = io::Gaps::refuse);

  /// The user's options, with the memory limit lowered by what the inputs took.
  [[nodiscard]] Execution execution() const;

  /// Runs a call into the library, with file names in place of roles in its errors. "role: row R, column C" becomes
  /// the place in the file: a table's line, and the column's own number and name.
  template <class Call>
  auto naming_inputs(const Call& call) const {
    try {
      return call();
    } catch (const detail::OverLimit& error) {
      throw common_.execution.memory > 0 ? error.within(common_.execution.memory) : error;
    } catch (const InvalidInput& error) {
      throw InvalidInput(with_file_name(error.what()));
    }
  }

  /// Writes all the outputs or none, and completes the report: the readers' warnings go before the report's own.
  void commit(Report& report) const;

 private:
  struct Input {
    std::string name;  ///< What messages call it.
    io::InputPath path;
    std::shared_ptr<io::Source> source{};
    io::Columns columns{};  ///< Those read. None stands for all.
    std::vector<int64_t> shape{};
    bool transposed = false;  ///< A row was read as a vector.
  };

  io::Source& open(const std::string& role, bool is_data, bool spaces_separate = true);
  io::Columns listed_columns(const std::string& role, const std::string& list);
  void refuse_data_column(const std::string& role) const;
  io::Columns unchosen_columns(const std::string& role, const io::Names& like);
  template <class Work>
  auto reading(const std::string& role, const Work& work);
  [[nodiscard]] std::string with_file_name(const std::string& message) const;

  std::map<std::string, Input> inputs_;
  CommonOptions common_;
  TableOptions table_;
  int64_t memory_left_;
  int64_t data_columns_ = 0;  ///< How many the last read_data gave.
  std::vector<io::Bytes> storage_;
  std::vector<std::string> warnings_;
  io::OutputSet outputs_;
};

}  // namespace nearkit::cli

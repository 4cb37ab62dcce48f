#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "cli/arguments/shared_options.h"
#include "cli/files/watched_file.h"
#include "data/convert.h"
#include "files/output_set.h"
#include "io/array_writer.h"
#include "io/file_rows.h"
#include "io/model_file.h"
#include "io/table/table.h"
#include "io/table/text.h"
#include "runtime/warning.h"

namespace nearkit::cli {

using detail::first_column, detail::for_each_value, detail::in_float64;

/// By the extension, in either case. A stream without a known one takes the first format. Others are a UsageError.
template <class Format>
Format format_of(const std::string& path, const std::vector<std::pair<std::string, Format>>& formats) {
  std::string known;
  for (const auto& [name, format] : formats) {
    if (io::has_extension(path, name)) return format;
    known.append(known.empty() ? "" : name == formats.back().first ? " or " : ", ").append(name);
  }
  if (io::is_stream(path)) return formats.front().second;
  throw UsageError(path + ": the name must end in " + known);
}

/// The same for a single format. An empty path is an output that was not asked for.
inline void require_extension(const std::string& path, const std::string& extension) {
  if (!path.empty()) format_of<bool>(path, {{extension, true}});
}

/// Whether the names tell only the columns' order, as 0, 1, 2 and V1, V2, V3 do. So does a single name.
bool only_numbers_columns(const io::Names& names);

/// The inputs and outputs of one command. An input goes by its role: the name of the library's parameter, which is
/// the argument() of its errors.
///
/// An input's path is FILE, FILE.npz:MEMBER or FILE:COLUMNS. Columns that one role picks in that way are not among the
/// default columns of another role in the same file, so `train iris.csv iris.csv:species` does as it should.
/// Views stay valid while this object lives.
class Files {
 public:
  /// Paths by role. An empty path is an input that was not given.
  Files(const std::map<std::string, std::string>& inputs, CommonOptions common, TableOptions table = {});

  /// Checks `path` now, and reads `values` in commit(). An empty path is an output that was not asked for.
  void add_output(const std::string& path, const auto& values) {
    add_array_writer(path,
                     [&values](io::Sink& sink, io::ArrayFormat format) { io::write_array(sink, format, values); });
  }

  /// The same for an array that `writer` writes, in the format that the path asks for.
  void add_array_writer(const std::string& path, const std::function<void(io::Sink&, io::ArrayFormat)>& writer);

  /// The same for a model.
  void add_model_output(const std::string& path, const auto& model) {
    require_extension(path, ".npz");
    add_writer(path, [&model](io::Sink& sink) { io::write_model(sink, model); });
  }

  /// The same for any format: checks `path` now, and runs `writer` in commit(). For CSV there is io::CsvWriter.
  void add_writer(const std::string& path, io::OutputSet::Writer writer);

  /// The same for a writer that runs a job, whose refusals of input then do not get the output's name.
  void add_job_writer(const std::string& path, const io::OutputSet::Writer& writer);

  /// After the role "data" was read: an output that repeats its table with a further column.
  void add_annotated_copy(const std::string& path, const std::string& column, bool verbatim,
                          io::Table::AddCell add_cell);

  /// As name_role, for a file that is written too, and so is checked now as an output is. Add it after the outputs.
  void add_side_file(const std::string& role, const std::string& path);

  /// A file that the library reads by itself. Errors about the role get its name.
  void name_role(const std::string& role, const std::string& path) { inputs_.emplace(role, Input{path, {}}); }

  /// An input that the command reads by itself, whichever other roles its file has.
  void set_apart(const std::string& role) { inputs_.at(role).path = {}; }

  /// Before any input is read: labels in a table are text, even if all of them spell numbers.
  void expect_text_labels() { table_.hints.text_labels = true; }

  /// An input to which --columns and --header apply. Its columns are the first of these that there is: those after
  /// the colon; those of --columns; those named `like`, if the file has a header; all that hold numbers.
  /// For a second input, or a model's, `like` is column_names() of the first. An empty array is an error.
  MatrixView read_data(const std::string& role, const io::Names& like = {});

  /// In place of read_data: the mapped bytes of a regular file, if `wanted` says so of them.
  std::optional<io::Bytes> map_if(const std::string& role, bool (*wanted)(std::string_view));

  /// In place of read_data, where the file can be read in parts and `wanted` says so of its rows. Otherwise null.
  std::unique_ptr<io::FileRows> open_rows(const std::string& role, const std::function<bool(const RowSource&)>& wanted);

  /// Takes what the command itself allocates off the memory limit, and throws if that leaves nothing.
  void count_memory(int64_t bytes);
  /// Sets a limit in place of the user's.
  void limit_memory(int64_t bytes) { common_.execution.memory = memory_left_ = bytes; }

  /// As read_data, for an input to which its two options do not apply, such as initial centers.
  MatrixView read_matrix(const std::string& role, const io::Names& like = {}, io::Gaps gaps = io::Gaps::refuse);

  /// The same for a single column or a single row.
  VectorView read_vector(const std::string& role);

  /// A single column of integers or text, for that many rows of data. Another count is an error.
  io::Labels read_labels(const std::string& role, int64_t rows);

  /// Under --missing skip. The data, vectors and labels then come with their gaps, for CompleteRows.
  [[nodiscard]] bool skips_rows() const { return table_.gaps == io::Gaps::allow; }

  /// The library gets only these rows of the data, and of their weights and labels. Its errors still name the right
  /// line.
  void keep_rows(std::span<const int64_t> rows) { kept_rows_ = rows; }

  [[nodiscard]] bool is_table(const std::string& role) const { return table_of(role) != nullptr; }

  /// Such as "column 2 ('height')", for a position among the columns that were read for a role.
  [[nodiscard]] std::string describe_column(const std::string& role, int64_t position) const;

  /// The report gets it, with the input's name in front.
  void warn(const std::string& role, const std::string& cause);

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

  /// Those that were read for a role.
  [[nodiscard]] io::Columns columns_read(const std::string& role) const;

  /// Gaps that are allowed come as NaN.
  MatrixView read_columns(const std::string& role, const io::Columns& columns, io::Gaps gaps = io::Gaps::refuse);
  io::Labels read_label_column(const std::string& role, int64_t column, io::Gaps gaps = io::Gaps::refuse);

  /// The user's options, with the memory limit lowered by what the inputs took.
  [[nodiscard]] Execution execution() const;

  /// Throws if a file whose bytes are still in use has changed. naming_inputs(), run() and commit() see to this.
  void check_unchanged() const;

  /// Runs a call into the library, with file names in place of roles in its errors. A row and a column become
  /// the place in the file: a table's line, and the column's own number and name.
  template <class Call>
  auto naming_inputs(const Call& call) const {
    try {
      return detail::within_limit(common_.execution.memory, call);
    } catch (const InvalidInput& error) {
      check_unchanged();
      const detail::Fault fault = detail::Fault::of(error);
      if (fault.cause.empty()) throw;
      throw InvalidInput(describe(fault.place) + fault.cause);
    }
  }

  /// The same for the command's main call, which must use `execution`. Fills that in, shows the progress, and reports
  /// the target, the time and the warnings.
  auto run(Report& report, Execution& execution, const auto& call) const {
    execution = this->execution();
    const ProgressBar bar(execution, common_.quiet);
    watch_inputs(execution);
    const detail::Wording wording([&](const detail::Warning& one) { return describe(one.place) + one.cause; });
    const Stopwatch stopwatch;
    auto result = checking_after([&] { return naming_inputs(call); }, [&] { check_unchanged(); });
    report = {result.target, stopwatch.seconds(), result.warnings};
    return result;
  }

  /// Writes all the outputs and shows the report, or else replaces no file. The readers' warnings go before the
  /// report's own. `complete` may add to the report what only the writers found out.
  void commit(Report& report, const std::function<void()>& complete = {}) const;

 private:
  struct Input {
    std::string name;  ///< What messages call it.
    io::InputPath path;
    std::shared_ptr<const WatchedFile> file{};
    std::shared_ptr<io::Source> source{};
    io::Columns columns{};  ///< Those read. None stands for all.
    std::vector<int64_t> shape{};
    io::Names texts{};        ///< Of its labels.
    bool transposed = false;  ///< A row was read as a vector.
  };

  io::Source& open(const std::string& role, bool is_data, bool spaces_separate = true);
  io::Columns listed_columns(const std::string& role, const std::string& list);
  void refuse_data_column(const std::string& role) const;
  io::Columns unchosen_columns(const std::string& role, const io::Names& like);
  [[nodiscard]] io::Table* table_of(const std::string& role) const;
  void watch_inputs(Execution& execution) const;
  template <class Work>
  auto reading(const std::string& role, const Work& work);
  /// As Place::words, in the terms of the file.
  [[nodiscard]] std::string describe(detail::Place place) const;

  std::map<std::string, Input> inputs_;
  CommonOptions common_;
  TableOptions table_;
  int64_t memory_left_;
  int64_t data_columns_ = 0;        ///< How many the last read_data gave.
  std::vector<io::Bytes> storage_;  ///< What the job and the writers will read.
  std::span<const int64_t> kept_rows_;
  std::vector<std::string> warnings_;
  io::OutputSet outputs_;
};

}  // namespace nearkit::cli

// An input of any format, opened and ready to give its columns.
#pragma once

#include <cstdint>
#include <memory>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "io/array_reader.h"

namespace nearkit::io {

using Names = std::vector<std::string>;

/// Positions in a file, from 0.
using Columns = std::vector<int64_t>;

inline Columns all_columns(int64_t width) {
  Columns columns(width);
  std::iota(columns.begin(), columns.end(), 0);
  return columns;
}

/// What an empty cell, or one such as NA, is: an error, an error that names --missing skip, or a gap that the caller
/// handles.
enum class Gaps { refuse, offer_skip, allow };

/// A class for each row: integers, or text.
struct Labels {
  std::vector<int64_t> values{};  ///< The integers themselves, or positions in `texts`.
  Names texts{};                  ///< Distinct, UTF-8 and sorted by bytes. Empty when the labels are integers.
  std::vector<int64_t> gaps{};    ///< The rows without a label, ascending. Their value is 0.
};

/// What the user says about a table that its content cannot settle.
struct TableHints {
  static constexpr int64_t detect = -1;
  static constexpr int64_t no_header = 0;

  int64_t header_line = detect;   ///< From 1.
  char decimal_mark = '\0';       ///< '.', ',', or 0 to detect it.
  bool spaces_separate = true;    ///< False where a line such as "class 1" is one cell.
  bool text_labels = false;       ///< Labels are text, even if all of them spell numbers.
  bool keeps_empty_rows = false;  ///< A line of separators alone is a row of gaps, unless no other row follows.
  std::string encoding{};         ///< By iconv's name. Empty for UTF-8. A byte-order mark overrules it.
  bool literal = false;  ///< What looks like a slip is meant, such as a last row marked Total, or the label NA.
  int64_t doubtful_header = detect;  ///< Stands for `header_line` where a first line of numbers leaves a doubt.
};

/// Errors and warnings leave out the file's name.
class Source {
 public:
  Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;
  virtual ~Source() = default;

  [[nodiscard]] virtual int64_t width() const = 0;

  /// One for each column, in UTF-8, or none if the file has no header.
  [[nodiscard]] virtual const Names& names() const = 0;

  /// How many of the first columns only number the rows, by their names and their cells.
  [[nodiscard]] virtual int64_t counters() const { return 0; }

  /// The bytes that the open file takes of a memory limit.
  [[nodiscard]] virtual int64_t allocated() const = 0;

  /// The columns of numbers, without counters and `taken`. A warning names the others. No columns stands for all.
  virtual Columns default_columns(const Columns& taken) = 0;

  /// No columns stands for all of them. A table gives float64, with NaN in its gaps. An array keeps its type.
  /// The result's storage counts only what this call allocated.
  virtual Array numbers(const Columns& columns, Gaps gaps, int64_t memory_limit) = 0;

  /// `rows`, if not 0, is how many labels are expected. It tells whether a first line of text is a header.
  virtual Labels labels(int64_t column, Gaps gaps, int64_t rows) = 0;

  /// Where a row is in the file, such as "row 3" or "line 5".
  [[nodiscard]] virtual std::string describe_row(int64_t row) const { return "row " + std::to_string(row); }

  /// Such as "column 2", or "column 2 ('height')".
  [[nodiscard]] std::string describe_column(int64_t column) const;

  /// Those that have come up since the last call.
  std::vector<std::string> take_warnings() { return std::exchange(warnings_, {}); }
  void warn(std::string warning) { warnings_.push_back(std::move(warning)); }

 private:
  std::vector<std::string> warnings_;
};

/// "FILE" or "FILE:PART". The part is a member of an .npz file, a tensor, or else a list of columns.
struct InputPath {
  std::string file;
  std::string part;
  std::string member{};  ///< Set once the file has proved to be an archive. The part is then empty.
};

/// Splits at a colon only if no file has the whole name.
InputPath split_input_path(const std::string& path);

/// `bytes` are those of `path.file`. The content tells the format, save for .fvecs and its kin.
std::unique_ptr<Source> open_source(Bytes bytes, InputPath& path, const TableHints& hints, int64_t memory_limit);

/// The shards of the folder `path.file`. They are read into memory only when their values are asked for.
/// Errors begin with a name.
std::unique_ptr<Source> open_folder(InputPath& path);

/// Evenly spaced columns are given in place, and others as a copy. `names` has one for each column, or none.
std::unique_ptr<Source> array_source(Array array, Names names = {});

}  // namespace nearkit::io

// CSV, TSV and their kin, as people save them.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/source.h"
#include "io/table/csv_writer.h"
#include "io/table/records.h"

namespace nearkit::io {

struct Outline {
  Records rows;    ///< Before the first row.
  Records header;  ///< Before the header, for a caller who finds that it is a row after all.
  char separator = no_separator;
  int64_t width = 0;  ///< Without the empty columns on the right.
  Names names{};      ///< None without a header.
  std::vector<std::string> warnings{};
  std::vector<Cell> name_cells{};  ///< The names as the file has them.
  bool commented = false;          ///< "# " stands before the first.
};

/// Text without a record is an error.
Outline find_outline(std::string_view text, const TableHints& hints);

/// Each call reads the text afresh, and keeps only the columns that it was asked for.
class Table final : public Source {
 public:
  /// `text` is what decode_text gave.
  Table(Bytes text, const TableHints& hints);

  [[nodiscard]] int64_t width() const override { return outline_.width; }
  [[nodiscard]] const Names& names() const override { return outline_.names; }
  [[nodiscard]] int64_t counters() const override;
  [[nodiscard]] int64_t allocated() const override { return text_.allocated; }
  [[nodiscard]] std::string describe_row(int64_t row) const override;
  Columns default_columns(const Columns& taken) override;
  Array numbers(const Columns& columns, Gaps gaps, int64_t memory_limit) override;
  Labels labels(int64_t column, Gaps gaps, int64_t rows) override;

  /// Warns of what write_copy will do, and returns the name, or a variant of it that no column has.
  std::string prepare_copy(const std::string& name);

  /// Writes the header and the rows in UTF-8, each with a further cell, for which `add_cell` gets the row's number.
  /// The separator is a tab if `tabs`, or else a semicolon if the table's is, or else a comma. Unless `verbatim`, an
  /// apostrophe goes before a formula.
  using AddCell = std::function<void(CsvWriter&, int64_t row)>;
  void write_copy(Sink& sink, bool tabs, bool verbatim, const std::string& name, const AddCell& add_cell);

 private:
  /// Moves on, and checks that the row has a cell for each column and nothing beyond.
  bool next_row(Records& rows);
  void check_for_stray_quote(const Records& row) const;

  double read_cell(const Records& row, int64_t column, const Columns& chosen, Gaps gaps);
  void settle_decimal_mark(const Columns& chosen);
  void check_for_totals(const Records& last) const;

  std::optional<Labels> integer_labels(int64_t column, Gaps gaps);
  Labels text_labels(Records rows, int64_t column, Gaps gaps);
  /// In a lone column of text, only the number of rows tells a title from a label.
  void skip_title_above_labels(int64_t rows);
  void warn_of_text_among_numbers(int64_t column);

  /// Names the line, the column and what the cell holds.
  [[nodiscard]] std::string describe_cell(const Records& row, int64_t column) const;
  [[noreturn]] void reject_cell(const Records& row, int64_t column, const std::string& cause) const;
  [[noreturn]] void reject_number(const Records& row, int64_t column, Gaps gaps) const;
  [[noreturn]] void reject_gap(const Records& row, int64_t column, const std::string& cause, Gaps gaps) const;

  Bytes text_;
  TableHints hints_;
  Outline outline_;
  char decimal_mark_;  ///< 0 until a cell needs it.
};

}  // namespace nearkit::io

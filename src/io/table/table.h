// CSV, TSV and their kin, as people save them.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "io/source.h"
#include "io/table/outline.h"

namespace nearkit::io {

/// Each call reads the text afresh, and keeps only the columns that it was asked for.
class Table final : public Source {
 public:
  /// `text` is what decode_text gave.
  Table(Bytes text, const TableHints& hints);

  [[nodiscard]] int64_t width() const override { return outline_.width; }
  [[nodiscard]] const Names& names() const override { return outline_.names; }
  [[nodiscard]] int64_t allocated() const override { return text_.allocated; }
  [[nodiscard]] std::string describe_row(int64_t row) const override;
  Columns default_columns(const Columns& taken) override;
  Array numbers(const Columns& columns, Gaps gaps, int64_t memory_limit) override;
  Labels labels(int64_t column, Gaps gaps, int64_t rows) override;

 private:
  /// Moves on, and checks that the row has a cell for each column and nothing beyond.
  bool next_row(Records& rows) const;

  double read_number(const Records& row, int64_t column, const Columns& chosen, Gaps gaps);
  void settle_decimal_mark(const Columns& chosen);
  void check_for_totals(const Records& last, const Array& array);

  std::optional<Labels> integer_labels(int64_t column, Gaps gaps);
  [[nodiscard]] Labels text_labels(Records rows, int64_t column, Gaps gaps) const;
  /// In a lone column of text, only the number of rows tells a title from a label.
  void skip_title_above_labels(int64_t rows);
  void warn_of_text_among_numbers(int64_t column);

  /// Names the line, the column and what the cell holds.
  [[nodiscard]] std::string describe_cell(const Records& row, int64_t column) const;
  [[noreturn]] void reject(const Records& row, int64_t column, const std::string& cause) const;
  [[noreturn]] void reject_number(const Records& row, int64_t column) const;

  Bytes text_;
  TableHints hints_;
  Outline outline_;
  char decimal_mark_;  ///< 0 until a cell needs it.
};

}  // namespace nearkit::io

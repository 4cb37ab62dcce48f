// The table's rows, and which of its columns hold numbers.
#include "io/table/table.h"

#include <algorithm>

#include "files/naming.h"
#include "io/table/numbers.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

struct ColumnSurvey {
  int64_t numbers = 0;
  int64_t words = 0;

  [[nodiscard]] bool is_empty() const { return numbers + words == 0; }
  /// A few bad cells are an error, and a few names such as "1984" leave a column of text what it is.
  [[nodiscard]] bool is_numeric() const { return numbers > 0 && 10 * numbers >= numbers + words; }
};

}  // namespace

Table::Table(Bytes text, const TableHints& hints)
    : text_(std::move(text)),
      hints_(hints),
      outline_(find_outline(text_.view, hints)),
      decimal_mark_(hints.decimal_mark) {
  for (std::string& warning : outline_.warnings) warn(std::move(warning));
  if (hints.keeps_empty_rows) outline_.rows.keep_empty_records(width());
  for (const Cell& cell : outline_.name_cells) note_encoding(cell);
  guessed_names_ = guessed_text_;
}

void Table::note_encoding(const Cell& cell) {
  if (guessed_text_ || is_utf8(cell.text)) return;
  guessed_text_ = true;
  warn("is not UTF-8, so text such as " + quote(cell.text) +
       " is read as Windows-1252; if that is wrong, give --encoding");
}

/// A quoted cell may hold line ends, but hardly so that each of its lines could be a whole row.
void Table::check_for_stray_quote(const Records& row) {
  const auto breaks_line = [](const Cell& cell) { return cell.text.find_first_of("\r\n") != std::string_view::npos; };
  const auto cell = std::ranges::find_if(row.cells(), breaks_line);
  if (cell == row.cells().end() || width() < 2 || warned_of_quote_) return;
  int64_t lines = 0;
  for (std::string_view rest(row.start(), row.rest().data() - row.start()); !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (!line.empty() && std::ranges::count(line, outline_.separator) < width() - 1) return;
    ++lines;
  }
  const std::string cause = text("line ", row.line(), ", ", describe_column(cell - row.cells().begin()),
                                 " opens a quote that makes one row of the lines down to ", row.line() + lines - 1,
                                 R"(; if it is part of the text, quote that cell and double the mark, as in """")");
  // Prose has commas and spaces, but no tabs.
  if (outline_.separator == '\t') reject(cause);
  warn(cause);
  warned_of_quote_ = true;
}

bool Table::next_row(Records& rows) {
  if (!rows.next()) return false;
  if (rows.next_line() > rows.line() + (rows.rest().empty() ? 0 : 1)) check_for_stray_quote(rows);
  const std::vector<Cell>& cells = rows.cells();
  const auto is_empty = [](const Cell& cell) { return cell.text.empty(); };
  if (std::ssize(cells) >= width() && std::all_of(cells.begin() + width(), cells.end(), is_empty)) return true;
  std::string message = text("line ", rows.line(), " has ", counted(cells.size(), "cell"), ", but the ",
                             names().empty() ? "table" : "header", " has ", counted(width(), "column"));
  if (cells.size() == 1 && !is_number(cells[0].text)) {
    reject(message, "; if ", quote(cell_text(cells[0])), " is a note, remove it");
  }
  if (std::ssize(cells) < width()) message += ": " + describe_column(std::ssize(cells)) + " is missing";
  if (outline_.separator == ',' && width() == 2 && names().empty()) {
    message += "; if it is one column with decimal commas, give --decimal comma";
  }
  throw InvalidInput(message);
}

std::string Table::describe_row(int64_t row) const {
  Records rows = outline_.rows;
  for (int64_t i = 0; i <= row; ++i) {
    if (!rows.next()) return "row " + std::to_string(row);
  }
  return "line " + std::to_string(rows.line());
}

Columns Table::default_columns(const Columns& taken) {
  // The first rows settle a column that is mostly numbers. Any other is followed to the end, so that no numbers are
  // left out for coming late.
  constexpr int64_t first_rows = 8;
  std::vector<ColumnSurvey> surveys(width());
  Columns open = all_columns(width());
  bool counts_rows = !names().empty() && names()[0].empty() && width() > 1;
  int64_t count = 0;
  for (Records rows = outline_.rows; !open.empty() && next_row(rows);) {
    for (const int64_t column : open) {
      const std::string_view cell = rows.cells()[column].text;
      if (is_number(cell)) {
        ++surveys[column].numbers;
      } else if (!is_gap(cell)) {
        ++surveys[column].words;
      }
    }
    if (++count <= first_rows) {
      counts_rows &= rows.cells()[0].text.find_first_not_of("0123456789") == std::string_view::npos;
    }
    if (count % first_rows == 0) {
      std::erase_if(open, [&](int64_t column) { return surveys[column].numbers > surveys[column].words; });
    }
  }
  if (count == 0) reject("has a header or a title, but no rows of numbers");

  Columns columns;
  std::vector<std::string> text;
  std::vector<std::string> empty;
  for (int64_t column = 0; column < width(); ++column) {
    if (std::find(taken.begin(), taken.end(), column) != taken.end()) continue;
    const bool named = !names().empty() && !names()[column].empty();
    if (!surveys[column].is_numeric()) {
      (surveys[column].is_empty() ? empty : text).push_back(named ? quote(names()[column]) : describe_column(column));
    } else if (column == 0 && counts_rows) {
      warn("left out column 0, which has no name and seems to number the rows");
    } else {
      columns.push_back(column);
    }
  }
  if (columns.empty()) {
    Records rows = outline_.rows;
    rows.next();
    for (int64_t column = 0; column < width(); ++column) {
      if (!surveys[column].is_numeric()) reject_cell(rows, column, ", and no column is left that holds numbers");
    }
    reject("no column is left that holds numbers");
  }
  if (!text.empty()) warn("left out as text: " + short_list(text));
  if (!empty.empty()) warn("left out as empty: " + short_list(empty));
  return columns;
}

std::string Table::describe_cell(const Records& row, int64_t column) const {
  const Cell& cell = row.cells()[column];
  return "line " + std::to_string(row.line()) + ", " + describe_column(column) + " is " +
         (cell.text.empty() ? "empty" : quote(cell_text(cell)));
}

void Table::reject_cell(const Records& row, int64_t column, const std::string& cause) const {
  reject(describe_cell(row, column), cause);
}

void Table::reject_gap(const Records& row, int64_t column, const std::string& cause, Gaps gaps) const {
  reject_cell(row, column, cause + (gaps == Gaps::offer_skip ? "; to leave out such rows, give --missing skip" : ""));
}

}  // namespace nearkit::io

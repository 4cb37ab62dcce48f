// The table's rows, and which of its columns hold numbers.
#include "io/table/table.h"

#include <algorithm>
#include <cmath>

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

/// As R, pandas, databases and GIS programs call the column of the rows' own numbers.
bool names_rows(const std::string& name) {
  return words_in(name).back() == "id" || name.starts_with("Unnamed: 0") ||
         is_one_of(name, {"", "rownames", "rowname", "row.names", "row_names", "rowid", "objectid", "fid", "row_number",
                          "index", "idx", "level_0", "...1"});
}

}  // namespace

Table::Table(Bytes text, const TableHints& hints)
    : text_(std::move(text)),
      hints_(hints),
      outline_(find_outline(text_.view, hints)),
      decimal_mark_(hints.decimal_mark) {
  for (std::string& warning : outline_.warnings) warn(std::move(warning));
  if (hints.keeps_empty_rows) outline_.rows.keep_empty_records(width());
}

/// A quoted cell may hold line ends, but hardly so that each of its lines could be a whole row.
void Table::check_for_stray_quote(const Records& row) const {
  const auto breaks_line = [](const Cell& cell) { return cell.text.find_first_of("\r\n") != std::string_view::npos; };
  const auto cell = std::ranges::find_if(row.cells(), breaks_line);
  if (cell == row.cells().end() || width() < 2 || hints_.literal) return;
  std::string lines(row.start(), row.rest().data() - row.start());
  // Prose has a space after each comma, and a table has one after every separator or after none.
  const std::string spaced{outline_.separator, ' '};
  std::string others = lines;
  others.erase(cell->text.data() - row.start(), cell->text.size());
  const bool in_prose = outline_.separator == ',' || outline_.separator == ';';
  if (in_prose && cell->text.find(spaced) != std::string_view::npos && others.find(spaced) == std::string::npos) return;

  std::ranges::replace(lines, '"', '_');
  const auto fits = [](const Cell& own, const Cell& other) {
    return !is_number(own.text) || is_number(other.text) || is_gap(other.text);
  };
  const auto count_numbers = [](const Records& record) {
    return std::ranges::count_if(record.cells(), [](const Cell& one) { return is_number(one.text); });
  };
  Records split(lines, outline_.separator, row.line());
  int64_t numbers = 0;
  for (; split.next(); numbers += count_numbers(split)) {
    if (std::ssize(split.cells()) < width() || std::ssize(row.cells()) < width() ||
        !std::equal(row.cells().begin(), row.cells().begin() + width(), split.cells().begin(), fits)) {
      return;
    }
  }
  // Lines that only end in commas hide no numbers.
  if (numbers > 0 && numbers == count_numbers(row)) return;
  reject("line ", row.line(), ", ", describe_column(cell - row.cells().begin()),
         " opens a quote that makes one row of the lines down to ", split.line(),
         R"(; if the mark is text, write it as """", and if they are one row, give --literal)");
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

int64_t Table::counters() const {
  constexpr size_t enough_rows = 100;
  int64_t column = 0;
  for (; column + 1 < std::ssize(names()); ++column) {
    const std::string& name = names()[column];
    // R calls a column without a name X, which beside a Y is a coordinate.
    const bool must_count = is_one_of(name, {"row", "no", "no.", "nr", "nr.", "#", "obs", "_n_"}) ||
                            (name == "X" && std::ranges::count(names(), "Y") == 0);
    if (!must_count && !names_rows(name)) break;
    std::vector<double> numbers;
    for (Records rows = outline_.rows; numbers.size() < enough_rows && rows.next();) {
      if (std::ssize(rows.cells()) <= column || rows.cells()[column].text.empty()) continue;
      const std::string_view cell = rows.cells()[column].text;
      const double number = parse_number(cell, cell.ends_with(",0") ? ',' : '.').value_or(-1);
      if (number < 0 || number != std::trunc(number)) return column;
      numbers.push_back(number);
    }
    if (!must_count) std::ranges::sort(numbers);
    const auto breaks = [&](double a, double b) { return must_count ? b != a + 1 : b == a; };
    if (numbers.empty() || (must_count && numbers[0] > 1)) break;
    // The index that pandas writes repeats where frames were joined.
    if (!name.empty() && std::ranges::adjacent_find(numbers, breaks) != numbers.end()) break;
  }
  return column;
}

Columns Table::default_columns(const Columns& taken) {
  // The first rows settle a column that is mostly numbers. Any other is followed to the end, so that no numbers are
  // left out for coming late.
  constexpr int64_t first_rows = 8;
  std::vector<ColumnSurvey> surveys(width());
  Columns open = all_columns(width());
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
    if (++count % first_rows == 0) {
      std::erase_if(open, [&](int64_t column) { return surveys[column].numbers > surveys[column].words; });
    }
  }
  if (count == 0) reject("has a header or a title, but no rows of numbers");

  Columns columns;
  Names text, empty, counting;
  const int64_t counting_end = counters();
  for (int64_t column = 0; column < width(); ++column) {
    if (std::find(taken.begin(), taken.end(), column) != taken.end()) continue;
    const bool named = !names().empty() && !names()[column].empty();
    if (!surveys[column].is_numeric()) {
      (surveys[column].is_empty() ? empty : text).push_back(named ? quote(names()[column]) : describe_column(column));
    } else if (column < counting_end) {
      counting.push_back(describe_column(column));
    } else {
      columns.push_back(column);
    }
  }
  if (columns.empty() && !counting.empty()) {
    reject("its only numbers are in ", short_list(counting), ", which numbers the rows; to use them, give --columns");
  }
  if (columns.empty()) {
    Records rows = outline_.rows;
    rows.next();
    for (int64_t column = 0; column < width(); ++column) {
      if (!surveys[column].is_numeric()) reject_cell(rows, column, ", and no column is left that holds numbers");
    }
    reject("no column is left that holds numbers");
  }
  if (!counting.empty()) warn("left out as the rows' numbers: " + short_list(counting));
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

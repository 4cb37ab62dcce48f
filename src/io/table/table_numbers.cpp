// A table's columns as float64.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "files/naming.h"
#include "io/table/numbers.h"
#include "io/table/table.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

/// Whether the cell is a 64-bit integer that `value` only comes near.
bool is_rounded_integer(std::string_view cell, char decimal_mark, double value) {
  const std::string plain = plain_spelling(cell, decimal_mark).value_or("");
  uint64_t magnitude = 0;
  if (!read_number(plain.substr(plain.starts_with('-') ? 1 : 0), magnitude)) return false;
  return std::abs(value) >= 0x1p64 || static_cast<uint64_t>(std::abs(value)) != magnitude;
}

bool has_mark(std::string_view cell) { return cell.find_first_of(".,") != std::string_view::npos; }

struct Place {
  Records row;
  int64_t column;
};

/// What the cells of some columns say about the decimal mark.
struct Evidence {
  char mark = '\0';  ///< The only one under which some cell is a number.
  /// The first cells such as 1,234, which are numbers under either: with the usual mark, and with the other.
  std::optional<Place> usual{};
  std::optional<Place> doubt{};
};

Evidence gather_evidence(Records rows, const Columns& columns, char usual_mark) {
  // So many cells such as 1.234, and none against, leave the usual mark standing.
  constexpr int64_t enough = 10'000;
  int64_t usual = 0;
  Evidence evidence;
  while ((usual < enough || evidence.doubt) && rows.next()) {
    for (const int64_t column : columns) {
      if (column >= std::ssize(rows.cells()) || !has_mark(rows.cells()[column].text)) continue;
      const std::string_view cell = rows.cells()[column].text;
      const bool point = parse_number(cell, '.').has_value();
      if (point != parse_number(cell, ',').has_value()) return {point ? '.' : ','};
      if (!point || evidence.doubt) continue;
      if (cell.find(usual_mark) != std::string_view::npos) {
        if (usual++ == 0) evidence.usual = {rows, column};
      } else {
        evidence.doubt = {rows, column};
      }
    }
  }
  return evidence;
}

bool says_total(const Cell& cell) {
  return is_one_of(cell.text.substr(0, cell.text.size() - (cell.text.ends_with(':') ? 1 : 0)),
                   {"total", "totals", "grand total", "subtotal", "total result", "sum", "mean", "average", "median",
                    "summe", "gesamt", "gesamtergebnis", "mittelwert", "totale", "totaal", "somme", "moyenne"});
}

}  // namespace

void Table::settle_decimal_mark(const Columns& chosen) {
  const char usual_mark = outline_.separator == ';' ? ',' : '.';
  const Evidence evidence = gather_evidence(outline_.rows, chosen, usual_mark);
  decimal_mark_ = evidence.mark;
  if (decimal_mark_ == '\0' && std::ssize(chosen) < width()) {
    decimal_mark_ = gather_evidence(outline_.rows, all_columns(width()), usual_mark).mark;
  }
  // A column that is not read may hold anything, such as the list "3,4". So it cannot turn 1.234 into 1234, or
  // 1,234 into 1.234.
  const bool overruled = evidence.mark == '\0' && decimal_mark_ != '\0' && decimal_mark_ != usual_mark;
  std::optional<Place> place = overruled ? evidence.usual : std::nullopt;
  if (!place && (decimal_mark_ == '\0' || (overruled && decimal_mark_ == ','))) place = evidence.doubt;
  if (place) {
    reject_cell(place->row, place->column,
                ", whose mark may set off decimals or thousands; give --decimal point or --decimal comma");
  }
  if (decimal_mark_ == '\0') decimal_mark_ = usual_mark;
}

void Table::reject_number(const Records& row, int64_t column, Gaps gaps) const {
  const std::string_view cell = row.cells()[column].text;
  if (is_gap(cell)) reject_gap(row, column, cell.empty() ? "" : ", not a number", gaps);
  if (is_number(cell)) {
    reject_cell(row, column,
                std::string(", but the decimal mark ") + (hints_.decimal_mark != '\0' ? "given" : "of other cells") +
                    " is a " + (decimal_mark_ == ',' ? "comma" : "point"));
  }
  double value = 0;
  if (std::from_chars(cell.data(), cell.data() + cell.size(), value).ec == std::errc::result_out_of_range) {
    reject_cell(row, column, ", outside the range of float64");
  }
  Records first = outline_.rows;
  first.next();
  const auto is_numeric = [](const Cell& other) { return is_number(other.text); };
  const bool may_be_header = first.line() == row.line() && hints_.header_line == TableHints::detect &&
                             (names().empty() || std::none_of(row.cells().begin(), row.cells().end(), is_numeric));
  reject_cell(row, column,
              ", not a number" +
                  (may_be_header ? "; if this line is the header, give --header " + std::to_string(row.line()) : ""));
}

double Table::read_cell(const Records& row, int64_t column, const Columns& chosen, Gaps gaps) {
  const std::string_view cell = row.cells()[column].text;
  if (decimal_mark_ == '\0' && has_mark(cell)) settle_decimal_mark(chosen);
  const char mark = decimal_mark_ == '\0' ? '.' : decimal_mark_;
  const std::optional<double> value = parse_number(cell, mark);
  if (!value) {
    if (gaps != Gaps::allow || !is_gap(cell)) reject_number(row, column, gaps);
    return std::numeric_limits<double>::quiet_NaN();
  }
  if (std::abs(*value) >= 0x1p53 && is_rounded_integer(cell, mark, *value)) {
    reject_cell(row, column, ", which float64 cannot hold exactly");
  }
  return *value;
}

Array Table::numbers(const Columns& columns, Gaps gaps, int64_t memory_limit) {
  const Columns chosen = columns.empty() ? all_columns(width()) : columns;
  GrowingBuffer buffer(memory_limit);
  int64_t count = 0;
  const char* last = nullptr;
  int64_t last_line = 0;
  const PlainRows plain(outline_.separator, width(), chosen);
  const char* whole_lines_end = text_.view.data() + (text_.view.find_last_of("\r\n") + 1);
  std::vector<double> values(chosen.size());
  const size_t row_bytes = values.size() * sizeof(double);
  for (Records rows = outline_.rows;; ++count) {
    const char* at = rows.rest().data();
    if (const size_t length = plain.read({at, std::max(at, whole_lines_end)}, decimal_mark_, values.data())) {
      rows.skip_line(length);
    } else if (next_row(rows)) {
      for (size_t i = 0; i < chosen.size(); ++i) values[i] = read_cell(rows, chosen[i], chosen, gaps);
    } else {
      break;
    }
    std::memcpy(buffer.extend(row_bytes), values.data(), row_bytes);
    last = rows.start();
    last_line = rows.line();
  }
  if (count == 0) reject("has a header or a title, but no rows of numbers");
  Records last_row({last, text_.view.data() + text_.view.size()}, outline_.separator, last_line);
  last_row.next();
  // A row with a gap is left out anyway.
  const bool has_gap = std::ranges::any_of(values, [](double value) { return std::isnan(value); });
  if (count > 1 && !has_gap && !hints_.literal) check_for_totals(last_row);
  return dense_array(buffer, ElementType::float64, count, std::ssize(chosen));
}

void Table::check_for_totals(const Records& last) const {
  const auto mark = std::ranges::find_if(last.cells(), says_total);
  if (mark == last.cells().end()) return;
  // A word that comes earlier too is more likely a class, such as "average".
  for (Records above = outline_.rows; above.next() && above.line() < last.line();) {
    for (size_t i = 0; i < std::min(above.cells().size(), last.cells().size()); ++i) {
      if (above.cells()[i].text == last.cells()[i].text && says_total(last.cells()[i])) return;
    }
  }
  reject("line ", last.line(), " is marked ", quote(mark->text),
         ", so it may sum up the rows above it; remove it, or give --literal to keep it as a row");
}

}  // namespace nearkit::io

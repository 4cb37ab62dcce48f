// A table's column as classes.
#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "files/naming.h"
#include "io/table/csv_writer.h"
#include "io/table/numbered_header.h"
#include "io/table/numbers.h"
#include "io/table/table.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

/// Takes 12, 12.0, 12,0 and 1.2e1.
std::optional<int64_t> parse_integer(std::string_view cell, char decimal_mark) {
  if (int64_t value = 0; read_number(cell, value)) return value;
  const std::optional<double> number = parse_number(cell, decimal_mark);
  if (!number || *number != std::trunc(*number) || std::abs(*number) >= 0x1p53) return {};
  return static_cast<int64_t>(*number);
}

/// Codes such as 007 would lose their zeros as integers.
bool is_code(std::string_view cell) { return cell.size() > 1 && cell[0] == '0' && cell[1] >= '0' && cell[1] <= '9'; }

std::string_view without_end_spaces(std::string_view label) {
  for (size_t size = 0; size != label.size();) {
    size = label.size();
    for (const std::string_view space : {" ", "\t", "\u00a0", "\u2009", "\u200b", "\u202f", "\u3000", "\ufeff"}) {
      if (label.starts_with(space)) label.remove_prefix(space.size());
      if (label.ends_with(space)) label.remove_suffix(space.size());
    }
  }
  return label;
}

void refuse_twins(const Names& labels) {
  std::map<std::string_view, std::string_view> seen;
  for (const std::string& label : labels) {
    const auto [twin, is_new] = seen.emplace(without_end_spaces(label), label);
    if (is_new) continue;
    reject("the labels ", quote(twin->second), " and ", quote(label),
           " differ only by a space at one end; spell them alike, or give --literal to keep them apart");
  }
}

}  // namespace

std::optional<Labels> Table::integer_labels(int64_t column, Gaps gaps) {
  for (Records rows = outline_.rows; next_row(rows);) {
    const std::string_view cell = rows.cells()[column].text;
    if (is_code(cell) || (!is_number(cell) && !is_gap(cell))) return {};
  }
  Labels labels;
  for (Records rows = outline_.rows; next_row(rows);) {
    const std::string_view cell = rows.cells()[column].text;
    if (is_gap(cell)) {
      if (gaps != Gaps::allow) reject_gap(rows, column, cell.empty() ? "" : ", which marks a missing label", gaps);
      labels.gaps.push_back(std::ssize(labels.values));
      labels.values.push_back(0);
      continue;
    }
    if (decimal_mark_ == '\0' && cell.find_first_of(".,") != std::string_view::npos) settle_decimal_mark({column});
    const std::optional<int64_t> value = parse_integer(cell, decimal_mark_ == '\0' ? '.' : decimal_mark_);
    if (!value) reject_cell(rows, column, ", but labels are text, or whole numbers that int64 holds");
    labels.values.push_back(*value);
  }
  return labels;
}

Labels Table::text_labels(Records rows, int64_t column, Gaps gaps) {
  // Each spelling is decoded once. Its entry in `positions` gets its number when all are known.
  std::map<std::string, int64_t> positions;
  std::array<std::unordered_map<std::string_view, const int64_t*>, 2> spellings;
  std::vector<const int64_t*> found;
  Labels labels;
  while (next_row(rows)) {
    const Cell& cell = rows.cells()[column];
    if (cell.text.empty() || (!cell.quoted && !hints_.literal && is_missing_text(cell.text))) {
      const char* cause =
          cell.text.empty() ? "" : ", which marks a missing label unless you quote it or give --literal";
      if (gaps != Gaps::allow) reject_gap(rows, column, cause, gaps);
      labels.gaps.push_back(std::ssize(found));
      found.push_back(nullptr);
      continue;
    }
    const int64_t*& position = spellings[cell.quoted ? 1 : 0][untrimmed(cell).text];
    if (position == nullptr) position = &positions[without_text_mark(cell_text(untrimmed(cell)))];
    found.push_back(position);
  }
  for (auto& [text, position] : positions) {
    position = std::ssize(labels.texts);
    labels.texts.push_back(text);
  }
  if (!hints_.literal) refuse_twins(labels.texts);
  for (const int64_t* position : found) labels.values.push_back(position != nullptr ? *position : 0);
  return labels;
}

void Table::skip_title_above_labels(int64_t rows) {
  int64_t records = 0;
  for (Records all = outline_.header; all.next();) ++records;
  // A header and the rows remain, and an empty line must set them off.
  const int64_t excess = records - rows - 1;
  if (excess < 1) return;
  Records title = outline_.header;
  for (int64_t i = 0; i < excess; ++i) title.next();
  Records header = title;
  header.next();
  if (header.line() == title.next_line() && !title.cells()[0].text.empty()) return;
  warn("skipped the text above the table, which starts on line " + std::to_string(header.line()));
  outline_.names = {without_text_mark(cell_text(header.cells()[0]))};
  outline_.header = std::move(title);
  outline_.rows = std::move(header);
}

void Table::warn_of_text_among_numbers(int64_t column) {
  int64_t lead = 0;
  std::string first_text;
  for (Records rows = outline_.rows; next_row(rows);) {
    const std::string_view cell = rows.cells()[column].text;
    if (is_gap(cell)) continue;
    const bool number = is_number(cell);
    lead += number ? 1 : -1;
    if (!number && first_text.empty()) first_text = describe_cell(rows, column);
  }
  if (lead > 0 && !first_text.empty()) warn(first_text + ", so the labels are read as text, though most are numbers");
}

Labels Table::labels(int64_t column, Gaps gaps, int64_t rows) {
  std::optional<Labels> integers = hints_.text_labels ? std::nullopt : integer_labels(column, gaps);
  if (integers && !integers->values.empty()) return std::move(*integers);
  const bool header_is_a_guess = width() == 1 && hints_.header_line == TableHints::detect &&
                                 outline_.header.rest().data() != outline_.rows.rest().data();
  if (header_is_a_guess && rows > 0) skip_title_above_labels(rows);
  Labels labels = text_labels(outline_.rows, column, gaps);
  if (!hints_.text_labels && std::ranges::any_of(labels.texts, is_number)) warn_of_text_among_numbers(column);
  if (!header_is_a_guess) return labels;
  const bool recurs = std::binary_search(labels.texts.begin(), labels.texts.end(), names()[0]);
  if (!recurs && (std::ssize(labels.values) + 1 != rows || is_heading(names()[0]))) return labels;
  if (!recurs) warn("the first line, " + quote(names()[0]) + ", is read as a label, since the rows need that many");
  outline_.rows = outline_.header;
  outline_.names.clear();
  outline_.name_cells.clear();
  return text_labels(outline_.rows, column, gaps);
}

}  // namespace nearkit::io

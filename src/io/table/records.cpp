#include "io/table/records.h"

#include <algorithm>

#include "files/naming.h"

namespace nearkit::io {
namespace {

bool is_space(char letter) { return letter == ' ' || letter == '\t'; }

std::string_view trimmed(const char* begin, const char* end) {
  while (begin != end && is_space(*begin)) ++begin;
  while (begin != end && is_space(end[-1])) --end;
  return {begin, end};
}

int64_t count_line_ends(const char* begin, const char* end) {
  int64_t count = 0;
  for (const char* at = begin; at != end; ++at)
    count += *at == '\r' || (*at == '\n' && (at == begin || at[-1] != '\r'));
  return count;
}

}  // namespace

Cell untrimmed(Cell cell) {
  const char* begin = cell.text.data();
  const char* end = begin + cell.text.size();
  while (cell.quoted && is_space(begin[-1])) --begin;
  while (cell.quoted && is_space(*end)) ++end;
  return {{begin, end}, cell.quoted};
}

std::string cell_text(const Cell& cell) {
  std::string text;
  for (size_t at = 0; at < cell.text.size(); ++at) {
    text += cell.text[at];
    if (cell.quoted && cell.text[at] == '"') ++at;
  }
  return text;
}

Records::Records(std::string_view text, char separator, int64_t line)
    : start_(text.data()),
      at_(text.data()),
      end_(text.data() + text.size()),
      separator_(separator),
      next_line_(line),
      filled_end_(text.data()) {
  stops_['\n'] = stops_['\r'] = stops_[static_cast<uint8_t>(separator)] = true;
  if (separator == ' ') stops_['\t'] = true;
}

void Records::keep_empty_records(int64_t cells) {
  least_empty_cells_ = std::max<int64_t>(cells, 2);
  filled_end_ = at_ + (rest().find_last_not_of(std::string(" \t\r\n\"") + separator_) + 1);
}

bool Records::next() {
  while (at_ != end_) {
    read_record();
    // A lone "" is how a table of one column marks a gap.
    if (cells_.size() == 1 && cells_[0].quoted) return true;
    if (at_ < filled_end_ && std::ssize(cells_) >= least_empty_cells_) return true;
    if (std::any_of(cells_.begin(), cells_.end(), [](const Cell& cell) { return !cell.text.empty(); })) return true;
  }
  return false;
}

void Records::read_record() {
  cells_.clear();
  start_ = at_;
  line_ = next_line_;
  while (true) {
    const Cell cell = read_cell();
    if (std::ssize(cell.text) > max_cell_bytes) fail(text("is longer than the limit of ", max_cell_bytes, " bytes"));
    if (std::ssize(cells_) == max_table_columns) fail(text("is beyond the limit of ", max_table_columns, " columns"));
    cells_.emplace_back() = cell;
    if (separator_ == ' ') at_ = skip_padding(at_);
    if (at_ == end_) return;
    if (*at_ == '\n' || *at_ == '\r') break;
    if (separator_ != ' ') ++at_;
  }
  if (*at_++ == '\r' && at_ != end_ && *at_ == '\n') ++at_;
  ++next_line_;
}

inline Cell Records::read_cell() {
  at_ = skip_padding(at_);
  if (Cell cell; at_ != end_ && *at_ == '"' && read_quoted(cell)) return cell;
  const char* begin = at_;
  const char* end = begin;
  while (!ends_cell(end)) ++end;
  at_ = end;
  return {trimmed(begin, end)};
}

/// False if the quotes are only a part of the cell, as in: "Big" apple.
bool Records::read_quoted(Cell& cell) {
  const char* close = std::find(at_ + 1, end_, '"');
  while (end_ - close > 1 && close[1] == '"') close = std::find(close + 2, end_, '"');
  const int64_t lines = count_line_ends(at_, close);
  const char* after = close == end_ ? end_ : separator_ == ' ' ? close + 1 : skip_padding(close + 1);
  if (close == end_ || (lines > 0 && !ends_cell(after))) fail("opens a quote that is not closed");
  if (!ends_cell(after)) return false;
  cell = {trimmed(at_ + 1, close), true};
  next_line_ += lines;
  at_ = after;
  return true;
}

inline const char* Records::skip_padding(const char* at) const {
  while (at != end_ && (*at == ' ' || (*at == '\t' && separator_ != '\t'))) ++at;
  return at;
}

void Records::fail(const std::string& cause) const {
  reject("line ", next_line_, ", column ", cells_.size(), " ", cause);
}

}  // namespace nearkit::io

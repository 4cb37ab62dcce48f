#include <algorithm>
#include <optional>
#include <set>
#include <span>

#include "files/naming.h"
#include "io/table/csv_writer.h"
#include "io/table/numbered_header.h"
#include "io/table/numbers.h"
#include "io/table/sample.h"
#include "io/table/table.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

/// Tells the header and the titles from the rows, by what stands in the columns that hold numbers further down.
class HeaderSearch {
 public:
  explicit HeaderSearch(const Sample& sample) : records_(sample.records), usual_size_(sample.usual_size) {
    // Where records hold numbers, the others have no say: they may be titles.
    const bool any = std::any_of(records_.begin(), records_.end(), [&](const auto& record) {
      return std::ssize(record.cells) == usual_size_ && record.numbers > 0;
    });
    std::vector<int64_t> numbers(usual_size_);
    std::vector<int64_t> filled(usual_size_);
    for (const SampledRecord& record : records_) {
      if (std::ssize(record.cells) != usual_size_ || (any && record.numbers == 0)) continue;
      width_ = std::max(width_, record.used());
      for (int64_t column = 0; column < usual_size_; ++column) {
        numbers[column] += record.numeric[column];
        filled[column] += !is_gap(record.cells[column].text);
      }
    }
    for (int64_t column = 0; column < usual_size_; ++column) {
      if (numbers[column] > 0 && 2 * numbers[column] >= filled[column]) numeric_.push_back(column);
    }
    width_ = std::max<int64_t>(width_, 1);
  }

  [[nodiscard]] int64_t width() const { return width_; }

  /// The first record that is surely a row. Without numbers there is none, and the first full record is the header.
  [[nodiscard]] size_t first_row() const {
    const auto find = [&](const auto& test) -> size_t {
      return std::find_if(records_.begin(), records_.end(), test) - records_.begin();
    };
    if (numeric_.empty()) return std::min(find([&](const auto& r) { return r.used() >= width_; }) + 1, records_.size());
    size_t first = find([&](const SampledRecord& record) {
      return std::ssize(record.cells) >= width_ && count_numbers(record) == std::ssize(numeric_);
    });
    if (first == records_.size()) {
      first = find([&](const auto& record) { return std::ssize(record.cells) >= width_ && count_numbers(record) > 0; });
    }
    while (first > 0 && is_faulty_row(first - 1)) --first;
    return first;
  }

  /// Among the lines that stand together above `row`, the first that names every column. So a second line of names
  /// or units becomes a row, and an error: it cannot be told from a row of bad cells.
  [[nodiscard]] std::optional<size_t> header_above(size_t row) const {
    if (row == 0) return {};
    size_t top = row - 1;
    while (top > 0 && !records_[top].after_empty_line && (top + 1 == row || records_[top].used() > 0)) --top;
    for (const int64_t size : {width_, usual_size_}) {
      for (size_t i = top; i < row; ++i) {
        if (names_all(records_[i]) && records_[i].used() == size) return i;
      }
    }
    const SampledRecord& last = records_[row - 1];
    if (last.used() > 1 || numeric_.empty()) return row - 1;
    return {};
  }

 private:
  [[nodiscard]] int64_t count_numbers(const SampledRecord& record) const {
    return std::count_if(numeric_.begin(), numeric_.end(),
                         [&](int64_t column) { return column < std::ssize(record.cells) && record.numeric[column]; });
  }

  /// A row with gaps or bad cells, which must not pass for a title.
  [[nodiscard]] bool is_faulty_row(size_t index) const {
    const SampledRecord& record = records_[index];
    if (record.numbers > 0 && record.numbers == record.used()) return true;
    if (std::ssize(record.cells) < width_) return false;
    bool marked = false;
    for (const int64_t column : numeric_) {
      if (record.numeric[column]) return true;
      marked |= !record.cells[column].text.empty();
    }
    return marked && std::all_of(numeric_.begin(), numeric_.end(),
                                 [&](int64_t column) { return is_gap(record.cells[column].text); });
  }

  /// pandas and R leave the first column without a name.
  [[nodiscard]] bool names_all(const SampledRecord& record) const {
    return record.used() >= width_ && std::all_of(numeric_.begin(), numeric_.end(), [&](int64_t column) {
             return column == 0 || !record.cells[column].text.empty();
           });
  }

  const std::vector<SampledRecord>& records_;
  int64_t usual_size_;
  int64_t width_ = 0;
  Columns numeric_;  ///< All below width_.
};

/// R's write.table gives each row a name, and those no cell in the header. It may be told to quote nothing, and then
/// they are known only by being distinct words or whole numbers, between tabs or spaces.
bool lacks_name_of_row_names(const Sample& sample, size_t header) {
  const std::vector<Cell>& names = sample.records[header].cells;
  const bool quoted = names[0].quoted;
  std::set<std::string_view> seen;
  const auto has_row_name = [&](const SampledRecord& row) {
    if (row.cells.size() != names.size() + 1 || row.cells.back().text.empty()) return false;
    const Cell& name = row.cells[0];
    if (quoted) return name.quoted;
    return (is_whole(name.text) || !row.numeric[0]) && seen.insert(name.text).second;
  };
  const auto rows = std::span(sample.records).subspan(header + 1);
  return (quoted || sample.separator == '\t' || sample.separator == ' ') && !rows.empty() &&
         std::ranges::all_of(rows, has_row_name);
}

/// Titles may be skipped, but not the rows of another table.
void check_titles(const Sample& sample, size_t top) {
  for (const SampledRecord& record : std::span(sample.records).first(top)) {
    if (record.numbers < 2 || record.numbers < record.used()) continue;
    const int64_t start = sample.records[top].line;
    reject("line ", record.line, " holds numbers, but another table seems to start on line ", start,
           "; save each in its own file, or give --header ", start);
  }
}

/// Without the empty ones on the right.
std::vector<Cell> cells_with_names(std::vector<Cell> cells) {
  while (cells.size() > 1 && cells.back().text.empty()) cells.pop_back();
  return cells;
}

/// What precedes the records that are sampled.
struct Preface {
  std::string_view rest;
  int64_t line = 1;
  char separator = '\0';       ///< From Excel's "sep=;".
  std::string_view comment{};  ///< The last "# " line, where NumPy puts a header.
  int64_t skipped = 0;         ///< The lines that had something to say.
  bool commented = false;      ///< "# " was taken off the header that the user named.
};

Preface read_preface(std::string_view text, const TableHints& hints) {
  while (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  Preface preface{text};
  for (; !text.empty(); preface.rest = text, ++preface.line) {
    const std::string_view line = take_line(text);
    if (preface.line == 1 && line.size() == 5 && line.starts_with("sep=") && line[4] != '"') {
      preface.separator = line[4];
    } else if (hints.header_line > 0) {
      if (preface.line < hints.header_line) continue;
      preface.commented = line.starts_with("# ");
      if (preface.commented) preface.rest.remove_prefix(2);
      break;
    } else if (line.starts_with("# ") || line == "#") {
      preface.comment = line.substr(1);
      ++preface.skipped;
    } else if (!line.empty()) {
      break;
    }
  }
  return preface;
}

std::vector<Cell> names_in_comment(std::string_view comment, char separator, int64_t width) {
  if (std::count(comment.begin(), comment.end(), '"') % 2 != 0) return {};
  Records records(comment, separator);
  return records.next() && std::ssize(records.cells()) == width ? records.cells() : std::vector<Cell>{};
}

}  // namespace

Outline find_outline(std::string_view text, const TableHints& hints) {
  const Preface preface = read_preface(text, hints);
  const Sample sample = preface.separator != '\0' ? take_sample(preface.rest, preface.line, preface.separator)
                                                  : take_best_sample(preface.rest, preface.line, hints);
  if (sample.records.empty() && hints.header_line > 0) reject("has nothing from line ", hints.header_line, " on");
  if (sample.records.empty()) reject("has no rows");
  const HeaderSearch search(sample);
  std::optional<size_t> header;
  size_t top = 0;
  if (hints.header_line > 0) header = 0;
  if (hints.header_line == TableHints::detect) {
    top = search.first_row();
    header = search.header_above(top);
    if (!header && has_numbered_header(sample, top, hints)) header = top;
    top = header.value_or(top);
    check_titles(sample, top);
  }

  const SampledRecord& first = sample.records.at(top);
  const Records start({first.start, text.data() + text.size()}, sample.separator, first.line);
  Outline outline{start, start, sample.separator, search.width()};
  int64_t skipped = preface.skipped + static_cast<int64_t>(top);
  std::vector<Cell>& names = outline.name_cells;
  if (header) {
    outline.rows.next();
    names = cells_with_names(first.cells);
    if (lacks_name_of_row_names(sample, top)) {
      if (!names[0].quoted)
        outline.warnings.emplace_back("its header is one name short, so column 0 is taken to name the rows");
      names.emplace(names.begin());
    }
    // A row with more cells than the header is an error, unless the header ends in empty names.
    outline.width = std::max(std::ssize(names), std::min(outline.width, std::ssize(first.cells)));
    names.resize(outline.width);
    outline.commented = preface.commented;
  } else if (top == 0 && hints.header_line == TableHints::detect) {
    names = names_in_comment(preface.comment, sample.separator, outline.width);
    outline.commented = !names.empty();
    if (outline.commented) --skipped;
  }
  for (const Cell& cell : names) outline.names.push_back(without_text_mark(cell_text(cell)));
  if (skipped > 0) {
    outline.warnings.push_back("skipped " + (skipped == 1 ? "a line" : std::to_string(skipped) + " lines") +
                               " of text above the table, which starts on line " + std::to_string(first.line));
  }
  return outline;
}

}  // namespace nearkit::io

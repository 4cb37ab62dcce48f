#include "io/table/numbered_header.h"

#include <algorithm>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "files/naming.h"
#include "io/table/numbers.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

using Rows = std::span<const SampledRecord>;

std::optional<double> number_in(const SampledRecord& record, size_t column) {
  if (column >= record.cells.size() || !record.numeric[column]) return {};
  const std::optional<double> value = parse_number(record.cells[column].text, '.');
  return value ? value : parse_number(record.cells[column].text, ',');
}

/// The first number, if after at most one other cell the record counts up by one: 0, 1, 2 or 2019, 2020, 2021.
std::optional<double> counts_from(const SampledRecord& record) {
  const int64_t first = record.numeric[0] ? 0 : 1;
  const std::optional<double> start = number_in(record, first);
  if (!start || record.used() - first < 2) return {};
  for (int64_t column = first; column < record.used(); ++column) {
    if (!is_whole(record.cells[column].text)) return {};
    if (number_in(record, column) != *start + static_cast<double>(column - first)) return {};
  }
  return start;
}

/// How a record's numbers compare with the cells under them.
struct Comparison {
  bool whole = true;      ///< They are written without a sign or decimals.
  bool rising = true;     ///< From left to right.
  bool positions = true;  ///< They are 0, 1, 2 and so on, as pandas names columns that have no names.
  bool apart = true;      ///< Each lies far outside the range of its column, as a wavelength does above measurements.
  bool quoted = true;     ///< They have quotes that they do not need and no cell under them has, as R's names do.
  bool mixed = false;     ///< A column under them has cells with decimals and cells without, which pandas never writes.
  int64_t below = 0, with_decimals = 0;
};

Comparison compare(const SampledRecord& record, Rows rows) {
  constexpr double far = 3, infinity = std::numeric_limits<double>::infinity();
  Comparison all;
  double previous = -1, position = 0;
  for (size_t column = 0; column < record.cells.size(); ++column) {
    const std::optional<double> value = number_in(record, column);
    if (!value) continue;
    double low = infinity, high = -infinity;
    int64_t below = 0, with_decimals = 0;
    for (const SampledRecord& row : rows) {
      const std::optional<double> other = number_in(row, column);
      if (!other) continue;
      low = std::min(low, *other);
      high = std::max(high, *other);
      ++below;
      all.quoted &= !row.cells[column].quoted;
      with_decimals += row.cells[column].text.find_first_of(".,eE") != std::string_view::npos;
    }
    all.quoted &= below > 0 && record.cells[column].quoted && record.cells[column].text.find(',') == std::string::npos;
    all.whole &= is_whole(record.cells[column].text);
    all.rising &= *value > std::exchange(previous, *value);
    all.positions &= all.whole && *value == position++;
    all.apart &= below > 1 && *value > 0 && std::max(low - *value, *value - high) > far * (high - low);
    all.mixed |= with_decimals > 0 && with_decimals < below;
    all.below += below;
    all.with_decimals += with_decimals;
  }
  return all;
}

/// Whether the next record holds only 0, its column's position or the one after, as data under 0, 1, 2 might.
bool carries_on(const SampledRecord& record, const SampledRecord& next) {
  int64_t position = 0;
  for (size_t column = 0; column < std::min(record.cells.size(), next.cells.size()); ++column) {
    if (!record.numeric[column]) continue;
    const std::string_view below = next.cells[column].text;
    if (below != "0" && below != std::to_string(position) && below != std::to_string(position + 1)) return false;
    ++position;
  }
  return true;
}

enum class Verdict { row, doubt, header };

/// What the record's other cells say. One that differs in kind from the texts under it is their name.
Verdict judge_texts(const SampledRecord& record, Rows rows) {
  const auto has_digit = [](std::string_view text) { return text.find_first_of("0123456789") != text.npos; };
  Verdict verdict = Verdict::row;
  for (size_t column = 0; column < record.cells.size(); ++column) {
    const std::string_view own = record.cells[column].text;
    if (record.numeric[column] || (is_gap(own) && (column > 0 || rows[0].numeric[0]))) continue;
    std::map<std::string_view, int64_t> counts;
    for (const SampledRecord& row : rows) {
      if (column < row.cells.size()) ++counts[row.cells[column].text];
    }
    if (counts.empty() || counts.contains(own)) continue;
    if (own.empty() || is_heading(own)) return Verdict::header;
    const auto recurs = [](const auto& entry) { return entry.second > 1; };
    const auto is_code = [&](const auto& entry) { return has_digit(entry.first); };
    if (rows.size() > 3 && std::ranges::all_of(counts, recurs)) verdict = Verdict::doubt;
    if (rows.size() > 1 && !has_digit(own) && std::ranges::all_of(counts, is_code)) verdict = Verdict::doubt;
  }
  return verdict;
}

/// Whether the first column has no name and counts from 0, as pandas writes its index.
bool has_index(const SampledRecord& record, Rows rows) {
  return record.cells[0].text.empty() && rows[0].cells[0].text == "0" &&
         (rows.size() < 2 || rows[1].cells[0].text == "1");
}

Verdict judge(const SampledRecord& record, Rows rows) {
  const Comparison numbers = compare(record, rows);
  const Verdict texts = judge_texts(record, rows);
  const bool in_order = numbers.whole && numbers.rising, several = record.numbers > 2;
  const std::optional<double> start = counts_from(rows[0]) ? std::nullopt : counts_from(record);
  const auto is_year = [](std::optional<double> value) { return value && *value >= 1800 && *value <= 2200; };
  const bool years = is_year(start), above_years = is_year(number_in(rows[0], record.used() - 1));

  if (numbers.quoted || has_index(record, rows) || (record.cells[0].text.empty() && start == 0) ||
      (texts == Verdict::header && in_order && (record.numbers > 1 || numbers.positions)) ||
      (numbers.positions && several && numbers.below > 0 && numbers.with_decimals == numbers.below) ||
      (years && !above_years && (several || numbers.apart || numbers.with_decimals > 0))) {
    return Verdict::header;
  }

  const bool named = texts == Verdict::header ? numbers.whole || (numbers.rising && record.numbers > 1)
                                              : texts == Verdict::doubt && in_order;
  const bool above_decimals = numbers.whole && rows.size() > 1 && 4 * numbers.with_decimals > 3 * numbers.below;
  const bool stands_out =
      record.used() > 2 && record.numbers > 1 && numbers.rising && (numbers.apart || above_decimals);
  const bool counts = several && (start == 0 || (start == 1 && !record.numeric[0]));
  // A lone column of whole numbers is often one of labels.
  const bool as_pandas = numbers.positions && !carries_on(record, rows[0]) && !counts_from(rows[0]) &&
                         (several || !numbers.mixed) && (record.used() > 1 || numbers.with_decimals > 0);
  return years || named || stands_out || counts || as_pandas ? Verdict::doubt : Verdict::row;
}

}  // namespace

bool is_heading(std::string_view word) {
  return words_in(word).back() == "id" ||
         is_one_of(word, {"name", "label", "labels", "class", "kind", "type", "category", "target", "group", "species",
                          "sample", "index", "rownames", "date", "country"});
}

bool has_numbered_header(const Sample& sample, size_t row, const TableHints& hints) {
  if (row + 1 >= sample.records.size() || sample.records[row].numbers == 0) return false;
  const int64_t line = sample.records[row].line;
  const Verdict verdict = judge(sample.records[row], Rows(sample.records).subspan(row + 1));
  if (verdict != Verdict::doubt) return verdict == Verdict::header;
  if (hints.doubtful_header == line) return true;
  if (hints.doubtful_header == TableHints::no_header || hints.literal) return false;
  reject("line ", line, " may name the columns or be a row; give --header ", line, " or --header none");
}

}  // namespace nearkit::io

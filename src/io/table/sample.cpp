#include "io/table/sample.h"

#include <algorithm>
#include <map>
#include <optional>

#include "files/naming.h"
#include "io/table/numbers.h"
#include "io/table/text.h"
#include "nearkit/error.h"

namespace nearkit::io {
namespace {

constexpr size_t most_records = 400;
/// A wide table stops sooner, once it has shown a few records of numbers.
constexpr int64_t enough_cells = 10'000;
constexpr int64_t enough_with_numbers = 4;
constexpr int64_t most_cells = 4 * max_table_columns;

int64_t usual_size(const std::vector<SampledRecord>& records) {
  std::map<int64_t, std::pair<int64_t, int64_t>> votes;
  for (const SampledRecord& record : records) {
    auto& [numbers, count] = votes[std::ssize(record.cells)];
    numbers += record.numbers;
    ++count;
  }
  // A tie goes to the larger size.
  const auto most = std::max_element(votes.rbegin(), votes.rend(), [](auto a, auto b) { return a.second < b.second; });
  return votes.empty() ? 0 : most->first;
}

/// What the records of the usual size hold.
struct Tally {
  int64_t records = 0;
  int64_t numbers = 0;
  int64_t number_bytes = 0;  ///< With a separator each, so that "1,5" counts the same as one number or as two.
  int64_t all_numbers = 0;   ///< The records with nothing else.
};

Tally tally(const Sample& sample) {
  Tally sum;
  for (const SampledRecord& record : sample.records) {
    if (std::ssize(record.cells) != sample.usual_size) continue;
    ++sum.records;
    sum.numbers += record.numbers;
    sum.all_numbers += record.numbers == sample.usual_size;
    for (size_t i = 0; i < record.cells.size(); ++i) {
      if (record.numeric[i]) sum.number_bytes += std::ssize(record.cells[i].text) + 1;
    }
  }
  return sum;
}

bool is_better(const Sample& sample, const Sample& best) {
  const Tally ours = tally(sample);
  const Tally theirs = tally(best);
  if (sample.usual_size < 2 || (ours.numbers == 0 && 2 * ours.records <= std::ssize(sample.records))) return false;
  if (sample.separator == ' ') {
    // Text has spaces too, and numbers among its words.
    if (ours.all_numbers > theirs.all_numbers) return true;
    return ours.numbers > theirs.numbers && 2 * ours.records > std::ssize(sample.records) &&
           ours.records >= (best.separator == no_separator ? 0 : theirs.records);
  }
  if (best.separator == no_separator) return ours.numbers > 0 || theirs.numbers == 0;
  return std::pair(ours.number_bytes, ours.records) > std::pair(theirs.number_bytes, theirs.records);
}

/// Whether the line is two whole numbers with a comma between.
bool is_pair(const SampledRecord& record) {
  std::string_view line = record.cells[0].text;
  if (line.starts_with('-')) line.remove_prefix(1);
  return is_whole(detail::take_word(line, ',')) && is_whole(line);
}

/// As in 1,05 and -0,5, where a whole number would not have it.
bool has_odd_zero(const SampledRecord& record) {
  const std::string_view line = record.cells[0].text;
  return is_pair(record) && (line.starts_with("-0,") || line.find(",0") < line.size() - 2);
}

/// Whether lines such as "1,5" are one column: the user says so, or a single name stands right above them. The name may
/// be a title, so some line must bear it out.
bool has_decimal_commas(const Sample& whole, const Sample& split, const TableHints& hints) {
  const auto& records = whole.records;
  const auto has_number = [](const SampledRecord& record) { return record.numbers > 0; };
  const auto is_value = [](const SampledRecord& record) { return record.numbers > 0 || is_gap(record.cells[0].text); };
  const auto first = std::ranges::find_if(records, has_number), end = records.end();
  if (hints.decimal_mark == '.' || first == end || !std::all_of(first, end, is_value)) return false;
  if (hints.decimal_mark == ',') return true;
  const auto odd = std::find_if(first, end, has_odd_zero);
  if (first == records.begin()) {
    if (odd == end) return false;
  } else {
    const size_t above = first - records.begin() - 1;
    if (first->after_empty_line || above >= split.records.size() || split.records[above].cells.size() != 1)
      return false;
    if (odd != end || !std::all_of(first, end, is_pair) || hints.header_line > 0) return true;
  }
  const SampledRecord& shown = odd != end ? *odd : *first;
  reject("line ", shown.line, " is ", quote(shown.cells[0].text),
         ", which may be one number or two; give --decimal comma for one, or --decimal point for two");
}

}  // namespace

int64_t SampledRecord::used() const {
  return cells.rend() - std::find_if(cells.rbegin(), cells.rend(), [](const Cell& cell) { return !cell.text.empty(); });
}

Sample take_sample(std::string_view text, int64_t line, char separator) {
  Sample sample{separator};
  Records records(text, separator, line);
  int64_t cells = 0;
  int64_t with_numbers = 0;
  while (sample.records.size() < most_records &&
         cells < (with_numbers < enough_with_numbers ? most_cells : enough_cells)) {
    const int64_t expected_line = records.next_line();
    try {
      if (!records.next()) break;
    } catch (const InvalidInput&) {
      // The separator may be the wrong one. If not, reading the table meets the same error.
      if (sample.records.empty()) throw;
      break;
    }
    SampledRecord& record = sample.records.emplace_back();
    record = {records.cells(), {}, 0, records.start(), records.line(), records.line() > expected_line};
    for (const Cell& cell : record.cells) record.numeric.push_back(is_number(cell.text));
    record.numbers = std::count(record.numeric.begin(), record.numeric.end(), true);
    cells += std::ssize(record.cells);
    with_numbers += record.numbers > 0;
  }
  sample.usual_size = usual_size(sample.records);
  return sample;
}

Sample take_best_sample(std::string_view text, int64_t line, const TableHints& hints) {
  std::optional<std::string> first_error;
  const auto attempt = [&](char separator) {
    try {
      return take_sample(text, line, separator);
    } catch (const InvalidInput& error) {
      if (!first_error || separator != no_separator) first_error = error.what();
      return Sample{};
    }
  };
  const Sample whole = attempt(no_separator);
  Sample best = whole;
  const std::string_view start = text.substr(0, 2 * max_cell_bytes);
  for (const char separator : {'\t', ';', ',', '|', ' '}) {
    if (start.find(separator) == std::string_view::npos || (separator == ' ' && !hints.spaces_separate)) continue;
    Sample sample = attempt(separator);
    if (is_better(sample, best) && !(separator == ',' && has_decimal_commas(whole, sample, hints))) {
      best = std::move(sample);
    }
  }
  if (best.records.empty() && first_error) throw InvalidInput(*first_error);
  return best;
}

}  // namespace nearkit::io

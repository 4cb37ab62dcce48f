#include "cli/models/confusion.h"

#include <algorithm>
#include <iomanip>
#include <numeric>

namespace nearkit::cli {
namespace {

constexpr size_t most_tabled_labels = 30, most_listed_mistakes = 20;

}  // namespace

size_t LabelSet::position(int64_t value) const {
  return std::lower_bound(values.begin(), values.end(), value) - values.begin();
}

std::string LabelSet::text(size_t position) const {
  return names.empty() ? std::to_string(values[position]) : names[position];
}

Confusion::Confusion(const LabelSet& known, const std::vector<int64_t>& predicted, const io::Labels& truth)
    : known_(known.values.size()), numbers_(known.names.empty() && truth.texts.empty()), rows_(std::ssize(predicted)) {
  std::map<std::string, size_t> positions;
  for (size_t at = 0; at < known_; ++at) positions.emplace(texts_.emplace_back(known.text(at)), at);
  std::map<std::pair<int64_t, int64_t>, int64_t> pairs;
  for (size_t row = 0; row < predicted.size(); ++row) ++pairs[{truth.values[row], predicted[row]}];
  for (const auto& [pair, count] : pairs) {
    const std::string text = truth.texts.empty() ? std::to_string(pair.first) : truth.texts[pair.first];
    const auto [entry, is_new] = positions.emplace(text, texts_.size());
    if (is_new) texts_.push_back(text);
    counts_[{entry->second, known.position(pair.second)}] += count;
  }
}

void Confusion::report_share(Report& report, const std::string& name, int64_t count) const {
  const double share = static_cast<double>(count) / static_cast<double>(rows_);
  report.fields.emplace_back(name, share);
  report.say(name, decimals(100 * share, 2), "% (", count, " of ", rows_, ")");
}

void Confusion::report_accuracy(Report& report, Files& files) const {
  int64_t right = 0, unknown = 0;
  for (const auto& [cell, count] : counts_) {
    if (cell.first == cell.second) right += count;
    if (cell.first >= known_) unknown += count;
  }
  report_share(report, "accuracy", right);
  if (unknown == 0) return;
  files.warn("truth", text("the model lacks the label of ", unknown, unknown == 1 ? " row, '" : " rows, such as '",
                           printable(texts_[known_]), "', which counts as wrong"));
}

void Confusion::report_purity(Report& report) const {
  std::vector<int64_t> commonest(known_);
  for (const auto& [cell, count] : counts_) commonest[cell.second] = std::max(commonest[cell.second], count);
  report_share(report, "purity", std::accumulate(commonest.begin(), commonest.end(), int64_t{0}));
}

void Confusion::report_matrix(Report& report) const {
  const auto label = [&](size_t at) -> Record::value_type::second_type {
    if (numbers_) return int64_t{std::stoll(texts_[at])};
    return texts_[at];
  };
  std::vector<Record> cells;
  cells.reserve(counts_.size());
  for (const auto& [cell, count] : counts_) {
    cells.push_back({{"truth", label(cell.first)}, {"predicted", label(cell.second)}, {"count", count}});
  }
  report.fields.emplace_back("confusion", std::move(cells));
  report.summary += texts_.size() <= most_tabled_labels ? as_table() : as_list();
}

std::string Confusion::as_table() const {
  // The first row and the first column hold the labels.
  std::vector<io::Names> table(texts_.size() + 1, io::Names(known_ + 1, "0"));
  table[0][0].clear();
  for (size_t at = 0; at < texts_.size(); ++at) table[at + 1][0] = printable(texts_[at]);
  for (size_t at = 0; at < known_; ++at) table[0][at + 1] = table[at + 1][0];
  for (const auto& [cell, count] : counts_) table[cell.first + 1][cell.second + 1] = std::to_string(count);
  return "\nconfusion: a row for each true label, a column for each prediction\n" + aligned(table);
}

std::string Confusion::as_list() const {
  std::vector<std::pair<int64_t, Cell>> mistakes;
  for (const auto& [cell, count] : counts_) {
    if (cell.first != cell.second) mistakes.emplace_back(-count, cell);
  }
  if (mistakes.empty()) return "";
  std::sort(mistakes.begin(), mistakes.end());
  mistakes.resize(std::min(mistakes.size(), most_listed_mistakes));
  std::string lines = "\nconfusion: the commonest mistakes; --json has the whole matrix\n";
  for (const auto& [negated, cell] : mistakes) {
    lines += detail::text(std::setw(10), -negated, "  ", printable(texts_[cell.first]), " taken for ",
                          printable(texts_[cell.second]), "\n");
  }
  return lines;
}

}  // namespace nearkit::cli

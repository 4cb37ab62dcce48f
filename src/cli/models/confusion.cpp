#include "cli/models/confusion.h"

#include <iomanip>
#include <map>
#include <numeric>

namespace nearkit::cli {
namespace {

using io::printable;

constexpr size_t most_tabled_labels = 30, most_listed_mistakes = 20;

using Cell = std::pair<size_t, size_t>;  ///< The true label and the predicted one, as positions in `texts`.

struct Confusion {
  io::Names texts;  ///< The model's labels, and then those that only the truth has, which are never right.
  std::map<Cell, int64_t> counts;
};

Confusion count_cells(const LabelSet& known, const std::vector<int64_t>& predicted, const io::Labels& truth) {
  Confusion confusion;
  std::map<std::string, size_t> positions;
  for (size_t at = 0; at < known.values.size(); ++at)
    positions.emplace(confusion.texts.emplace_back(known.text(at)), at);
  std::map<std::pair<int64_t, int64_t>, int64_t> pairs;
  for (size_t row = 0; row < predicted.size(); ++row) ++pairs[{truth.values[row], predicted[row]}];
  for (const auto& [pair, count] : pairs) {
    const std::string text = truth.texts.empty() ? std::to_string(pair.first) : truth.texts[pair.first];
    const auto [entry, is_new] = positions.emplace(text, confusion.texts.size());
    if (is_new) confusion.texts.push_back(text);
    confusion.counts[{entry->second, known.position(pair.second)}] += count;
  }
  return confusion;
}

std::string as_table(const Confusion& confusion, size_t known) {
  const auto& [texts, counts] = confusion;
  // The first row and the first column hold the labels.
  TextTable table(texts.size() + 1, io::Names(known + 1, "0"));
  table[0][0].clear();
  for (size_t at = 0; at < texts.size(); ++at) table[at + 1][0] = printable(texts[at]);
  for (size_t at = 0; at < known; ++at) table[0][at + 1] = table[at + 1][0];
  for (const auto& [cell, count] : counts) table[cell.first + 1][cell.second + 1] = std::to_string(count);
  return "\nconfusion: a row for each true label, a column for each prediction\n" + aligned(table);
}

std::string as_list(const Confusion& confusion) {
  std::vector<std::pair<int64_t, Cell>> mistakes;
  for (const auto& [cell, count] : confusion.counts) {
    if (cell.first != cell.second) mistakes.emplace_back(-count, cell);
  }
  if (mistakes.empty()) return "";
  std::sort(mistakes.begin(), mistakes.end());
  mistakes.resize(std::min(mistakes.size(), most_listed_mistakes));
  std::string lines = "\nconfusion: the commonest mistakes; --json has the whole matrix\n";
  for (const auto& [negated, cell] : mistakes) {
    lines += text(std::setw(10), -negated, "  ", printable(confusion.texts[cell.first]), " taken for ",
                  printable(confusion.texts[cell.second]), "\n");
  }
  return lines;
}

}  // namespace

void compare_with_truth(const LabelSet& known, const std::vector<int64_t>& predicted, const io::Labels& truth,
                        bool is_classifier, Files& files, Report& report) {
  const Confusion confusion = count_cells(known, predicted, truth);
  const io::Names& texts = confusion.texts;
  const size_t labels = known.values.size();
  int64_t right = 0, unknown = 0;
  std::vector<int64_t> commonest(labels);
  for (const auto& [cell, count] : confusion.counts) {
    if (cell.first == cell.second) right += count;
    if (cell.first >= labels) unknown += count;
    commonest[cell.second] = std::max(commonest[cell.second], count);
  }
  if (unknown > 0) {
    files.warn("truth", text("the model lacks the label of ", unknown, unknown == 1 ? " row, " : " rows, such as ",
                             io::quote(texts[labels]), ", which counts as wrong"));
  }

  const auto report_share = [&](const std::string& name, int64_t count) {
    const double share = static_cast<double>(count) / static_cast<double>(predicted.size());
    report.fields.emplace_back(name, share);
    report.say(name, decimals(100 * share, 2), "% (", count, " of ", predicted.size(), ")");
  };
  report_share("accuracy", right);
  if (!is_classifier) return report_share("purity", std::accumulate(commonest.begin(), commonest.end(), int64_t{0}));

  const bool numbers = known.names.empty() && truth.texts.empty();
  const auto label = [&](size_t at) { return numbers ? Value(int64_t{std::stoll(texts[at])}) : Value(texts[at]); };
  for (const auto& [cell, count] : confusion.counts) {
    report.list("confusion")
        .push_back({{"truth", label(cell.first)}, {"predicted", label(cell.second)}, {"count", count}});
  }
  report.summary += texts.size() <= most_tabled_labels ? as_table(confusion, labels) : as_list(confusion);
}

}  // namespace nearkit::cli

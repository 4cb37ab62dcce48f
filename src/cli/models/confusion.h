// Predictions beside the true labels.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/files/files.h"

namespace nearkit::cli {

using io::printable;

/// The labels that a model can predict.
struct LabelSet {
  std::vector<int64_t> values;  ///< Rising.
  io::Names names;              ///< One for each, or none.

  [[nodiscard]] size_t position(int64_t value) const;
  /// Its name, or else its number.
  [[nodiscard]] std::string text(size_t position) const;
};

/// Labels are compared as text, so the number 7 is the name "7". A true label that the model lacks is never right.
class Confusion {
 public:
  Confusion(const LabelSet& known, const std::vector<int64_t>& predicted, const io::Labels& truth);

  /// Adds the accuracy, and a warning about true labels that the model lacks.
  void report_accuracy(Report& report, Files& files) const;
  /// For clusters, whose numbers mean nothing: the accuracy if each took the commonest true label among its rows.
  void report_purity(Report& report) const;
  void report_matrix(Report& report) const;

 private:
  using Cell = std::pair<size_t, size_t>;  ///< The true label and the predicted one, as positions in `texts_`.

  void report_share(Report& report, const std::string& name, int64_t count) const;
  [[nodiscard]] std::string as_table() const;
  [[nodiscard]] std::string as_list() const;

  io::Names texts_;  ///< The model's labels, and then those that only the truth has.
  size_t known_;
  bool numbers_;
  int64_t rows_;
  std::map<Cell, int64_t> counts_;
};

}  // namespace nearkit::cli

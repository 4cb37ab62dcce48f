// Predictions beside the true labels.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "cli/files/files.h"

namespace nearkit::cli {

/// The labels that a model can predict.
struct LabelSet {
  std::vector<int64_t> values;  ///< Rising.
  io::Names names;              ///< One for each, or none.

  [[nodiscard]] size_t position(int64_t value) const {
    return std::ranges::lower_bound(values, value) - values.begin();
  }
  /// Its name, or else its number.
  [[nodiscard]] std::string text(size_t at) const { return names.empty() ? std::to_string(values[at]) : names[at]; }
  [[nodiscard]] Value json(size_t at) const { return names.empty() ? Value(values[at]) : Value(names[at]); }
};

/// Adds the accuracy, a warning about true labels that the model lacks, and a classifier's confusion matrix. Clusters,
/// whose numbers mean nothing, get their purity instead: the accuracy if each took the commonest true label among its
/// rows. Labels are compared as text, so the number 7 is the name "7".
void compare_with_truth(const LabelSet& known, const std::vector<int64_t>& predicted, const io::Labels& truth,
                        bool is_classifier, Files& files, Report& report);

}  // namespace nearkit::cli

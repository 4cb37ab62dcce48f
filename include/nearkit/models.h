// Models are plain data that a caller may build or change. Every call that takes one checks it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "nearkit/execution.h"
#include "nearkit/kmeans.h"
#include "nearkit/matrix.h"

namespace nearkit {

/// What is kept of a k-means fit. A row's label is the index of its nearest center.
struct KMeansModel {
  Matrix<double> centers{};
  Metric metric = Metric::l2;
  std::vector<int64_t> counts{};            ///< The rows that each center had in the fit, or none.
  std::optional<double> score{};            ///< The fit's final score: the weighted mean distance.
  std::vector<std::string> column_names{};  ///< A name in UTF-8 for each column, or none.
  /// For a fit of standardized columns, one of each for each column, and otherwise none. A value x then counts as
  /// (x - mean) / scale, and the centers and the score are in those units.
  std::vector<double> means{};
  std::vector<double> scales{};
};

/// A classifier that has a few centers for each label. A row's label is that of its nearest center, by `l2`.
struct PerLabelModel {
  std::vector<int64_t> labels{};  ///< Rising.
  /// The centers of labels[i] are the rows from offsets[i] up to, and without, offsets[i + 1]: at least one.
  std::vector<int64_t> offsets{};
  Matrix<double> centers{};
  std::vector<int64_t> counts{};            ///< For each center, its label's weighted rows that chose it; or none.
  std::vector<double> scores{};             ///< For each label, its rows' weighted mean distance; or none.
  std::vector<std::string> label_names{};   ///< A distinct name in UTF-8 for each label, or none.
  std::vector<std::string> column_names{};  ///< A name in UTF-8 for each column, or none.
};

/// All but `execution` go to each label's fit, and mean what they do in KMeansOptions.
struct TrainOptions {
  Init init = Init::kmeans_plusplus;
  int candidates = 0;
  int n_init = 1;
  int max_iter = 100;
  double min_improvement = 1e-4;
  double tol = 0;
  /// A weight of at least 0 for each row. None means 1 each. A label whose weights are all 0 is left out.
  VectorView weights{};
  uint64_t seed = 0;
  Execution execution{};
};

struct TrainResult {
  PerLabelModel model;
  std::vector<int> iterations;  ///< For each of the model's labels, the updates that its fit made.
  std::string target;           ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Fits `per_label` centers to the rows of each label, or fewer, with a warning, where it has fewer distinct rows.
/// Labels are whole numbers that int64 holds, in any order and element type.
TrainResult train(const MatrixView& data, const VectorView& labels, int64_t per_label,
                  const TrainOptions& options = {});

struct PredictOptions {
  /// Also compute the probabilities. A k-means model needs the `l2` metric for that.
  bool probabilities = false;
  Execution execution{};
};

template <class Label>
struct PredictResult {
  std::vector<Label> labels;  ///< The one that float64 arithmetic picks for each row, and the lowest on a tie.
  /// If asked for, a column for each of the model's L labels: (1 - m / S) / (L - 1), where m is the row's smallest
  /// squared distance to a center of that label, and S is the sum of all L. It is 1 / L where L is 1 or S is 0.
  Matrix<double> probabilities;
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

PredictResult<int64_t> predict(const PerLabelModel& model, const MatrixView& data, const PredictOptions& options = {});
PredictResult<int32_t> predict(const KMeansModel& model, const MatrixView& data, const PredictOptions& options = {});

}  // namespace nearkit

#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "nearkit/assign.h"
#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

enum class Init {
  kmeans_plusplus,  ///< Greedy k-means++.
  random,           ///< Distinct rows, drawn in proportion to their weights.
  /// For thousands of centers: sqrt(k) coarse clusters, each of which is split in proportion to its rows. The rows have
  /// to be in memory, on one rank.
  hierarchical,
  /// For one column under l2: the means, in rising order, of the clusters with the least inertia. It takes
  /// O(k n log n) for n distinct values, on one thread and with no seed. The rows have to be in memory, on one rank.
  optimal
};

/// Lets a fit that was cut off go on, to the same bits. io::checkpoint_file makes one that keeps the state in a file.
struct Checkpoint {
  /// What `save` got last, or nothing to start afresh. A state from other data or options is InvalidInput.
  std::string saved{};
  /// Gets the whole state, on the calling thread: at intervals, and when the fit is complete.
  std::function<void(std::string_view state)> save{};
  /// The least time between two saves. They come between rounds of seeding and between iterations.
  double every_seconds = 60;
};

struct KMeansOptions {
  Init init = Init::kmeans_plusplus;
  /// k rows to start from, in place of `init`.
  MatrixView initial_centers{};
  /// The candidates in each round of k-means++, at most 32. 0 means 2 + floor(ln k); 1 is the classic method.
  int candidates = 0;
  /// The number of starts. The fit with the lowest inertia is kept, the earliest on a tie.
  int n_init = 1;
  /// The most updates of the centers. 0 only assigns the rows to the starting centers.
  int max_iter = 100;
  /// Stop when an update lowers the score by at most this share of it. 0 turns the test off.
  double min_improvement = 1e-4;
  /// Stop when the centers' squared movements add up to at most tol times the mean variance of the columns,
  /// as scikit-learn does. It is weighted only where rows of little weight would end the fit early.
  /// 0 turns the test off.
  double tol = 0;
  /// A weight of at least 0 for each row. None means 1 each.
  VectorView weights{};
  uint64_t seed = 0;
  /// Under cosine, rows count as unit vectors and the centers are unit vectors.
  Metric metric = Metric::l2;
  Execution execution{};
  Checkpoint checkpoint{};
};

struct KMeansResult {
  Matrix<double> centers;       ///< k rows.
  std::vector<int32_t> labels;  ///< Each row's nearest center.
  std::vector<int64_t> counts;  ///< The number of rows with each label.
  double inertia = 0;           ///< The weighted sum of the rows' distances to their centers.
  /// The weighted mean distance before each update, and last that of the returned centers: iterations + 1 values.
  std::vector<double> scores;
  int iterations = 0;      ///< The number of updates made.
  bool converged = false;  ///< False when only max_iter stopped the fit.
  std::string target;      ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Clusters the rows around k centers with Lloyd's algorithm.
/// The same data, options and seed give the same bits on every CPU target and for any number of threads.
KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options = {});

/// One fit of a batch. Where it has no weights or no initial centers of its own, it takes those of the options.
struct KMeansProblem {
  MatrixView data{};
  VectorView weights{};
  MatrixView initial_centers{};
};

/// The fields of KMeansResult, for one problem after another.
struct KMeansBatchResult {
  Matrix<double> centers;       ///< k rows for each problem.
  std::vector<int32_t> labels;  ///< One for each row of each problem, from 0 to k - 1.
  std::vector<int64_t> counts;  ///< k for each problem.
  std::vector<double> inertias;
  std::vector<int> iterations;
  std::vector<uint8_t> converged;
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Makes many separate fits, side by side. Each has the bits that kmeans() gives it with the same options and seed.
/// The problems have the same number of columns, and any numbers of rows. An error or a warning about one of them
/// begins with its number, as in "problem 3: ". A checkpoint is refused.
KMeansBatchResult kmeans_batch(std::span<const KMeansProblem> problems, int64_t k, const KMeansOptions& options = {});

}  // namespace nearkit

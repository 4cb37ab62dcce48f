// Exact nearest neighbours, and the full matrix of distances.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "nearkit/assign.h"
#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

struct NearestOptions {
  /// The neighbours of each query, from 1 to the number of rows in the base.
  int64_t k = 1;
  Metric metric = Metric::l2;
  Execution execution{};
};

/// A row for each query, with its nearest neighbour first. The lowest index comes first on a tie.
struct NearestResult {
  Matrix<int64_t> indices;   ///< Rows of the base.
  Matrix<double> distances;  ///< Under dot these are the products, and the largest is first.
  std::string target;        ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Finds the k rows of the base that float64 arithmetic puts nearest to each query. The result has the same bits on
/// every target, for any number of threads, and whichever other queries come with a query.
NearestResult nearest(const MatrixView& base, const MatrixView& queries, const NearestOptions& options = {});

struct SearchIndexOptions {
  Metric metric = Metric::l2;
  Execution execution{};
};

struct SearchOptions {
  int64_t k = 1;
  /// An empty target or profile is the one that the index was prepared with. Another may make each call pack the base.
  Execution execution{};
};

/// A base that is checked and packed once, and searched many times. It holds its own copy of the rows.
/// It never changes, so any number of threads may search it at once, and its copies share their memory.
class SearchIndex {
 public:
  explicit SearchIndex(const MatrixView& base, const SearchIndexOptions& options = {});
  SearchIndex(const SearchIndex&) = default;  // Declared so that a move is a copy, and leaves no empty index.
  SearchIndex& operator=(const SearchIndex&) = default;
  ~SearchIndex() = default;

  /// Gives the bits that nearest() gives.
  [[nodiscard]] NearestResult search(const MatrixView& queries, const SearchOptions& options = {}) const;

  /// The index's copy of the rows, in uint8, float32 or float64. It is valid while the index lives.
  [[nodiscard]] MatrixView base() const;
  [[nodiscard]] Metric metric() const;

 private:
  friend class Searcher;
  struct State;
  std::shared_ptr<const State> state_;
};

struct PairwiseOptions {
  Metric metric = Metric::l2;
  Execution execution{};
};

struct PairwiseResult {
  Matrix<double> distances;  ///< (i, j) is between row i of `a` and row j of `b`.
  std::string target;        ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Every distance between a row of `a` and a row of `b`, with the bits that nearest() and assign() report.
/// Under l2 and cosine none is negative. With d columns and e = (d + 4) * 2^-53, the error is at most e times the
/// distance under l2, 2e under cosine, and e times the sum of the products' magnitudes under dot, underflow aside.
PairwiseResult pairwise_distances(const MatrixView& a, const MatrixView& b, const PairwiseOptions& options = {});

}  // namespace nearkit

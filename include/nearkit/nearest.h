// Exact nearest neighbours, the rows within a radius, and the full matrix of distances.
//
// In place of queries, std::nullopt searches the base for its own rows. Each leaves out itself, but not its copies.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "nearkit/assign.h"
#include "nearkit/execution.h"
#include "nearkit/matrix.h"

namespace nearkit {

struct NearestOptions {
  /// The neighbours of each query, from 1 to the number of rows that it can find.
  int64_t k = 1;
  Metric metric = Metric::l2;
  Execution execution{};
  /// For each row of the base, 1 if it may be found and 0 if not. None allows all. Given queries, a row that may not be
  /// found may hold anything.
  VectorView allowed{};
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
NearestResult nearest(const MatrixView& base, std::nullopt_t queries, const NearestOptions& options = {});

struct WithinOptions {
  Metric metric = Metric::l2;
  /// The pairs count towards `memory`, or without that limit towards what the system has available.
  Execution execution{};
  VectorView allowed{};  ///< As in NearestOptions.
};

/// The neighbours of query i are at offsets[i] up to offsets[i + 1], in the order of a NearestResult.
struct WithinResult {
  std::vector<int64_t> offsets;
  std::vector<int64_t> indices;
  std::vector<double> distances;
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Finds every row of the base whose distance to a query, with the bits of nearest(), is at most `radius`. So under l2
/// the radius is squared. Under dot it is the least product. Too many pairs are an error of the kind memory_limit.
WithinResult within(const MatrixView& base, const MatrixView& queries, double radius,
                    const WithinOptions& options = {});
WithinResult within(const MatrixView& base, std::nullopt_t queries, double radius, const WithinOptions& options = {});

struct DuplicateOptions {
  Metric metric = Metric::l2;  ///< l2 or cosine.
  Execution execution{};
  /// None, or an integer for each row, such as the labels of a fit. Only rows with the same one are compared or merged.
  VectorView partition{};
};

struct DuplicateResult {
  /// For each row, the lowest row of its group. Keeping the rows with groups[i] == i keeps one of each group.
  std::vector<int64_t> groups;
  std::string target;  ///< The target that ran.
  std::vector<std::string> warnings;
};

/// Groups the rows that a chain of pairs joins, where the pairs are those that within() finds in the data itself. So
/// two rows of a group may be further apart than the radius. No pair is kept, and equal rows are searched only once.
DuplicateResult duplicate_groups(const MatrixView& data, double radius, const DuplicateOptions& options = {});

struct SearchIndexOptions {
  Metric metric = Metric::l2;
  Execution execution{};
  /// None, or one for each column. They are saved with the index, and the tool and Python hold queries to them.
  std::vector<std::string> column_names{};
};

struct SearchOptions {
  int64_t k = 1;
  /// An empty target or profile is the one that the index was prepared with. Another may make each call pack the base.
  Execution execution{};
  VectorView allowed{};  ///< As in NearestOptions.
};

/// SearchOptions without k.
struct SearchWithinOptions {
  Execution execution{};
  VectorView allowed{};
};

namespace detail {
struct IndexState;
}

/// A base that is checked and packed once, and searched many times. It holds its own copy of the rows.
/// It never changes, so any number of threads may search it at once, and its copies share their memory.
class SearchIndex {
 public:
  explicit SearchIndex(const MatrixView& base, const SearchIndexOptions& options = {});
  SearchIndex(const SearchIndex&) = default;  // Declared so that a move is a copy, and leaves no empty index.
  SearchIndex& operator=(const SearchIndex&) = default;
  ~SearchIndex() = default;

  /// These give the bits that nearest() and within() give.
  [[nodiscard]] NearestResult search(const MatrixView& queries, const SearchOptions& options = {}) const;
  [[nodiscard]] NearestResult search(std::nullopt_t queries, const SearchOptions& options = {}) const;
  [[nodiscard]] WithinResult within(const MatrixView& queries, double radius,
                                    const SearchWithinOptions& options = {}) const;
  [[nodiscard]] WithinResult within(std::nullopt_t queries, double radius,
                                    const SearchWithinOptions& options = {}) const;

  /// As search(), but each query can find only the rows that its own row of `candidates` lists. These are integers, and
  /// -1 is no candidate. A repeated one counts once. Where fewer than k are left, the rest of a query's indices are -1,
  /// at a distance of infinity, or under dot of minus infinity. It runs on the CPU.
  [[nodiscard]] NearestResult rerank(const MatrixView& queries, const MatrixView& candidates,
                                     const SearchOptions& options = {}) const;

  /// Replaces the file whole or not at all. Meanwhile, a signal that would end the process waits.
  void save(const std::string& path) const;

  /// Reads a saved index, for any target. A file of over half the memory limit, or the available memory, is mapped
  /// instead. It may then be replaced or deleted, but once it has been written to, using the index is an error.
  /// Throws InvalidInput for a file that is damaged, is not an index or has a newer version, and says which.
  [[nodiscard]] static SearchIndex load(const std::string& path, const Execution& execution = {});

  /// The index's copy of the rows, in uint8, float32 or float64. It is valid while the index lives. An index keeps
  /// a narrower input as it is, so the first call then converts the rows, and that further copy stays.
  [[nodiscard]] MatrixView base() const;
  [[nodiscard]] Metric metric() const;
  [[nodiscard]] const std::vector<std::string>& column_names() const;

 private:
  friend struct detail::IndexState;
  explicit SearchIndex(std::shared_ptr<const detail::IndexState> state) : state_(std::move(state)) {}

  std::shared_ptr<const detail::IndexState> state_;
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

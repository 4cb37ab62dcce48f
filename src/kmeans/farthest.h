// The rows that empty clusters move to.
#pragma once

#include <map>

#include "data/dataset.h"

namespace nearkit::detail {

/// Distinct points and their distances: the farthest first, and the earlier row on a tie.
struct FarRows {
  std::vector<double> distances;
  Matrix<double> points;

  /// Keeps the first `count` of these and of some whose rows all come later.
  void merge(const FarRows& later, int64_t count);
};

/// The farthest distinct rows with weight that lie off their centers, among those offered.
class Shortlist {
 public:
  Shortlist(const Dataset& dataset, int64_t capacity) : dataset_(&dataset), capacity_(capacity) {}

  /// Offers the rows begin + picks[i], at most kMaxBlockRows, with their exact distances.
  void offer(int64_t begin, Picks picks, const double* distances);
  void merge(const Shortlist& other);

  /// A nearer row has no chance. 0 while there is room.
  [[nodiscard]] double cutoff() const { return std::ssize(hashes_) < capacity_ ? 0 : -hashes_.rbegin()->first.first; }

  [[nodiscard]] FarRows rows() const;

 private:
  using Rank = std::pair<double, int64_t>;  // Minus the distance, and the row.

  void offer(const Rank& rank);

  const Dataset* dataset_;
  int64_t capacity_;
  std::map<Rank, uint64_t> hashes_;
  std::vector<double> row_, other_;
  Storage<double> weights_;
  RowScratch scratch_;
};

/// As Partition::farthest, for rows in host memory.
FarRows farthest_rows(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                      int64_t count);

}  // namespace nearkit::detail

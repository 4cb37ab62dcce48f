// The rows that empty clusters move to.
#pragma once

#include <unordered_map>

#include "data/dataset.h"
#include "data/top_k.h"

namespace nearkit::detail {

/// A row counts as lying off its center beyond this. The cosine formula can put a row so far from a center in its very
/// direction.
inline double on_center_distance(const Dataset& dataset) {
  return dataset.metric == Metric::cosine ? static_cast<double>(dataset.cols() + 8) * 0x1p-52 : 0;
}

/// Distinct points and their distances: the farthest first, and the earlier row on a tie.
struct FarRows {
  std::vector<double> distances;
  Matrix<double> points;

  /// Keeps the first `count` of these and of some whose rows all come later.
  void merge(const FarRows& later, int64_t count);
};

/// The farthest distinct points among those offered.
class FarthestPoints {
 public:
  FarthestPoints(const Rows& points, int64_t count);

  /// Of equal points, the earliest has to come first.
  void offer(int64_t row, double distance);

  /// Offers those of the rows begin + picks[i], at most kMaxBlockRows, that have weight and lie off their centers.
  void offer(const Dataset& dataset, int64_t begin, Indices picks, const double* distances);

  void merge(FarthestPoints& other);

  /// A nearer row has no chance. 0 while there is room.
  double cutoff();
  FarRows rows();

 private:
  using Rank = std::pair<double, int64_t>;  // Minus the distance, and the row.

  const Rows* points_;
  int64_t count_;
  TopK<Rank> farthest_;
  std::unordered_multimap<uint64_t, Rank> by_hash_;  // Also holds some that have dropped out.
  std::vector<double> row_, other_;
  Storage<double> weights_;
  RowScratch scratch_;
};

/// As Partition::farthest, for rows in host memory.
FarRows farthest_rows(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                      int64_t count);

}  // namespace nearkit::detail

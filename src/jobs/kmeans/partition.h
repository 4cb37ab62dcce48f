// The rows and their labels, wherever they are kept. This is all that iterations on the host know of them.
#pragma once

#include <span>
#include <vector>

#include "jobs/kmeans/farthest.h"
#include "sums/cluster_sums.h"
#include "sums/score.h"

namespace nearkit::detail {

class Partition {
 public:
  virtual ~Partition() = default;

  /// Gives each row its nearest center and updates the sums. Takes the centers' squared movements since the last
  /// call, and nothing on the first.
  virtual void relabel(const Matrix<double>& centers, std::span<const double> squared_shifts) = 0;

  [[nodiscard]] const ClusterSums& sums() const { return sums_; }

  /// The sum of scaled weight * distance, by a pass over the rows.
  virtual ExactSum inertia(const Matrix<double>& centers) = 0;

  /// Up to `count` distinct points with weight that lie off their centers: the farthest first, and the earlier row
  /// on a tie.
  virtual FarRows farthest(const Matrix<double>& centers, int64_t count) = 0;

  /// A label for each of the caller's rows. The partition is spent afterwards.
  virtual std::vector<int32_t> take_labels() = 0;

 protected:
  Partition(Context& context, const Dataset& dataset, int64_t k)
      : context_(context), dataset_(dataset), sums_(context, summands_of(dataset_), k) {}

  Context& context_;
  Dataset dataset_;  // The sums read their rows through it.
  ClusterSums sums_;
};

}  // namespace nearkit::detail

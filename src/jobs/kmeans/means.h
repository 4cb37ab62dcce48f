// The centers that the current sums call for, and how far they lie from the present ones.
#pragma once

#include <vector>

#include "data/dataset.h"
#include "sums/cluster_sums.h"

namespace nearkit::detail {

class Means {
 public:
  Means(Context& context, Metric metric, const Matrix<double>& centers);

  /// Recomputes the clusters that the last relabelling touched. The others keep their centers.
  void update(const ClusterSums& sums, const Matrix<double>& centers);

  /// After an update from fresh sums, makes it as if only these clusters had been touched.
  void narrow_to(std::span<const int64_t> touched);

  /// Puts the centers of the first empty clusters on these points.
  void move_empty(const Matrix<double>& points, const Matrix<double>& centers);

  /// Moves the centers to where next() has them.
  void apply(Matrix<double>& centers) const;

  [[nodiscard]] const Matrix<double>& next() const { return next_; }
  [[nodiscard]] Indices touched() const { return touched_; }

  /// The clusters without weight, and under cosine those whose mean is zero.
  [[nodiscard]] Indices empty() const { return empty_; }

  /// The scaled weight of each cluster. Under cosine, times the length of its mean.
  [[nodiscard]] std::span<const double> masses() const { return masses_; }

  /// From each center to the next. Above 0 for every center that was recomputed.
  [[nodiscard]] std::span<const double> squared_shifts() const { return squared_shifts_; }

 private:
  struct Worker {
    Storage<double> values, unit, numbers, scratch;
    RowScratch rows;
  };

  void update_part(const ClusterSums& sums, Indices labels, Worker& worker);
  void measure_shifts(Indices labels, const Matrix<double>& centers, Worker& worker);

  Context& context_;
  Metric metric_;
  Matrix<double> next_;
  std::vector<int32_t> touched_, empty_;
  std::vector<double> masses_, squared_shifts_;
  PerWorker<Worker> workers_;
};

}  // namespace nearkit::detail

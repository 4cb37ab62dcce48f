// The steps of a Lloyd iteration, wherever the rows and the centers are. This is all that the loop knows about them.
#pragma once

#include "jobs/kmeans/farthest.h"
#include "jobs/kmeans/score_tracker.h"
#include "nearkit/kmeans.h"
#include "sums/score.h"

namespace nearkit::detail {

/// Where a fit stands once an iteration has labelled the rows. The labels and the sums follow from the centers.
struct LloydState {
  Matrix<double> centers{};
  std::vector<double> scores{};    // Of the iterations before. A fresh fit has none, and needs only the centers.
  std::vector<int64_t> touched{};  // The clusters that rows joined or left.
  double movement = 0;             // Of the update that gave the centers.
  ScoreTracker tracker{};
};

/// It works on a LloydState that outlives it, and may leave that state's arrays out of date.
class Iterations {
 public:
  /// Numbers of clusters, as in Means.
  struct Changes {
    int64_t touched, empty;
  };

  virtual ~Iterations() = default;

  /// Gives each row its nearest center, and finds the next centers. In a state that has scores, the first call takes
  /// the state's word for which clusters were touched.
  virtual Changes relabel() = 0;

  /// Directly after that, brings the whole state up to date.
  virtual void complete_state() = 0;

  /// As in ScoreTracker and Partition, for the present centers.
  virtual std::optional<double> estimate() = 0;
  virtual void anchor(double inertia) = 0;
  virtual ExactSum inertia() = 0;
  virtual FarRows farthest(int64_t count) = 0;

  /// Goes on to the next centers, with the first empty clusters on these points. Returns their squared movement.
  virtual double advance(const Matrix<double>& points) = 0;

  /// Fills in the centers, the labels and the counts. It is spent afterwards.
  virtual void finish(KMeansResult& result) = 0;
};

}  // namespace nearkit::detail

#pragma once

#include "data/memory.h"
#include "data/parts/shard.h"
#include "jobs/kmeans/lloyd.h"
#include "nearkit/kmeans.h"
#include "search/methods.h"

namespace nearkit::detail {

/// nearkit::kmeans, by chosen methods.
KMeansResult kmeans(const MatrixView& data, int64_t k, const KMeansOptions& options, const Methods& methods);

/// The same on one of several ranks, within Ranks::together, or on streamed rows.
KMeansResult kmeans(Ranks& ranks, FitInput input, int64_t k, const KMeansOptions& options,
                    const Methods& methods = Methods::from_environment());

/// For another job. The context and the dataset stand for the options' execution, weights and metric. The fit's
/// warnings are left in its result. Where weights of 0 stand for rows that are no part of the fit, `variance_share` is
/// the variance of the others over that of all.
KMeansResult kmeans(Context& context, const Dataset& dataset, int64_t k, const KMeansOptions& options,
                    double variance_share = 1);

/// What the iterations of one of that fit's starts begin with.
struct FitStart {
  Dataset dataset;  // It has admitted the centers.
  double weight;
  StoppingRule rule;
  Matrix<double> centers;
};
FitStart begin_fit(Context& context, const Dataset& dataset, int64_t k, const KMeansOptions& options, int64_t start);

}  // namespace nearkit::detail

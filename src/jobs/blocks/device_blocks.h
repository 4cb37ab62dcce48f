// The passes of assign and aggregate on the context's GPU target. Each reads the rows once.
#pragma once

#include "data/dataset.h"
#include "search/methods.h"
#include "sums/cluster_sums.h"

namespace nearkit::detail {

std::vector<int32_t> label_on_device(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                                     const Methods& methods);

/// As sums.update(labels, nullptr), for sums of these summands.
void add_on_device(Context& context, const Summands& summands, const int32_t* labels, ClusterSums& sums);

}  // namespace nearkit::detail

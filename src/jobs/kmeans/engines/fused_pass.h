// The first labelling and its sums in one pipeline. Later passes sum only the rows that move, and gain nothing.
#pragma once

#include "search/frame.h"
#include "search/methods.h"
#include "sums/cluster_sums.h"

namespace nearkit::detail {

/// Whether the kernel takes these rows and is the faster way, which it is for very few centers and columns.
bool fused_pass_suits(Target target, const Dataset& dataset, const Methods& methods, const ClusterSums& sums);

/// Writes every row's label, and adds the rows to the sums, which are empty.
void fused_pass(Context& context, const Dataset& dataset, const Frame& frame, const Matrix<double>& centers,
                int32_t* labels, ClusterSums& sums);

}  // namespace nearkit::detail

#pragma once

#include "nearkit/aggregate.h"
#include "sums/cluster_sums.h"

namespace nearkit::detail {

/// The labels as int32, in place or else in `copy`. Throws for one that is out of range.
const int32_t* checked_labels(Context& context, const MatrixView& view, int64_t k, Storage<int32_t>& copy);

/// nearkit::aggregate, for checked rows and labels.
AggregateResult aggregate(Context& context, const Summands& summands, const int32_t* labels, int64_t k);

}  // namespace nearkit::detail

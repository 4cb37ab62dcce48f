#pragma once

#include "data/dataset.h"
#include "nearkit/assign.h"
#include "search/methods.h"

namespace nearkit::detail {

/// Each row's nearest center, found on the context's target.
std::vector<int32_t> nearest_centers(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                                     const Methods& methods = Methods::from_environment());

/// nearkit::assign, by chosen methods.
AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options,
                    const Methods& methods);

}  // namespace nearkit::detail

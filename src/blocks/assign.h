#pragma once

#include "nearkit/assign.h"
#include "search/methods.h"

namespace nearkit::detail {

/// nearkit::assign, by chosen methods.
AssignResult assign(const MatrixView& data, const MatrixView& centers, const AssignOptions& options,
                    const Methods& methods);

}  // namespace nearkit::detail

#pragma once

#include "nearkit/nearest.h"
#include "search/methods.h"

namespace nearkit::detail {

/// Of the methods, `screen` forces bytes or floats, and differences stands for no screen at all.
NearestResult nearest(const MatrixView& base, const MatrixView& queries, const NearestOptions& options,
                      const Methods& methods);

}  // namespace nearkit::detail

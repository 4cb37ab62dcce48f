// Interpolation in more dimensions than the tree takes, where the neighbours come from the brute-force search.
#pragma once

#include "interpolate/known_points.h"

namespace nearkit::detail {

void interpolate_wide(Context& context, const KnownPoints& known, const MatrixView& queries, InterpolateResult& result);

}  // namespace nearkit::detail

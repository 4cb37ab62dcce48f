#pragma once

#include "data/dataset.h"

namespace nearkit::detail {

/// Writes every distance to `out`, which is the host's memory or the device's. Each operand goes up once, unless `b`
/// has to be cut.
void pairwise_on_device(Context& context, const Dataset& a, const Dataset& b, double* out);

}  // namespace nearkit::detail

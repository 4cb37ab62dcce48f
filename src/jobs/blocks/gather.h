// The grouping and gathering behind include/nearkit/gather.h, within a job's own context.
#pragma once

#include <span>

#include "nearkit/gather.h"
#include "runtime/context.h"

namespace nearkit::detail {

GroupResult group_rows(Context& context, const VectorView& labels);

/// Copies these rows, which are in range, one after another to `out`.
void copy_rows(Context& context, const MatrixView& data, std::span<const int64_t> rows, void* out);

}  // namespace nearkit::detail

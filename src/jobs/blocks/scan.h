#pragma once

#include "nearkit/scan.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// nearkit::inclusive_scan, with its checks. T is int64_t or double.
template <class T>
void scan(Context& context, const VectorView& values, std::span<T> sums);

}  // namespace nearkit::detail

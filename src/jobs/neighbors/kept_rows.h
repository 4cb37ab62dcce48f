// For the bindings, which do not see what an index holds.
#pragma once

#include "nearkit/nearest.h"

namespace nearkit::detail {

/// The index's rows in the type that it keeps them in. Unlike SearchIndex::base(), this never makes a copy.
MatrixView kept_rows(const SearchIndex& index);

}  // namespace nearkit::detail

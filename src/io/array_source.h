#pragma once

#include <memory>

#include "io/source.h"

namespace nearkit::io {

/// Evenly spaced columns are given in place, and others as a copy. `names` has one for each column, or none.
std::unique_ptr<Source> array_source(Array array, Names names = {});

}  // namespace nearkit::io

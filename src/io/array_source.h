#pragma once

#include <memory>

#include "io/source.h"

namespace nearkit::io {

/// Evenly spaced columns are given in place, and others as a copy. `names` has one for each column, or none.
std::unique_ptr<Source> array_source(Array array, Names names = {});

/// One column that serves only as labels.
std::unique_ptr<Source> texts_source(Names texts);

}  // namespace nearkit::io

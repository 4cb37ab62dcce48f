// Loading Pango or libgeotiff, with all that they need, takes longer than many a whole job. So they are not linked.
#pragma once

#include "runtime/host/driver_library.h"

/// A function of the library, or of one that it needs. Its first use loads them.
#define NEARKIT_ON_DEMAND(library, function)                                                              \
  [] {                                                                                                    \
    static auto* const loaded =                                                                           \
        detail::DriverLibrary(library, "library for this output").require<decltype(function)>(#function); \
    return loaded;                                                                                        \
  }()

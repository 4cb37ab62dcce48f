// Centers in the frame as a float32 screen's kernel reads them, all in one group and filled up to whole panels.
#pragma once

#include "search/screen.h"

namespace nearkit::detail {

struct PackedCenters {
  std::vector<float> values, norms;
};

/// `kind` is any but bytes.
PackedCenters pack_centers(Target host, const Frame& frame, const Array& centers, ScreenKind kind, int64_t panel);

}  // namespace nearkit::detail

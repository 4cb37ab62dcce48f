// Writes an interpolation's results a strip at a time.
#pragma once

#include "cli/interpolate/strips.h"
#include "io/image/geotiff.h"

namespace nearkit::cli {

/// From `asc` on, they hold only grids.
enum class ResultFormat { npy, csv, asc, tif, png };

struct OutputSettings {
  std::string title;  ///< Names the values.
  std::optional<io::Crs> crs;
  bool verbatim = false;
};

void write_results(io::Sink& sink, ResultFormat format, const InterpolationJob& job, Strips& strips,
                   const OutputSettings& settings, std::vector<std::string>& warnings);

}  // namespace nearkit::cli

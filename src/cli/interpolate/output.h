// Writes an interpolation's results a strip at a time.
#pragma once

#include "cli/interpolate/job.h"
#include "cli/interpolate/map_picture.h"
#include "io/image/geotiff.h"

namespace nearkit::cli {

/// From `asc` on, they hold only grids.
enum class ResultFormat { npy, csv, asc, tif, png };

struct OutputSettings {
  std::string title;           ///< Names the values.
  int64_t picture_memory = 0;  ///< 0 stands for no limit.
  std::optional<io::Crs> crs;
  bool verbatim = false;
};

class ResultWriter {
 public:
  /// `first` is the first strip.
  ResultWriter(io::Sink& sink, ResultFormat format, const InterpolationJob& job, const InterpolateResult& first,
               OutputSettings settings);

  /// Takes every strip in turn, the first too.
  void add(const InterpolateResult& strip);
  void finish();

  std::vector<std::string> warnings;

 private:
  void start_npy();
  void start_asc(const InterpolateResult& first);
  void start_tif(const InterpolateResult& first);
  void start_png();
  void add_text(const InterpolateResult& strip);
  void add_tif(const InterpolateResult& strip);
  void add_png(const InterpolateResult& strip);
  void paint_classes();

  io::Sink& sink_;
  ResultFormat format_;
  const InterpolationJob& job_;
  OutputSettings settings_;
  Bounds bounds_;
  int64_t width_;  // The queries in a row.
  int64_t rows_done_ = 0;
  double no_value_ = -9999;  // In an .asc of means.
  std::optional<io::GeoTiffWriter> tiff_;
  bool narrow_classes_ = false;  // In a .tif they have 32 bits.
  std::optional<MapPicture> picture_;
  int64_t step_ = 1;
  io::Interval range_;
  std::vector<int64_t> classes_;
  /// For the cells that a picture shows, positions in `classes_`, or -1. The legend can be made only once all are
  /// known.
  std::vector<int32_t> shown_classes_;
};

}  // namespace nearkit::cli

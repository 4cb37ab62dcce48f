// Writes an interpolation's results a strip at a time.
#pragma once

#include "cli/interpolation_job.h"
#include "cli/map_picture.h"

namespace nearkit::cli {

enum class ResultFormat { npy, csv, asc, png };

/// By the extension. An unknown one is a UsageError.
ResultFormat result_format(const std::string& path);

class ResultWriter {
 public:
  /// `first` is the first strip, `title` names the values, and `memory` is what a picture may take, or 0.
  ResultWriter(io::Sink& sink, ResultFormat format, const InterpolationJob& job, const InterpolateResult& first,
               const std::string& title, int64_t memory);

  /// Takes every strip in turn, the first too.
  void add(const InterpolateResult& strip);
  void finish();

  std::vector<std::string> warnings;

 private:
  void start_npy();
  void start_asc(const InterpolateResult& first);
  void start_png(const Bounds& bounds, const std::string& title, int64_t memory);
  void add_csv(const InterpolateResult& strip);
  void add_asc(const InterpolateResult& strip);
  void add_png(const InterpolateResult& strip);

  io::Sink& sink_;
  ResultFormat format_;
  const InterpolationJob& job_;
  int64_t width_;  // The queries in a row.
  int64_t rows_done_ = 0;
  double no_value_ = -9999;  // In an .asc of means.
  std::optional<MapPicture> picture_;
  io::Interval range_;
  std::vector<int64_t> classes_;
};

}  // namespace nearkit::cli

// Computes an interpolation's results a strip at a time, and counts the time that takes.
#pragma once

#include "cli/interpolation_job.h"

namespace nearkit::cli {

class Strips {
 public:
  /// Builds the index and the first strip, so that whatever is wrong with the input shows before anything is written.
  /// For a picture, half of the memory that the index leaves is set aside.
  Strips(const InterpolationJob& job, const Execution& execution, bool picture);
  Strips(const Strips&) = delete;
  Strips& operator=(const Strips&) = delete;

  /// Returns false after the last.
  bool advance();

  [[nodiscard]] int64_t points() const { return index_.size(); }

  InterpolateResult strip;
  double seconds = 0;
  int64_t without_data = 0;
  int64_t picture_memory = 0;  ///< 0 stands for no limit.

 private:
  const InterpolationJob& job_;
  Interpolator index_;
  QueryOptions options_;
  int64_t rows_;  // Of the grid, or of the list.
  int64_t strip_rows_ = 0, next_row_ = 0;
};

}  // namespace nearkit::cli

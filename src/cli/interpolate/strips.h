#pragma once

#include <algorithm>
#include <cmath>

#include "cli/interpolate/job.h"
#include "data/rows.h"
#include "jobs/interpolate/known_points.h"

namespace nearkit::cli {

/// A strip of a grid holds at most this many values, so that each reuses the pages of the one before.
inline constexpr int64_t kStripValues = 1 << 20;

/// Computes the results a strip at a time, and counts the time that takes.
class Strips {
 public:
  /// Builds the index and the first strip, so that whatever is wrong with the input shows before anything is written.
  /// For a picture, half of the memory that the index leaves is set aside.
  Strips(const InterpolationJob& job, const Execution& execution, bool picture)
      : job_(job),
        index_(build_index(execution)),
        options_{execution},
        rows_(job.grid ? job.grid->height : job.queries.rows()) {
    // A list is sorted by place, which works the better the more of it there is.
    int64_t values = job.grid ? kStripValues : INT64_MAX;
    if (int64_t& memory = options_.execution.memory; memory > 0) {
      memory = std::max<int64_t>(memory - index_.bytes(), 2);
      picture_memory = picture ? memory / 2 : 0;
      memory -= picture_memory;
      values = std::min(values, memory / 4 / 8);
    }
    const int64_t width = job.grid ? job.grid->width : 1;
    strip_rows_ = std::max<int64_t>(values / (width * job.values.cols()), 1);
    if (strip_rows_ > 64) strip_rows_ -= strip_rows_ % 64;
    if (!job.grid && strip_rows_ < rows_) {
      detail::Context context(execution, "interpolate");
      detail::check_coordinates(context, "queries", job.queries, job.options.lonlat);
    }
    // The strips are computed while the output is written, when a signal waits for its turn.
    options_.execution.progress = [this, width, shown = execution.progress](const Progress& progress) {
      io::SignalDeferral::check();
      return !shown || shown({progress.stage, next_row_ * width + progress.done, width * rows_});
    };
    advance();
  }
  Strips(const Strips&) = delete;
  Strips& operator=(const Strips&) = delete;

  /// Calls visit(strip) for every strip in turn, the first too.
  void for_each(const auto& visit) {
    do {
      visit(strip);
    } while (advance());
  }

  [[nodiscard]] int64_t points() const { return index_.size(); }

  InterpolateResult strip;
  double seconds = 0;
  int64_t without_data = 0;
  int64_t picture_memory = 0;  ///< 0 stands for no limit.

 private:
  Interpolator build_index(const Execution& execution) {
    InterpolateOptions options = job_.options;
    options.execution = execution;
    const Stopwatch stopwatch;
    const Interpolator index(job_.points, job_.values, options);
    seconds += stopwatch.seconds();
    return index;
  }

  /// Returns false after the last.
  bool advance() {
    if (next_row_ == rows_) return false;
    strip = {};
    const Stopwatch stopwatch;
    const int64_t rows = std::min(strip_rows_, rows_ - next_row_);
    strip = job_.grid ? index_.interpolate(Grid{job_.grid->width, rows_, job_.grid->bounds, next_row_, rows}, options_)
                      : index_.interpolate(detail::row_range(job_.queries, next_row_, rows), options_);
    seconds += stopwatch.seconds();
    next_row_ += rows;
    const auto is_nan = [](double value) { return std::isnan(value); };
    without_data += std::ranges::count_if(strip.values.values, is_nan) / job_.values.cols() +
                    std::ranges::count(strip.classes, strip.no_class);
    return true;
  }

  const InterpolationJob& job_;
  Interpolator index_;
  QueryOptions options_;
  int64_t rows_;  // Of the grid, or of the list.
  int64_t strip_rows_ = 0, next_row_ = 0;
};

}  // namespace nearkit::cli

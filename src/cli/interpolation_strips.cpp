#include "cli/interpolation_strips.h"

#include <algorithm>
#include <cmath>

#include "cli/stopwatch.h"
#include "data/rows.h"
#include "interpolate/known_points.h"
#include "io/signal_deferral.h"

namespace nearkit::cli {
namespace {

/// A strip of a grid holds at most this many values, so that each reuses the pages of the one before.
constexpr int64_t kStripValues = 1 << 20;

Interpolator build_index(const InterpolationJob& job, const Execution& execution, double& seconds) {
  InterpolateOptions options = job.options;
  options.execution = execution;
  const Stopwatch stopwatch;
  const Interpolator index(job.points, job.values, options);
  seconds += stopwatch.seconds();
  return index;
}

}  // namespace

Strips::Strips(const InterpolationJob& job, const Execution& execution, bool picture)
    : job_(job),
      index_(build_index(job, execution, seconds)),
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

bool Strips::advance() {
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

}  // namespace nearkit::cli

#pragma once

#include <string>

#include "cli/stopwatch.h"
#include "nearkit/execution.h"

namespace nearkit::cli {

/// Shows a call's progress on one line of standard error, and clears that line when destroyed.
class ProgressBar {
 public:
  /// Becomes the callback of `execution`, unless `quiet` is set or standard error is no terminal.
  ProgressBar(Execution& execution, bool quiet);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

 private:
  void draw(const Progress& progress);

  std::string stage_;
  Stopwatch since_drawn_;
  int drawn_width_ = 0;
};

}  // namespace nearkit::cli

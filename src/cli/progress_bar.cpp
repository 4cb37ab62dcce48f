#include "cli/progress_bar.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace nearkit::cli {

ProgressBar::ProgressBar(Execution& execution, bool quiet) {
  if (quiet || ::isatty(STDERR_FILENO) == 0) return;
  execution.progress = [this](const Progress& progress) {
    draw(progress);
    return true;
  };
}

// Spaces, and no escape codes, so that any terminal will do.
ProgressBar::~ProgressBar() {
  if (drawn_width_ > 0) std::fprintf(stderr, "\r%*s\r", drawn_width_, "");
}

void ProgressBar::draw(const Progress& progress) {
  constexpr double redraw_seconds = 0.1;
  if (progress.stage == stage_ && since_drawn_.seconds() < redraw_seconds) return;
  stage_ = progress.stage;
  since_drawn_ = {};

  constexpr int64_t width = 30;
  const int64_t filled = std::clamp<int64_t>(width * progress.done / std::max<int64_t>(progress.total, 1), 0, width);
  std::string bar(width, '.');
  std::fill_n(bar.begin(), filled, '#');
  const std::string line =
      stage_ + " [" + bar + "] " + std::to_string(progress.done) + "/" + std::to_string(progress.total);
  drawn_width_ = std::max(drawn_width_, static_cast<int>(line.size()));
  std::fprintf(stderr, "\r%-*s", drawn_width_, line.c_str());
}

}  // namespace nearkit::cli

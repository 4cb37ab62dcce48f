#include "cli/interpolate/map_picture.h"

#include <algorithm>

#include "io/table/text.h"
#include "runtime/storage.h"

namespace nearkit::cli {
namespace {

using detail::ceil_div;

constexpr int64_t kLine = io::Canvas::text_height, kGap = 40, kSwatch = 16, kBarHeight = 10 * kLine;
constexpr int64_t kLeastSide = 480, kMostSide = 28'000;
/// A legend has up to four columns of entries.
constexpr int64_t kColumnEntries = 24, kMostEntries = 4 * kColumnEntries - 1;
constexpr int kTicks = 6;

io::Axes axes_for(int64_t width, int64_t height, const Bounds& bounds) {
  io::Axes axes{{0, 2 * kLine, width, height}, {{bounds.xmin, bounds.xmax}}, {{bounds.ymin, bounds.ymax}}};
  axes.box.left = axes.left_margin();
  return axes;
}

std::vector<std::string> labels_of(const Legend& legend) {
  std::vector<std::string> labels;
  for (const auto& entry : legend.entries) {
    if (std::ssize(labels) == kMostEntries) {
      labels.push_back("and " + std::to_string(legend.entries.size() - kMostEntries) + " more");
      break;
    }
    labels.push_back(io::printable(entry.second));
  }
  if (!legend.entries.empty()) return labels;
  for (const io::Tick& tick : io::round_ticks(legend.range, kTicks)) labels.push_back(tick.label);
  return labels;
}

/// Of a column of the legend, with the space after it.
int64_t column_width(const std::vector<std::string>& labels) {
  int64_t width = 0;
  for (const std::string& label : labels) width = std::max(width, io::Canvas::text_width(label));
  return width + 3 * kSwatch;
}

io::Canvas canvas_for(const io::Box& map, const Legend& legend) {
  const std::vector<std::string> labels = labels_of(legend);
  const int64_t width = std::max(io::Canvas::text_width(io::printable(legend.title)) + kSwatch,
                                 ceil_div(std::ssize(labels), kColumnEntries) * column_width(labels));
  const int64_t height = legend.entries.empty() ? kBarHeight : std::min(std::ssize(labels), kColumnEntries) * kLine;
  return {map.right() + kGap + width, map.top + std::max(map.height, height) + 2 * kLine};
}

}  // namespace

int64_t MapPicture::step_for(int64_t width, int64_t height, int64_t most_cells) {
  // The margins count too, as they are most of a long and thin picture.
  const auto cells = [&](int64_t step) {
    const int64_t across = ceil_div(width, step), down = ceil_div(height, step);
    return across * down + 320 * std::max<int64_t>(std::max(across, down) - 2 * kLeastSide, 0);
  };
  int64_t step = ceil_div(std::max(width, height), kMostSide);
  while (cells(step) > std::max(most_cells, kLeastSide * kLeastSide)) step += 1 + step / 16;
  return step;
}

MapPicture::MapPicture(int64_t width, int64_t height, const Bounds& bounds, const Legend& legend, int64_t step)
    : step_(step),
      zoom_(step_ > 1 ? 1 : std::max<int64_t>(kLeastSide / std::max(width, height), 1)),
      axes_(axes_for(ceil_div(width, step_) * zoom_, ceil_div(height, step_) * zoom_, bounds)),
      canvas_(canvas_for(axes_.box, legend)) {
  axes_.draw(canvas_);
  draw(legend);
}

void MapPicture::draw(const Legend& legend) {
  const int64_t left = axes_.box.right() + kGap, top = axes_.box.top, text_left = left + kSwatch + kSwatch / 2;
  canvas_.text(left, top - kLine, io::printable(legend.title));
  if (!legend.entries.empty()) {
    const std::vector<std::string> labels = labels_of(legend);
    const int64_t pitch = column_width(labels);
    for (int64_t i = 0; i < std::ssize(labels); ++i) {
      const int64_t x = i / kColumnEntries * pitch, y = top + i % kColumnEntries * kLine;
      if (i < kMostEntries) canvas_.fill({left + x, y, kSwatch, kSwatch}, legend.entries[i].first);
      canvas_.text(text_left + x, y + kSwatch / 2, labels[i]);
    }
    return;
  }
  for (int64_t y = 0; y < kBarHeight; ++y) {
    canvas_.fill({left, top + y, kSwatch, 1}, io::sequential_color(1 - static_cast<double>(y) / (kBarHeight - 1)));
  }
  canvas_.frame({left, top, kSwatch, kBarHeight});
  for (const io::Tick& tick : io::round_ticks(legend.range, kTicks)) {
    const auto y = top + static_cast<int64_t>((1 - legend.range.share(tick.value)) * (kBarHeight - 1));
    canvas_.fill({left + kSwatch, y, 4, 1}, io::ink);
    canvas_.text(text_left, y, tick.label);
  }
}

}  // namespace nearkit::cli

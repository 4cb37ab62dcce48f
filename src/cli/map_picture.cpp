#include "cli/map_picture.h"

#include <algorithm>

#include "runtime/storage.h"

namespace nearkit::cli {
namespace {

using detail::ceil_div;

constexpr int64_t kLine = io::Canvas::text_height, kGap = 40, kSwatch = 16, kBarHeight = 10 * kLine;
constexpr int64_t kLeastSide = 480, kMostEntries = 32;
constexpr int kTicks = 6;

int64_t step_for(int64_t width, int64_t height, int64_t most_cells) {
  // The margins count too, as they are most of a long and thin picture.
  const auto cells = [&](int64_t step) {
    const int64_t across = ceil_div(width, step), down = ceil_div(height, step);
    return across * down + 320 * std::max<int64_t>(std::max(across, down) - 2 * kLeastSide, 0);
  };
  int64_t step = 1;
  while (cells(step) > std::max(most_cells, kLeastSide * kLeastSide)) step += 1 + step / 16;
  return step;
}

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
    labels.push_back(entry.second.size() > 40 ? entry.second.substr(0, 37) + "..." : entry.second);
  }
  if (!legend.entries.empty()) return labels;
  for (const io::Tick& tick : io::round_ticks(legend.range, kTicks)) labels.push_back(tick.label);
  return labels;
}

io::Canvas canvas_for(const io::Box& map, const Legend& legend) {
  const std::vector<std::string> labels = labels_of(legend);
  int64_t width = io::Canvas::text_width(legend.title);
  for (const std::string& label : labels) width = std::max(width, 2 * kSwatch + io::Canvas::text_width(label));
  const int64_t height = legend.entries.empty() ? kBarHeight : std::ssize(labels) * kLine;
  return {map.right() + kGap + width + kSwatch, map.top + std::max(map.height, height) + 2 * kLine};
}

}  // namespace

MapPicture::MapPicture(int64_t width, int64_t height, const Bounds& bounds, const Legend& legend, int64_t most_cells)
    : step_(step_for(width, height, most_cells)),
      zoom_(step_ > 1 ? 1 : std::max<int64_t>(kLeastSide / std::max(width, height), 1)),
      axes_(axes_for(ceil_div(width, step_) * zoom_, ceil_div(height, step_) * zoom_, bounds)),
      canvas_(canvas_for(axes_.box, legend)) {
  axes_.draw(canvas_);
  draw(legend);
}

void MapPicture::draw(const Legend& legend) {
  const int64_t left = axes_.box.right() + kGap, top = axes_.box.top, text_left = left + kSwatch + kSwatch / 2;
  canvas_.text(left, top - kLine, legend.title);
  if (!legend.entries.empty()) {
    const std::vector<std::string> labels = labels_of(legend);
    for (int64_t i = 0; i < std::ssize(labels); ++i) {
      if (i < kMostEntries) canvas_.fill({left, top + i * kLine, kSwatch, kSwatch}, legend.entries[i].first);
      canvas_.text(text_left, top + i * kLine + kSwatch / 2, labels[i]);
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

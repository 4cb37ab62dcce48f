#include "jobs/quantize/palette.h"

#include <tuple>

namespace nearkit::detail {
namespace {

/// Where entries fell empty or were rounded to one colour, the colours that cause the most error take their places.
void refill(const ColorData& data, const Palette& old, int64_t k, std::vector<Color>& entries) {
  const int64_t missing = k - std::ssize(entries);
  if (missing == 0) return;
  // One from each cluster, since its worst colours are often neighbours.
  std::vector<std::pair<double, Color>> worst(k);
  const Matrix<double> centers = data.space.centers(old.entries);
  for (int64_t i = 0; i < data.distinct.size(); ++i) {
    std::array<double, 4> point{};
    for (int64_t c = 0; c < centers.cols; ++c) point[c] = data.points(i, c);
    const double distance = squared_gap(point.data(), &centers(old.labels[i], 0), centers.cols);
    auto& slot = worst[old.labels[i]];
    slot = std::max(slot, {distance * data.distinct.weights[i], data.distinct.colors[i]});
  }
  std::sort(worst.begin(), worst.end(), std::greater{});
  for (int64_t i = 0; i < missing && worst[i].first > 0; ++i) entries.push_back(worst[i].second);
  sort_entries(entries);
}

std::vector<Color> updated_entries(QuantizeJob& job, const ColorData& data, const Palette& old, int64_t k) {
  const std::vector<Color>& entries = old.entries;
  auto [means, weights] = color_means(job, data, old.labels, std::ssize(entries));
  for (int64_t i = first_opaque(entries); means.cols == 4 && i < means.rows; ++i) means(i, 3) = 0;
  const std::vector<Color> rounded = data.space.round(means);
  std::vector<Color> next;
  for (size_t i = 0; i < entries.size(); ++i) {
    if (weights[i] > 0) next.push_back(entries[i] == kClear ? kClear : rounded[i]);
  }
  sort_entries(next);
  refill(data, old, k, next);
  return next;
}

}  // namespace

bool entry_precedes(Color a, Color b) {
  const auto rank = [](Color c) {
    return std::tuple(channel_of(c, 3), 299 * channel_of(c, 0) + 587 * channel_of(c, 1) + 114 * channel_of(c, 2), c);
  };
  return rank(a) < rank(b);
}

void sort_entries(std::vector<Color>& entries) {
  std::sort(entries.begin(), entries.end(), entry_precedes);
  entries.erase(std::unique(entries.begin(), entries.end()), entries.end());
}

int64_t first_opaque(const std::vector<Color>& entries) {
  return std::find_if(entries.begin(), entries.end(), is_opaque) - entries.begin();
}

Palette refine_palette(QuantizeJob& job, const ColorData& data, std::vector<Color> entries, int64_t k) {
  const ColorLabeler labeler(job, data);
  Palette palette{std::move(entries), std::vector<int32_t>(data.distinct.size()), {}};
  const auto label = [&](const std::vector<Color>& with) {
    return labeler.label(data.space.centers(with), first_opaque(with), palette.labels);
  };
  sort_entries(palette.entries);
  palette.errors.push_back(label(palette.entries));
  for (int update = 0; update < job.options().max_iter; ++update) {
    job.report({"refining", update, job.options().max_iter});
    std::vector<Color> next = updated_entries(job, data, palette, k);
    if (next == palette.entries) break;
    const double error = label(next), gain = palette.errors.back() - error;
    if (gain < 0) {
      // Rounding undid more than the update gained.
      label(palette.entries);
      break;
    }
    palette.entries = std::move(next);
    palette.errors.push_back(error);
    if (gain <= kColorImprovement * error) break;
  }
  return palette;
}

}  // namespace nearkit::detail

#include "io/plot/kmeans_plot.h"

#include <algorithm>
#include <cmath>
#include <random>

#include "io/plot/axes.h"
#include "io/plot/projection.h"

namespace nearkit::io {
namespace {

constexpr int64_t most_drawn_rows = 50'000;
constexpr int64_t most_drawn_values = 50'000'000;
constexpr int64_t most_fitted_values = 2'000'000;
constexpr int64_t most_numbered_centers = 32;
constexpr int64_t panel_top = 90;
constexpr int64_t panel_height = 640;

/// A random row from each of `count` equal stretches, in random order so that no cluster is drawn over all others.
std::vector<int64_t> pick_rows(int64_t rows, int64_t count) {
  std::mt19937_64 random;
  std::vector<int64_t> picks;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t begin = i * rows / count;
    picks.push_back(begin + static_cast<int64_t>(random() % ((i + 1) * rows / count - begin)));
    std::swap(picks.back(), picks[random() % picks.size()]);
  }
  return picks;
}

struct Scatter {
  std::vector<Point> rows;
  std::vector<Point> centers;
  std::array<std::string, 2> titles;
};

Scatter flatten(const RowReader& read_row, const KMeansResult& fit, const std::vector<int64_t>& picks,
                const std::vector<std::string>& names) {
  const int64_t cols = fit.centers.cols;
  Scatter scatter;
  Projection plane;
  if (cols > 2) {
    Matrix<double> sample{std::min(std::ssize(picks), std::max<int64_t>(most_fitted_values / cols, 3)), cols};
    sample.values.resize(sample.rows * cols);
    for (int64_t i = 0; i < sample.rows; ++i) read_row(picks[i], {&sample(i, 0), static_cast<size_t>(cols)});
    plane = principal_plane(std::move(sample));
  }
  for (int64_t i = 0; i < 2; ++i) {
    if (cols > 2) {
      scatter.titles[i] = "component " + std::to_string(i + 1) + " (" +
                          std::to_string(std::lround(100 * plane.variance_shares[i])) + "% of the variance)";
    } else {
      const bool named = i < std::ssize(names) && !names[i].empty();
      scatter.titles[i] = i == cols ? "cluster" : named ? names[i] : "column " + std::to_string(i);
    }
  }
  const auto place = [&](std::span<const double> row, int64_t label) {
    return cols > 2 ? plane(row) : Point{row[0], cols == 2 ? row[1] : static_cast<double>(label)};
  };
  std::vector<double> row(cols);
  for (const int64_t pick : picks) {
    read_row(pick, row);
    scatter.rows.push_back(place(row, fit.labels[pick]));
  }
  for (int64_t label = 0; label < fit.centers.rows; ++label) {
    scatter.centers.push_back(place({&fit.centers(label, 0), row.size()}, label));
  }
  return scatter;
}

/// Axes that hold the points with some room to spare, between `left` and `right` with their labels.
Axes axes_around(const std::vector<Point>& points, int64_t left, int64_t right, Axis x, Axis y) {
  x.interval = {points[0].x, points[0].x};
  y.interval = {points[0].y, points[0].y};
  for (const Point& point : points) {
    x.interval = {std::min(x.interval.low, point.x), std::max(x.interval.high, point.x)};
    y.interval = {std::min(y.interval.low, point.y), std::max(y.interval.high, point.y)};
  }
  for (Interval* interval : {&x.interval, &y.interval}) {
    const double room = (interval->high - interval->low) / 25;
    *interval = {interval->low - room, interval->high + room};
  }
  Axes axes{{0, panel_top, 0, panel_height}, std::move(x), std::move(y)};
  axes.box.left = left + axes.left_margin();
  axes.box.width = right - axes.box.left;
  return axes;
}

void draw_clusters(Canvas& canvas, const Scatter& scatter, const KMeansResult& fit, const std::vector<int64_t>& picks) {
  std::vector<Point> all = scatter.rows;
  all.insert(all.end(), scatter.centers.begin(), scatter.centers.end());
  const Axes axes =
      axes_around(all, 0, 860, {{}, scatter.titles[0]}, {{}, scatter.titles[1], fit.centers.cols == 1 ? 1.0 : 0});
  axes.draw(canvas);
  const double radius = std::clamp(120 / std::sqrt(static_cast<double>(picks.size())), 1.2, 4.0);
  for (size_t i = 0; i < picks.size(); ++i) {
    canvas.disc(axes.place(scatter.rows[i]), radius, categorical_color(fit.labels[picks[i]]), 0.75);
  }
  const bool numbered = fit.centers.rows <= most_numbered_centers;
  for (int64_t label = 0; label < fit.centers.rows; ++label) {
    const Point at = axes.place(scatter.centers[label]);
    canvas.disc(at, numbered ? 17 : 3, ink);
    canvas.disc(at, numbered ? 16 : 1.5, categorical_color(label));
    if (!numbered) continue;
    canvas.disc(at, 13, paper);
    canvas.text(std::lround(at.x) + 1, std::lround(at.y), std::to_string(label), Align::center);
  }
}

void draw_scores(Canvas& canvas, const std::vector<double>& scores) {
  std::vector<Point> points;
  points.reserve(scores.size());
  for (const double score : scores) points.push_back({static_cast<double>(points.size()), score});
  const Axes axes = axes_around(points, 890, 1370, {{}, "iteration", 1}, {{}, "score"});
  axes.draw(canvas);
  for (size_t i = 0; i < points.size(); ++i) {
    if (i > 0) canvas.line(axes.place(points[i - 1]), axes.place(points[i]), 1, categorical_color(0));
    if (points.size() <= 60) canvas.disc(axes.place(points[i]), 3.5, categorical_color(0));
  }
}

}  // namespace

Image plot_kmeans(const RowReader& read_row, const KMeansResult& fit, const std::vector<std::string>& names) {
  const int64_t rows = std::ssize(fit.labels);
  const int64_t drawn = std::min(rows, std::clamp<int64_t>(most_drawn_values / fit.centers.cols, 100, most_drawn_rows));
  const std::vector<int64_t> picks = pick_rows(rows, drawn);
  Canvas canvas(1400, panel_top + panel_height + 70);
  canvas.text(canvas.image().width / 2, 26,
              "k-means: k = " + std::to_string(fit.centers.rows) + ", data " + std::to_string(rows) + " x " +
                  std::to_string(fit.centers.cols) + (drawn < rows ? ", " + std::to_string(drawn) + " rows drawn" : ""),
              Align::center);
  draw_clusters(canvas, flatten(read_row, fit, picks, names), fit, picks);
  draw_scores(canvas, fit.scores);
  return canvas.image();
}

}  // namespace nearkit::io

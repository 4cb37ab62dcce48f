#include "io/plot/kmeans_plot.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <numeric>
#include <random>

#include "files/naming.h"
#include "io/plot/axes.h"
#include "io/plot/projection.h"
#include "io/table/text.h"

namespace nearkit::io {
namespace {

constexpr int64_t most_drawn_rows = 50'000;
constexpr int64_t most_drawn_values = 50'000'000;
constexpr int64_t most_fitted_values = 2'000'000;
constexpr int64_t most_numbered_centers = 32;
constexpr int64_t panel_top = 90;
constexpr int64_t panel_height = 640;
constexpr int64_t scatter_right = 860;
constexpr int64_t widest_title = 740;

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

std::string name_of(const std::vector<std::string>& names, int64_t col) {
  return col < std::ssize(names) && !names[col].empty() ? printable(names[col]) : text("column ", col);
}

/// Such as "component 1 (62% of the variance): 0.71 height - 0.65 age + ...", with the largest terms that fit.
std::string describe_component(const Projection& plane, int index, const std::vector<std::string>& names) {
  constexpr int64_t most_terms = 4;
  constexpr double least_weight = 0.005;
  const std::vector<double>& weights = plane.components[index];
  std::vector<int64_t> order(weights.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t col) { return std::abs(weights[col]); });
  std::string title =
      text("component ", index + 1, " (", std::lround(100 * plane.variance_shares[index]), "% of the variance)");
  for (int64_t i = 0; i < std::ssize(order) && std::abs(weights[order[i]]) >= least_weight; ++i) {
    const char* sign = i == 0 ? ":  " : weights[order[i]] < 0 ? " \u2212 " : " + ";
    const std::string term =
        text(sign, std::fixed, std::setprecision(2), std::abs(weights[order[i]]), " ", name_of(names, order[i]));
    if (i == most_terms || (i > 0 && Canvas::text_width(title + term) > widest_title)) return title + " + \u2026";
    title += term;
  }
  return title;
}

Scatter flatten(const RowReader& read_row, const KMeansResult& fit, const std::vector<int64_t>& picks,
                const std::vector<std::string>& names, std::span<const double> scales) {
  const int64_t cols = fit.centers.cols;
  const auto scaled = [&](std::span<double> row) {
    for (size_t col = 0; col < scales.size(); ++col) row[col] /= scales[col];
    return row;
  };
  Scatter scatter;
  Projection plane;
  if (cols > 2) {
    Matrix<double> sample{std::min(std::ssize(picks), std::max<int64_t>(most_fitted_values / cols, 3)), cols};
    sample.values.resize(sample.rows * cols);
    for (int64_t i = 0; i < sample.rows; ++i) {
      const std::span row(&sample(i, 0), cols);
      read_row(picks[i], row);
      scaled(row);
    }
    plane = principal_plane(std::move(sample));
  }
  for (int i = 0; i < 2; ++i) {
    scatter.titles[i] = cols > 2 ? describe_component(plane, i, names) : i == cols ? "cluster" : name_of(names, i);
  }
  std::vector<double> row(cols);
  const auto place = [&](int64_t label) {
    return cols > 2 ? plane(scaled(row)) : Point{row[0], cols == 2 ? row[1] : static_cast<double>(label)};
  };
  for (const int64_t pick : picks) {
    read_row(pick, row);
    scatter.rows.push_back(place(fit.labels[pick]));
  }
  for (int64_t label = 0; label < fit.centers.rows; ++label) {
    std::copy_n(&fit.centers(label, 0), cols, row.begin());
    scatter.centers.push_back(place(label));
  }
  return scatter;
}

/// Axes that hold the points with some room to spare. The box takes in the labels on its left.
Axes axes_around(const std::vector<Point>& points, const Box& box, Axis x, Axis y) {
  x.interval = y.interval = Interval::empty();
  for (const Point& point : points) x.interval.include(point.x), y.interval.include(point.y);
  for (Interval* interval : {&x.interval, &y.interval}) {
    const double room = (interval->high - interval->low) / 25;
    *interval = {interval->low - room, interval->high + room};
  }
  Axes axes{box, std::move(x), std::move(y)};
  axes.box.left += std::max<int64_t>(axes.left_margin(), 80);
  axes.box.width = box.right() - axes.box.left;
  return axes;
}

void draw_clusters(Canvas& canvas, const Scatter& scatter, const KMeansResult& fit, const std::vector<int64_t>& picks) {
  std::vector<Point> all = scatter.rows;
  all.insert(all.end(), scatter.centers.begin(), scatter.centers.end());
  const Axes axes = axes_around(all, {0, panel_top, scatter_right, panel_height}, {{}, scatter.titles[0]},
                                {{}, scatter.titles[1], fit.centers.cols == 1 ? 1.0 : 0});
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

/// In the panel on the right. The point at `ringed`, if there is one, gets a ring.
void draw_curve(Canvas& canvas, const std::vector<Point>& points, int64_t top, int64_t height,
                const std::string& x_title, const std::string& y_title, double ringed = -1) {
  const Axes axes = axes_around(points, {scatter_right + 30, top, 480, height}, {{}, x_title, 1}, {{}, y_title});
  axes.draw(canvas);
  for (size_t i = 0; i < points.size(); ++i) {
    if (i > 0) canvas.line(axes.place(points[i - 1]), axes.place(points[i]), 1, categorical_color(0));
    if (points.size() <= 60) canvas.disc(axes.place(points[i]), 3.5, categorical_color(0));
  }
  for (const Point& point : points) {
    if (point.x != ringed) continue;
    canvas.disc(axes.place(point), 7, categorical_color(3));
    canvas.disc(axes.place(point), 4, paper);
  }
}

void draw_scores(Canvas& canvas, const std::vector<double>& scores) {
  std::vector<Point> points;
  points.reserve(scores.size());
  for (const double score : scores) points.push_back({static_cast<double>(points.size()), score});
  draw_curve(canvas, points, panel_top, panel_height, "iteration", "score");
}

void draw_trials(Canvas& canvas, std::span<const Trial> trials, double kept) {
  std::vector<Point> inertias, silhouettes;
  for (const Trial& trial : trials) {
    inertias.push_back({static_cast<double>(trial.k), trial.inertia});
    silhouettes.push_back({static_cast<double>(trial.k), trial.silhouette});
  }
  constexpr int64_t height = (panel_height - 4 * Canvas::text_height) / 2;
  draw_curve(canvas, inertias, panel_top, height, "k", "inertia", kept);
  draw_curve(canvas, silhouettes, panel_top + panel_height - height, height, "k", "silhouette", kept);
}

}  // namespace

Image plot_kmeans(const RowReader& read_row, const KMeansResult& fit, const std::vector<std::string>& names,
                  std::span<const double> scales, std::span<const Trial> trials) {
  const int64_t rows = std::ssize(fit.labels);
  const int64_t drawn = std::min(rows, std::clamp<int64_t>(most_drawn_values / fit.centers.cols, 100, most_drawn_rows));
  const std::vector<int64_t> picks = pick_rows(rows, drawn);
  Canvas canvas(1400, panel_top + panel_height + 70);
  const std::string title = text("k-means: k = ", fit.centers.rows, ", data ", rows, " \u00d7 ", fit.centers.cols,
                                 scales.empty() ? "" : ", standardized");
  canvas.text(700, 26, drawn < rows ? text(title, ", ", drawn, " rows drawn") : title, Align::center);
  draw_clusters(canvas, flatten(read_row, fit, picks, names, scales), fit, picks);
  trials.empty() ? draw_scores(canvas, fit.scores) : draw_trials(canvas, trials, static_cast<double>(fit.centers.rows));
  return canvas.image();
}

}  // namespace nearkit::io

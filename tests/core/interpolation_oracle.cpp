#include "interpolation_oracle.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace nearkit::test {
namespace {

double haversine(double lon_a, double lat_a, double lon_b, double lat_b) {
  const double degree = std::numbers::pi / 180;
  const auto cosine = [&](double lat) { return std::sin((90 - std::abs(lat)) * degree); };
  const double north = std::sin((lat_a - lat_b) * degree / 2);
  const double east =
      std::sin(std::remainder(std::remainder(lon_a, 360) - std::remainder(lon_b, 360), 360) * degree / 2);
  return 2 * 6371.0088 *
         std::asin(std::min(1.0, std::sqrt(north * north + cosine(lat_a) * cosine(lat_b) * (east * east))));
}

}  // namespace

std::vector<std::pair<double, int64_t>> oracle::closest(const Table& points, const Table& queries, int64_t query,
                                                        int64_t k, bool lonlat) {
  std::vector<std::pair<double, int64_t>> all(points.rows);
  for (int64_t i = 0; i < points.rows; ++i) {
    double sum = 0;
    for (int64_t col = 0; col < points.cols; ++col) {
      sum += (points(i, col) - queries(query, col)) * (points(i, col) - queries(query, col));
    }
    all[i] = {lonlat ? haversine(queries(query, 0), queries(query, 1), points(i, 0), points(i, 1)) : sum, i};
  }
  k = std::min(k, points.rows);
  std::partial_sort(all.begin(), all.begin() + k, all.end());
  all.resize(k);
  return all;
}

Table oracle::interpolate(const Table& points, const Table& values, const Table& queries,
                          const InterpolateOptions& options) {
  Table result{queries.rows, values.cols, std::vector(queries.rows * values.cols, std::nan(""))};
  for (int64_t query = 0; query < queries.rows; ++query) {
    const auto length = [&](const auto& neighbor) {
      return options.lonlat ? neighbor.first : std::sqrt(neighbor.first);
    };
    auto near = closest(points, queries, query, options.k, options.lonlat);
    const bool coincident = length(near[0]) <= 1e-10;
    if (coincident) near = closest(points, queries, query, points.rows, options.lonlat);
    std::erase_if(near, [&](const auto& neighbor) { return length(neighbor) > (coincident ? 1e-10 : options.radius); });
    if (near.empty()) continue;

    const double first = std::pow(length(near[0]), options.power);
    const double unit = first > 1e-200 && first < 1e200 ? 1 : length(near[0]);
    const auto weight = [&](const auto& neighbor) {
      return coincident ? 1 : 1 / std::pow(length(neighbor) / unit, options.power);
    };
    if (options.mode == InterpolateMode::majority) {
      std::map<double, double> totals;
      for (const auto& neighbor : near) totals[values(neighbor.second, 0)] += weight(neighbor);
      result(query, 0) = std::ranges::max_element(totals, {}, [](const auto& entry) { return entry.second; })->first;
      continue;
    }
    for (int64_t col = 0; col < values.cols; ++col) {
      long double sum = 0, total = 0;
      for (const auto& neighbor : near) {
        sum += static_cast<long double>(weight(neighbor)) * values(neighbor.second, col);
        total += weight(neighbor);
      }
      result(query, col) = static_cast<double>(sum / total);
    }
  }
  return result;
}

Table oracle::cell_centers(int64_t width, int64_t height, const Bounds& b) {
  Table centers{width * height, 2};
  const double across = (b.xmax - b.xmin) / static_cast<double>(width);
  const double down = (b.ymax - b.ymin) / static_cast<double>(height);
  for (int64_t row = 0; row < height; ++row) {
    for (int64_t col = 0; col < width; ++col) {
      centers.values.push_back(b.xmin + (static_cast<double>(col) + 0.5) * across);
      centers.values.push_back(b.ymax - (static_cast<double>(row) + 0.5) * down);
    }
  }
  return centers;
}

Table scatter(Dice& dice, Scatter kind, int64_t rows, int64_t cols, double scale, double offset) {
  Table table{rows, cols};
  for (int64_t row = 0; row < rows; ++row) {
    const auto place = static_cast<double>(dice.between(0, 8));
    const double along = dice.noise();
    for (int64_t col = 0; col < cols; ++col) {
      const double site = 9 * std::sin(place * static_cast<double>(col + 2));
      const std::array<double, kScatters> by_kind{
          10 * dice.noise(),
          0.2 * static_cast<double>(dice.between(-25, 25)),
          0.5 * static_cast<double>(dice.between(-12, 12)),
          site + dice.noise() * std::pow(10, -1.5 * place),
          site,
          along * (col == 1 ? 0 : 10),
          8 * std::sin(std::numbers::pi * (along + static_cast<double>(col) / 2)),
          std::ldexp(10 * dice.noise(), -static_cast<int>(row % 900))};
      table.values.push_back(by_kind.at(static_cast<size_t>(kind)) * scale + offset);
    }
  }
  return table;
}

}  // namespace nearkit::test

#include "check/plain_interpolation.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>
#include <numeric>

#include "check/ordered_sum.h"

namespace nearkit::check {
namespace {

constexpr double kCoincident = 1e-10, kEarthRadius = 6371.0088, kDegree = std::numbers::pi / 180;

double squared_kilometers(const double* a, const double* b) {
  const auto cosine = [](double lat) { return std::sin((90 - std::abs(lat)) * kDegree); };
  const double east = std::remainder(std::remainder(a[0], 360) - std::remainder(b[0], 360), 360);
  const double haversine = square(std::sin((a[1] - b[1]) * kDegree / 2)) +
                           cosine(a[1]) * cosine(b[1]) * square(std::sin(east * kDegree / 2));
  return square(2 * kEarthRadius * std::asin(std::min(std::sqrt(haversine), 1.0)));
}

double squared_distance(const double* a, const double* b, int64_t cols) {
  return ordered_sum(cols, cols > 16, [&](int64_t col) { return square(a[col] - b[col]); });
}

/// (squared distance, index).
using NeighborTable = std::vector<std::pair<double, int64_t>>;

class Sweep {
 public:
  Sweep(const Matrix<double>& points, bool lonlat)
      : lonlat_(lonlat), order_(points.rows), sorted_{points.rows, points.cols} {
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](int64_t i) { return points(i, axis()); });
    for (const int64_t i : order_) {
      sorted_.values.insert(sorted_.values.end(), &points(i, 0), &points(i, 0) + points.cols);
      keys_.push_back(points(i, axis()));
    }
  }

  /// The k nearest within the radius, in order.
  void find(const double* query, int64_t k, double radius, NeighborTable& heap) const {
    heap.clear();
    const int64_t middle = std::ranges::lower_bound(keys_, query[axis()]) - keys_.begin();
    const double unit = lonlat_ ? kEarthRadius * kDegree * (1 - 1e-6) : 1;
    double worst = square(radius) * (1 + 1e-9);
    const auto visit = [&](int64_t i) {
      if (i < 0 || i >= sorted_.rows || square((keys_[i] - query[axis()]) * unit) > worst) return false;
      const double distance =
          lonlat_ ? squared_kilometers(query, &sorted_(i, 0)) : squared_distance(query, &sorted_(i, 0), sorted_.cols);
      if (distance > worst || std::sqrt(distance) > radius) return true;
      heap.emplace_back(distance, order_[i]);
      std::ranges::push_heap(heap);
      if (std::ssize(heap) > k) {
        std::ranges::pop_heap(heap);
        heap.pop_back();
      }
      if (std::ssize(heap) == k) worst = heap[0].first;
      return true;
    };
    for (int64_t step = 0;; ++step) {
      const bool above = visit(middle + step), below = visit(middle - 1 - step);
      if (!above && !below) break;
    }
    std::ranges::sort(heap);
  }

 private:
  [[nodiscard]] int axis() const { return lonlat_ ? 1 : 0; }

  bool lonlat_;
  std::vector<int64_t> order_;
  Matrix<double> sorted_;
  std::vector<double> keys_;
};

std::vector<double> weights_of(const NeighborTable& near, double power) {
  const double nearest = std::sqrt(near[0].first), first = std::pow(nearest, power);
  const double unit = first > 1e-200 && first < 1e200 ? 1 : nearest;
  std::vector<double> weights;
  for (const auto& [distance, index] : near) weights.push_back(1 / std::pow(std::sqrt(distance) / unit, power));
  return weights;
}

}  // namespace

InterpolateResult plain_interpolation(detail::Context& context, const PlainInputs& inputs,
                                      const Matrix<double>& queries, const InterpolateOptions& options) {
  const Sweep sweep(inputs.points, options.lonlat);
  const int64_t cols = inputs.values.cols;
  InterpolateResult result;
  result.no_class = inputs.no_class;
  if (inputs.classes.empty()) {
    result.values = {queries.rows, cols, std::vector(queries.rows * cols, std::nan(""))};
  } else {
    result.classes.assign(queries.rows, inputs.no_class);
  }

  context.for_blocks(queries.rows, 256, [&](const detail::Block& block, int) {
    NeighborTable near;
    for (int64_t query = block.begin; query < block.begin + block.size; ++query) {
      sweep.find(&queries(query, 0), inputs.points.rows, kCoincident, near);
      const double power = near.empty() ? options.power : 0;
      if (near.empty()) sweep.find(&queries(query, 0), options.k, options.radius, near);
      if (near.empty()) continue;
      const std::vector<double> weights = weights_of(near, power);
      for (int64_t col = 0; col < result.values.cols; ++col) {
        long double sum = 0, total = 0;
        for (size_t i = 0; i < near.size(); ++i) {
          sum += static_cast<long double>(weights[i]) * inputs.values(near[i].second, col);
          total += weights[i];
        }
        result.values(query, col) = static_cast<double>(sum / total);
      }
      if (inputs.classes.empty()) continue;
      std::map<int64_t, double> totals;
      for (size_t i = 0; i < near.size(); ++i) totals[inputs.classes[near[i].second]] += weights[i];
      result.classes[query] = std::ranges::max_element(totals, {}, [](const auto& vote) { return vote.second; })->first;
    }
  });
  return result;
}

Matrix<double> cell_centers(int64_t width, int64_t height, const Bounds& bounds) {
  const double across = (bounds.xmax - bounds.xmin) / static_cast<double>(width);
  const double down = (bounds.ymax - bounds.ymin) / static_cast<double>(height);
  Matrix<double> centers{width * height, 2, std::vector<double>(2 * width * height)};
  for (int64_t cell = 0; cell < centers.rows; ++cell) {
    const auto [row, col] = std::div(cell, width);
    centers(cell, 0) = bounds.xmin + (static_cast<double>(col) + 0.5) * across;
    centers(cell, 1) = bounds.ymax - (static_cast<double>(row) + 0.5) * down;
  }
  return centers;
}

}  // namespace nearkit::check

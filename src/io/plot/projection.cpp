#include "io/plot/projection.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

namespace nearkit::io {
namespace {

using Vector = std::vector<double>;

double dot(const Vector& left, const double* right) {
  return std::transform_reduce(left.begin(), left.end(), right, 0.0);
}

void add_multiple(double* sum, double factor, const double* values, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sum[i] += factor * values[i];
}

bool is_smaller(double left, double right) { return std::abs(left) < std::abs(right); }

/// Power iteration. Returns the sum of squares along `direction`, and takes that part out of the rows.
double remove_component(Matrix<double>& rows, Vector& direction, double negligible) {
  // Where this is not enough, the next component is nearly as large, and any mix of the two makes as good a picture.
  constexpr int most_iterations = 100;
  std::minstd_rand random;
  direction.resize(rows.cols);
  for (double& entry : direction) entry = static_cast<double>(random()) / std::minstd_rand::max() - 0.5;
  double squares = 0;
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    Vector next(rows.cols);
    for (int64_t row = 0; row < rows.rows; ++row)
      add_multiple(next.data(), dot(direction, &rows(row, 0)), &rows(row, 0), rows.cols);
    squares = std::sqrt(dot(next, next.data()));
    if (squares <= negligible) {
      direction.assign(rows.cols, 0);
      return 0;
    }
    const double factor = std::copysign(1 / squares, *std::max_element(next.begin(), next.end(), is_smaller));
    for (double& entry : next) entry *= factor;
    const double agreement = dot(next, direction.data());
    direction = std::move(next);
    if (iteration > 0 && agreement > 1 - 1e-10) break;
  }
  for (int64_t row = 0; row < rows.rows; ++row)
    add_multiple(&rows(row, 0), -dot(direction, &rows(row, 0)), direction.data(), rows.cols);
  return squares;
}

}  // namespace

Point Projection::operator()(std::span<const double> row) const {
  Point point;
  for (size_t col = 0; col < row.size(); ++col) {
    point.x += (row[col] - mean[col]) * components[0][col];
    point.y += (row[col] - mean[col]) * components[1][col];
  }
  return point;
}

Projection principal_plane(Matrix<double> rows) {
  // Measuring from the first row leaves exact zeros in a constant column.
  Projection plane{Vector(rows.values.begin(), rows.values.begin() + rows.cols), {}};
  Vector shift(rows.cols);
  for (int64_t row = 0; row < rows.rows; ++row) {
    add_multiple(&rows(row, 0), -1, plane.mean.data(), rows.cols);
    add_multiple(shift.data(), 1 / static_cast<double>(rows.rows), &rows(row, 0), rows.cols);
  }
  for (int64_t row = 0; row < rows.rows; ++row) add_multiple(&rows(row, 0), -1, shift.data(), rows.cols);
  add_multiple(plane.mean.data(), 1, shift.data(), rows.cols);

  // At this scale no square overflows or vanishes.
  const double largest = std::abs(*std::max_element(rows.values.begin(), rows.values.end(), is_smaller));
  for (double& value : rows.values) value = largest > 0 ? value / largest : 0;
  const double total = dot(rows.values, rows.values.data());
  for (size_t i = 0; i < 2; ++i) {
    const double squares = remove_component(rows, plane.components[i], total * 1e-20);
    plane.variance_shares[i] = total > 0 ? squares / total : 0;
  }
  return plane;
}

}  // namespace nearkit::io

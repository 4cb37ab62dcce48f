#pragma once

#include <random>

#include "check/setup.h"

namespace nearkit::bench {

/// Each row is one of 2 k standard normal means plus standard normal noise.
inline Matrix<float> blobs(const check::Shape& shape) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal;
  Matrix<float> means{2 * shape.centers, shape.cols, std::vector<float>(2 * shape.centers * shape.cols)};
  for (float& value : means.values) value = normal(random);
  Matrix<float> rows{shape.rows, shape.cols, std::vector<float>(shape.rows * shape.cols)};
  for (int64_t row = 0; row < shape.rows; ++row) {
    const auto mean = static_cast<int64_t>(random() % means.rows);
    for (int64_t col = 0; col < shape.cols; ++col) rows(row, col) = means(mean, col) + normal(random);
  }
  return rows;
}

}  // namespace nearkit::bench

// Whole fits on the default target, from rows in host memory. bench/bundle/torch_lloyd.py times the same shapes.
#include <memory>
#include <random>

#include "check/setup.h"
#include "measure.h"
#include "nearkit/kmeans.h"
#include "runtime/text.h"

namespace nearkit::bench {
namespace {

constexpr int kIterations = 20, kCheckedRows = 200;

/// Each row is one of 2 k standard normal means plus standard normal noise.
Matrix<float> blobs(const check::Shape& shape) {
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

int64_t nearest_center(const Matrix<float>& rows, int64_t row, const Matrix<double>& centers) {
  std::pair<double, int64_t> best{HUGE_VAL, 0};
  for (int64_t center = 0; center < centers.rows; ++center) {
    double sum = 0;
    for (int64_t col = 0; col < rows.cols; ++col) {
      const double difference = rows(row, col) - centers(center, col);
      sum += difference * difference;
    }
    best = std::min(best, {sum, center});
  }
  return best.second;
}

/// The work is that of comparing every row with every center, whatever is skipped.
Job fit_job(const check::Shape& shape) {
  const auto rows = std::make_shared<const Matrix<float>>(blobs(shape));
  const auto fit = std::make_shared<KMeansResult>();
  const auto call = [=] {
    const MatrixView start(rows->values.data(), shape.centers, shape.cols);
    *fit = kmeans(*rows, shape.centers, {.initial_centers = start, .max_iter = kIterations, .min_improvement = 0});
  };
  const auto check = [=] {
    check::Tally tally;
    for (int64_t row = 0; row < shape.rows; row += shape.rows / kCheckedRows) {
      tally.same_integer(fit->labels[row], nearest_center(*rows, row, fit->centers), "labels", row);
    }
    return tally;
  };
  call();  // A fit may converge early.
  const int64_t passes = fit->iterations + 1;
  return {call, check, {check::Unit::float32_operations, 2 * passes * shape.rows * shape.cols * shape.centers}, 0};
}

}  // namespace

void add_fit_benchmarks() {
  for (const check::Shape& shape : {check::Shape{1'000'000, 8, 64}, {200'000, 128, 1024}, {50'000, 768, 1024}}) {
    add_benchmark(detail::text("fit/", default_target(), "/", shape.name()), [=] { return fit_job(shape); });
  }
}

}  // namespace nearkit::bench

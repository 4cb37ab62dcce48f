#include "cli/kmeans/standardize.h"

#include <cmath>

#include "data/dataset.h"
#include "jobs/models/standardized.h"

namespace nearkit::cli {
namespace {

struct Moments {
  std::vector<double> means, deviations;
};

Moments measure_columns(const MatrixView& data) {
  const auto rows = static_cast<double>(data.rows());
  // Measuring from the first row leaves exact zeros in a constant column, and at the scale of `reach` no square
  // overflows or vanishes.
  std::vector<double> means(data.cols()), shifts(data.cols()), reach(data.cols()), deviations(data.cols());
  detail::convert_rows(data, 0, 1, ElementType::float64, means.data());
  for_each_value(data, [&](int64_t /*row*/, int64_t col, double value) {
    shifts[col] += value - means[col];
    reach[col] = std::max(reach[col], std::abs(value - means[col]));
  });
  for (int64_t col = 0; col < data.cols(); ++col) means[col] += shifts[col] / rows;
  for_each_value(data, [&](int64_t /*row*/, int64_t col, double value) {
    const double share = reach[col] > 0 ? (value - means[col]) / reach[col] : 0;
    deviations[col] += share * share;
  });
  for (int64_t col = 0; col < data.cols(); ++col) deviations[col] = reach[col] * std::sqrt(deviations[col] / rows);
  return {std::move(means), std::move(deviations)};
}

/// The share of a value by which rounding in some steps of arithmetic, or to a spreadsheet's 15 digits, may move it.
double rounding_of(ElementType type) {
  if (type == ElementType::float64) return 0x1p-46;
  return type == ElementType::float32 ? 0x1p-21 : 0;
}

/// Which columns are constant but for rounding. Whole numbers that the type holds exactly have none.
std::vector<bool> find_noise(const MatrixView& data) {
  const double exact = data.type() == ElementType::float64 ? 0x1p53 : 0x1p24;
  std::vector<double> lows(data.cols(), HUGE_VAL), highs(data.cols(), -HUGE_VAL);
  std::vector<bool> noise(data.cols());
  for_each_value(data, [&](int64_t /*row*/, int64_t col, double value) {
    lows[col] = std::min(lows[col], value);
    highs[col] = std::max(highs[col], value);
    if (!noise[col]) noise[col] = value != std::trunc(value) || std::abs(value) > exact;
  });
  for (int64_t col = 0; col < data.cols(); ++col) {
    if (highs[col] - lows[col] > rounding_of(data.type()) * std::abs(highs[col])) noise[col] = false;
  }
  return noise;
}

}  // namespace

void choose_scaling(Files& files, const MatrixView& data, KMeansModel& model) {
  // One infinite value would spoil its whole column, and the fit would blame the first row.
  const Execution execution = files.execution();
  files.naming_inputs([&] {
    detail::Context context(execution, "checking");
    detail::named_dataset(context, "data", data, Metric::l2);
  });
  Moments moments = measure_columns(data);
  const std::vector<bool> noise = find_noise(data);
  for (int64_t col = 0; col < data.cols(); ++col) {
    double& scale = moments.deviations[col];
    if (scale == 0) {
      scale = 1;
    } else if (noise[col]) {
      scale = std::max(std::abs(moments.means[col]), 1.0);
    }
  }
  model.means = std::move(moments.means);
  model.scales = std::move(moments.deviations);
}

Matrix<double> standardized(Files& files, const std::string& role, const MatrixView& rows, const KMeansModel& model) {
  files.count_memory(rows.rows() * rows.cols() * detail::kBytes<double>);
  Matrix<double> copy{rows.rows(), rows.cols(), std::vector<double>(rows.rows() * rows.cols())};
  files.naming_inputs([&] {
    if (rows.cols() != std::ssize(model.scales)) {
      detail::refuse(role, "there are ", rows.cols(), " columns, but the data has ", model.scales.size());
    }
    detail::standardize(role, rows, model, copy.values.data());
  });
  return copy;
}

Matrix<double> centers_in_original_units(const KMeansModel& model) {
  Matrix<double> centers = model.centers;
  for (int64_t row = 0; row < centers.rows; ++row) {
    for (int64_t col = 0; col < std::ssize(model.scales); ++col) {
      centers(row, col) = centers(row, col) * model.scales[col] + model.means[col];
    }
  }
  return centers;
}

void warn_of_dominant_column(Files& files, const MatrixView& data) {
  constexpr double nearly_all = 0.95;
  const std::vector<double> deviations = measure_columns(data).deviations;
  const auto largest = std::ranges::max_element(deviations);
  double total = 0;
  for (const double deviation : deviations) total += (deviation / *largest) * (deviation / *largest);
  if (data.cols() < 2 || !(1 / total >= nearly_all)) return;
  files.warn("data",
             text(files.describe_column("data", largest - deviations.begin()), " holds ", std::floor(1000 / total) / 10,
                  "% of the variance, so the others hardly count; to weigh them alike, give --standardize"));
}

}  // namespace nearkit::cli

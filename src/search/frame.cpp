#include "search/frame.h"

#include <algorithm>
#include <limits>
#include <numeric>

#include "data/sparse/sparse_rows.h"

namespace nearkit::detail {
namespace {

/// Coordinates stay below 2^40, which leaves room for sums of squares above and for small distances below.
constexpr int kTopExponent = 40;

/// Beyond this width float32 sums prove nothing, and every center goes to float64.
constexpr int64_t kMaxScreenedCols = 1 << 20;

/// Values up to this many times the size of a typical row's largest are not clamped.
constexpr double kWidestSpread = 0x1p30;

struct Sample {
  /// Of evenly spread rows, as a value of the points' type. Each column is clipped to the middle of a smaller sample,
  /// so that outliers cannot drag the origin away from the rest.
  Vector<double> mean;
  double typical;  // All the rows of the smaller sample but one have no larger magnitude.
};

/// Takes a row into the two values that come first in each column. On copies of the values, the loop vectorises.
void keep_two_first(std::span<const double> row, std::span<double> firsts, std::span<double> seconds, auto order) {
  for (size_t col = 0; col < row.size(); ++col) {
    const double x = row[col], first = firsts[col], second = seconds[col];
    const double later = order(x, first) ? first : x;
    firsts[col] = order(first, x) ? first : x;
    seconds[col] = order(later, second) ? later : second;
  }
}

/// The points may stand for `all_rows`. Those with a magnitude above `most` are left out of the smaller sample.
Sample take_sample(const Rows& points, int64_t all_rows, double most = HUGE_VAL) {
  const int64_t cols = points.cols(), rows = points.count(), wanted = std::min(std::max(all_rows, rows) / 64, rows);
  RowScratch scratch;
  Vector<double> row(cols), largest;
  const auto fetch = [&](int64_t i, int64_t count) {
    points.fetch((2 * i + 1) * rows / (2 * count), row.data(), scratch);
  };

  // The second lowest and the second highest of each column.
  constexpr double kHuge = std::numeric_limits<double>::max();
  Vector<double> lowest(cols, kHuge), low = lowest, highest(cols, -kHuge), high = highest, mean(cols);
  for (int64_t i = 0, count = std::clamp<int64_t>(wanted, 5, 31); i < count; ++i) {
    fetch(i, count);
    const double size = std::transform_reduce(
        row.begin(), row.end(), 0.0, [](double a, double b) { return std::max(a, b); },
        [](double x) { return std::abs(x); });
    if (size > most) continue;
    largest.push_back(size);
    keep_two_first(row, lowest, low, std::less());
    keep_two_first(row, highest, high, std::greater());
  }
  std::ranges::sort(largest, std::greater());
  const double typical = largest[1];
  // Up to a quarter of the rows may be absurd, as where a huge number marks what is missing.
  const double sane = largest[std::max<size_t>(largest.size() / 4, 1)] * kWidestSpread;
  if (sane > 0 && typical > sane) return take_sample(points, all_rows, sane);
  const int64_t count = std::clamp<int64_t>(wanted, 4, 256);
  for (int64_t i = 0; i < count; ++i) {
    fetch(i, count);
    for (int64_t col = 0; col < cols; ++col) {
      const double x = row[col], least = low[col], greatest = high[col];
      mean[col] += std::min(std::max(x, least), greatest);
    }
  }
  for (int64_t col = 0; col < cols; ++col) {
    mean[col] = std::clamp(mean[col] / static_cast<double>(count), low[col], high[col]);
    if (points.type() == ElementType::uint8) mean[col] = std::round(mean[col]);
    if (points.type() == ElementType::float32) mean[col] = static_cast<float>(mean[col]);
  }
  return {mean, typical};
}

}  // namespace

Frame::Frame(const Dataset& dataset, bool may_clamp) {
  const SparseRows* sparse = dataset.points.sparse();
  Sample sample = sparse == nullptr || sparse->entries() > 0
                      ? take_sample(sparse == nullptr ? dataset.points : sparse->values(), dataset.total_rows)
                      : Sample{};
  // Moving sparse rows would fill them in, and their values are not those of their unit vectors.
  if (sparse != nullptr) sample = {Vector<double>(dataset.cols()), dataset.metric == Metric::l2 ? sample.typical : 0};
  const double typical = sample.typical;
  origin64_ = std::move(sample.mean);
  clamps_ = may_clamp && typical > 0 && dataset.coordinate_bound > typical * kWidestSpread;
  const int exponent = clamps_ ? -Range{typical}.top() : kTopExponent - Range{dataset.coordinate_bound}.top();
  in_float32_ = dataset.points.type() != ElementType::float64;
  const auto cols = static_cast<double>(dataset.cols());
  scale_ = std::ldexp(1.0, std::min(exponent, in_float32_ ? 126 : 560));
  for (double& coordinate : origin64_) coordinate *= scale_;
  origin32_.assign(origin64_.begin(), origin64_.end());

  slack_ = static_cast<float>(std::min((3 * cols + 16) * 0x1p-24 * (1 + cols * 0x1p-22), 0.5));
  // Per column: float32 squares that underflow, and float64 squares that underflow.
  double floor = 0x1p-48 + scale_ * 0x1p-536;
  // A subnormal scale is inexact in float32, or zero.
  if (in_float32_ && scale_ < 0x1p-126) floor += scale_ * 2 * dataset.range.largest;
  margin_ = floor * std::sqrt(cols);
  if (dataset.metric == Metric::cosine) margin_ += scale_ * std::sqrt((cols + 16) * 0x1p-50);
  if (dataset.cols() > kMaxScreenedCols && sparse == nullptr) margin_ = 0x1p58;
}

Frame Frame::identity() const {
  Frame frame = *this;
  frame.scale_ = 1;
  std::ranges::fill(frame.origin64_, 0);
  std::ranges::fill(frame.origin32_, 0);
  return frame;
}

}  // namespace nearkit::detail

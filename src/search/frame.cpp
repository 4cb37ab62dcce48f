#include "search/frame.h"

#include <algorithm>
#include <limits>

namespace nearkit::detail {
namespace {

/// Coordinates stay below 2^40, which leaves room for sums of squares above and for small distances below.
constexpr int kTopExponent = 40;

/// Beyond this width float32 sums prove nothing, and every center goes to float64.
constexpr int64_t kMaxScreenedCols = 1 << 20;

/// A mean of evenly spread rows, as a value of the points' type. Each column is clipped to the middle of a smaller
/// sample, so that outliers cannot drag the origin away from the rest.
std::vector<double> sample_mean(const Rows& points) {
  const int64_t cols = points.cols(), rows = points.count();
  RowScratch scratch;
  std::vector<double> row(cols);
  const auto sample = [&](int64_t count, const auto& visit) {
    for (int64_t i = 0; i < count; ++i) {
      points.fetch((2 * i + 1) * rows / (2 * count), row.data(), scratch);
      for (int64_t col = 0; col < cols; ++col) visit(col, row[col]);
    }
  };

  // The second lowest and the second highest of each column.
  constexpr double kHuge = std::numeric_limits<double>::max();
  std::vector<double> lowest(cols, kHuge), low = lowest, highest(cols, -kHuge), high = highest, mean(cols);
  sample(std::clamp<int64_t>(rows / 64, 5, 31), [&](int64_t col, double x) {
    low[col] = std::min(low[col], std::max(lowest[col], x));
    lowest[col] = std::min(lowest[col], x);
    high[col] = std::max(high[col], std::min(highest[col], x));
    highest[col] = std::max(highest[col], x);
  });
  const int64_t count = std::clamp<int64_t>(rows / 64, 4, 256);
  sample(count, [&](int64_t col, double x) { mean[col] += std::min(std::max(x, low[col]), high[col]); });
  for (int64_t col = 0; col < cols; ++col) {
    mean[col] = std::clamp(mean[col] / static_cast<double>(count), low[col], high[col]);
    if (points.type() == ElementType::uint8) mean[col] = std::round(mean[col]);
    if (points.type() == ElementType::float32) mean[col] = static_cast<float>(mean[col]);
  }
  return mean;
}

}  // namespace

Frame::Frame(const Dataset& dataset) : origin64_(sample_mean(dataset.points)) {
  const bool in_float32 = dataset.points.type() != ElementType::float64;
  const auto cols = static_cast<double>(dataset.cols());
  scale_ = std::ldexp(1.0, std::min(kTopExponent - Range{dataset.reach}.top(), in_float32 ? 126 : 560));
  for (double& coordinate : origin64_) coordinate *= scale_;
  origin32_.assign(origin64_.begin(), origin64_.end());

  slack_ = static_cast<float>(std::min((3 * cols + 16) * 0x1p-24 * (1 + cols * 0x1p-22), 0.5));
  // Per column: float32 squares that underflow, and float64 squares that underflow.
  double floor = 0x1p-48 + scale_ * 0x1p-536;
  // A device may flush a subnormal float32 value, or the scale itself, to zero.
  if (in_float32) floor += scale_ * (scale_ < 0x1p-126 ? 2 * dataset.range.largest : 0x1p-125);
  margin_ = floor * std::sqrt(cols);
  if (dataset.metric == Metric::cosine) margin_ += scale_ * std::sqrt((cols + 16) * 0x1p-50);
  if (dataset.cols() > kMaxScreenedCols) margin_ = 0x1p58;
}

Frame Frame::identity() const {
  Frame frame = *this;
  frame.scale_ = 1;
  std::ranges::fill(frame.origin64_, 0);
  std::ranges::fill(frame.origin32_, 0);
  return frame;
}

}  // namespace nearkit::detail

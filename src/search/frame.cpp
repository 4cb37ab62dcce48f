#include "search/frame.h"

#include <algorithm>

namespace nearkit::detail {
namespace {

/// Coordinates stay below 2^40, which leaves room for sums of squares above and for small distances below.
constexpr int kTopExponent = 40;

/// Beyond this width float32 sums prove nothing, and every center goes to float64.
constexpr int64_t kMaxScreenedCols = 1 << 20;

/// The median of a few evenly spread rows, which outliers cannot drag away from the rest.
std::vector<double> sample_median(const Rows& points) {
  const int64_t cols = points.cols(), samples = std::clamp<int64_t>(points.count() / 256, 1, 15) | 1;
  const int64_t count = std::min(std::max<int64_t>(samples, 5), points.count());
  std::vector<double> sample(count * cols), column(count), median(cols);
  RowScratch scratch;
  for (int64_t i = 0; i < count; ++i)
    points.fetch((2 * i + 1) * points.count() / (2 * count), &sample[i * cols], scratch);
  for (int64_t col = 0; col < cols; ++col) {
    for (int64_t i = 0; i < count; ++i) column[i] = sample[i * cols + col];
    std::nth_element(column.begin(), column.begin() + count / 2, column.end());
    median[col] = column[count / 2];
  }
  return median;
}

}  // namespace

Frame::Frame(const Dataset& dataset) : origin64_(sample_median(dataset.points)) {
  const bool in_float32 = dataset.points.type() != ElementType::float64;
  const auto cols = static_cast<double>(dataset.cols());
  scale_ = std::ldexp(1.0, std::min(kTopExponent - Range{dataset.reach}.top(), in_float32 ? 126 : 560));
  for (double& coordinate : origin64_) coordinate *= scale_;
  origin32_.assign(origin64_.begin(), origin64_.end());

  slack_ = static_cast<float>(std::min((3 * cols + 16) * 0x1p-24 * (1 + cols * 0x1p-22), 0.5));
  // Per column: float32 squares that underflow, and float64 squares that underflow.
  double floor = 0x1p-58 + scale_ * 0x1p-536;
  // A device may flush a subnormal float32 value, or the scale itself, to zero.
  if (in_float32) floor += scale_ * (scale_ < 0x1p-126 ? 2 * dataset.range.largest : 0x1p-125);
  margin_ = floor * std::sqrt(cols);
  if (dataset.metric == Metric::cosine) margin_ += scale_ * std::sqrt((cols + 16) * 0x1p-50);
  if (dataset.cols() > kMaxScreenedCols) margin_ = 0x1p58;
}

}  // namespace nearkit::detail

#include "search/host/sparse_screen.h"

#include <bit>

#include "data/sparse/sparse_rows.h"
#include "kernels/panels.h"

namespace nearkit::detail {
namespace {

/// Covers the rounding of the two norms, and of the few operations that join them to a product.
constexpr float kSlack = 0x1p-21F;

/// Twice the rounding of a float32 product of so many entries, as a share of the product of the lengths. It includes
/// that of the values themselves. From 2^22 entries on, it is so large that the product does not matter.
double product_error(int64_t entries) {
  const auto terms = static_cast<double>(entries + 8);
  return terms * 0x1p-23 * (1 + terms * 0x1p-22) * (entries < 1 << 22 ? 1 : 0x1p10);
}

double in_frame(double value, double scale) { return std::min(std::max(value * scale, -Frame::kLimit), Frame::kLimit); }

}  // namespace

SparseScreen::SparseScreen(Context& context, const Dataset& dataset, const Frame& frame)
    : context_(context),
      points_(dataset.points),
      frame_(frame),
      kernel_(context.target(), ElementType::float32),
      workers_(context) {}

void SparseScreen::set_centers(const Matrix<double>& centers, const Groups& groups) {
  const int64_t k = centers.rows;
  constexpr int64_t kFewCenters = 16;
  kernel_ = {context_.target(), ElementType::float32, k <= kFewCenters ? "slim" : ""};
  panel_ = kernel_.parameter("panel");
  tile_ = kernel_.parameter("tile");
  stride_ = round_up(k, panel_);
  centers_.reserve(stride_ * centers.cols, 0.0F);
  used_.reserve(centers.cols);
  const double scale = frame_.scale();
  PerWorker<std::vector<double>> sums(context_);
  constexpr int kStripCols = 128;  // A strip of one panel stays in the first cache.
  context_.for_blocks(centers.cols, kStripCols, [&](const Block& strip, int worker) {
    sums[worker].resize(k);
    std::array<uint64_t, kStripCols> bits{};
    for (int64_t i = 0; i < k; ++i) {
      const double* center = &centers(i, strip.begin);
      for (int col = 0; col < strip.size; ++col) bits[col] |= std::bit_cast<uint64_t>(center[col]);
    }
    std::array<int32_t, kStripCols> room;
    size_t count = 0;
    for (int col = 0; col < strip.size; ++col) {
      room[count] = col;
      count += used_[strip.begin + col] = static_cast<uint8_t>(bits[col] != 0);
    }
    for (int64_t i = 0; i < k; ++i) {
      const double* center = &centers(groups.order()[i], strip.begin);
      float* out = &centers_[strip.begin * stride_ + i];
      double squares = 0;
      for (const int32_t col : std::span(room).first(count)) {
        const double value = in_frame(center[col], scale);
        out[col * stride_] = static_cast<float>(value);
        squares += value * value;
      }
      sums[worker][i] += squares;
    }
  });
  norms_.assign(stride_, kPaddingNorm);
  lengths_.assign(stride_, 0);
  for (int64_t i = 0; i < k; ++i) {
    double norm = 0;
    for (int worker = 0; worker < sums.size(); ++worker) norm += sums[worker].empty() ? 0 : sums[worker][i];
    norms_[i] = static_cast<float>(norm);
    lengths_[i] = static_cast<float>(std::sqrt(norm));
  }
}

void SparseScreen::load(const Block& block, Indices rows, int index) {
  Worker& worker = workers_[index];
  const double scale = frame_.scale();
  const uint8_t* used = used_.data();
  worker.most_count = 0;
  const SparseRows& sparse = *points_.sparse();
  sparse.with_type([&]<class T>(T) {
    int64_t end = 0;
    for (const int32_t i : rows) {
      const SparseRows::Row row = sparse.read(block.begin + i, sparse.type(), worker.rows);
      const auto count = static_cast<int32_t>(row.columns.size());
      if (end + count >= std::ssize(worker.values)) {
        worker.columns.resize(end + count + 4096);
        worker.values.resize(worker.columns.size());
      }
      int32_t* columns = &worker.columns[end];
      float* values = &worker.values[end];
      double norm = 0;
      int32_t kept = 0;
      for (int32_t j = 0; j < count; ++j) {
        const double value = in_frame(static_cast<const T*>(row.values)[j], scale);
        const int32_t col = row.columns[j];
        columns[kept] = col;
        values[kept] = static_cast<float>(value);
        kept += used[col];
        norm += value * value;
      }
      worker.starts[i] = static_cast<int32_t>(std::exchange(end, end + kept));
      worker.counts[i] = kept;
      worker.norms[i] = static_cast<float>(norm);
      worker.errors[i] = static_cast<float>(std::sqrt(norm) * product_error(count));
      worker.most_count = std::max(worker.most_count, kept);
    }
  });
}

LowerBounds SparseScreen::scan(Indices rows, CenterRange centers, const Nearest& out, Worker& worker) const {
  const int64_t count = round_up(std::ssize(rows), tile_), padded = round_up(centers.count, panel_);
  float* bounds = worker.bounds.reserve(count * padded);
  kernel_({.columns = worker.columns,
           .values = worker.values,
           .starts = worker.starts,
           .counts = worker.counts,
           .index = rows,
           .row_norms = worker.norms,
           .row_errors = worker.errors,
           .centers = Array::matrix(&centers_[centers.first], points_.cols(), padded, stride_),
           .center_norms = std::span(norms_).subspan(centers.first, padded),
           .center_lengths = std::span(lengths_).subspan(centers.first, padded),
           .most_count = worker.most_count,
           .rounding = {kSlack, frame_.margin()},
           .lower = Array::matrix(bounds, count, padded),
           .nearest = out.first(count)});
  return {bounds, padded, 1};
}

LowerBounds SparseScreen::lower_bounds(Indices rows, CenterRange centers, int worker) {
  return scan(rows, centers, workers_[worker].unused.reserve(std::ssize(rows)), workers_[worker]);
}

void SparseScreen::nearest(Indices rows, CenterRange centers, const Nearest& out, int worker) {
  constexpr int64_t kBoundsAtOnce = 1 << 12;
  const int64_t step = round_up(ceil_div(kBoundsAtOnce, centers.count), tile_);
  for (int64_t first = 0; first < std::ssize(rows); first += step) {
    scan(rows.subspan(first, std::min(step, std::ssize(rows) - first)), centers, out.from(first), workers_[worker]);
  }
}

}  // namespace nearkit::detail

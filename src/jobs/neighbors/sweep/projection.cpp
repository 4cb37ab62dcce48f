#include "jobs/neighbors/sweep/projection.h"

#include "data/random.h"
#include "jobs/neighbors/sweep/products.h"
#include "jobs/neighbors/sweep/trials.h"

namespace nearkit::detail {
namespace {

/// The products of the rows of two matrices, which are taken as they are.
Matrix<double> product_of(Context& context, const Rows& left, const Rows& right) {
  // Any row of this width gives a frame that changes nothing.
  const std::vector<float> zeros(left.cols());
  const Frame identity = Frame(valid_dataset(context, MatrixView(zeros.data(), 1, left.cols()), {}), false).identity();
  Matrix<double> all{left.count(), right.count(), std::vector<double>(left.count() * right.count())};
  multiply(context, {identity, left}, {identity, right}, [&](const Products& products, int) {
    for (int i = 0; i < products.block.size; ++i) {
      for (int64_t col = 0; col < all.cols; ++col) all(products.block.begin + i, col) = products(i, col);
    }
  });
  return all;
}

Matrix<double> random_matrix(int64_t rows, int64_t cols) {
  Matrix<double> all{rows, cols, std::vector<double>(rows * cols)};
  Random random(0, 0);
  for (double& value : all.values) value = static_cast<double>(scale_draw(random.next(), 2001) - 1000);
  return all;
}

/// By Gram and Schmidt's method. Returns whether the rows were nearly so already, as only then is the result sure.
bool make_orthonormal(Context& context, Matrix<double>& rows) {
  bool were = true;
  for (int64_t i = 0; i < rows.rows; ++i) {
    const std::span row(&rows(i, 0), rows.cols);
    for (int64_t j = 0; j < i; ++j) {
      const double *other = &rows(j, 0), along = sum_of_products(row.data(), other, rows.cols);
      for (int64_t col = 0; col < rows.cols; ++col) row[col] -= along * other[col];
      were = were && std::abs(along) < 0x1p-20;
    }
    const double length = std::sqrt(sum_of_products(row.data(), row.data(), rows.cols));
    for (double& value : row) value = length > 0 ? value / length : 0;
    were = were && length > 0.5;
    context.poll();
  }
  return were;
}

/// Of a sample, about the frame's origin.
Matrix<double> covariance_of(Context& context, const Base& base, int64_t count) {
  const Dataset sample = sample_of(context.target(), base.dataset, count);
  const int64_t cols = base.cols(), stride = EncodedRows::padded_cols(cols) * kBytes<float>;
  EncodedRows centered;
  centered.reserve(count, stride);
  Encoder::Scratch scratch;
  const Encoder encoder(context.target(), base.frame, sample.points);
  for (int64_t first = 0; first < count; first += kMaxBlockRows) {
    const Indices rows = all_rows(std::min<int64_t>(kMaxBlockRows, count - first));
    encoder.encode(ElementType::float32, first, rows, centered, first, scratch);
  }
  const Rows columns(MatrixView(centered.values.data(), ElementType::float32, cols, count, kBytes<float>, stride));
  return product_of(context, columns, columns);
}

}  // namespace

Projection::Projection(Context& context, const Base& base)
    : base_(base), width_(width(base.cols())), error_((1.5 * std::sqrt(width_) + 2) * base.frame.slack()) {
  const int64_t cols = base.cols(), count = width_ - 1;
  Matrix<double> covariance = covariance_of(context, base, std::min(kSampleRows, base.rows()));
  double total = 0;
  for (int64_t col = 0; col < cols; ++col) total += covariance(col, col);
  if (total == 0) return;
  for (double& value : covariance.values) value /= total;
  // The axes stay independent even if the rows span fewer.
  for (int64_t col = 0; col < cols; ++col) covariance(col, col) += 0x1p-16;

  axes_ = random_matrix(count, cols);
  constexpr int kRounds = 4;
  double share = 0;
  for (int round = 0; round < kRounds; ++round) {
    Matrix<double> next = product_of(context, Rows(axes_), Rows(covariance));
    share = sum_of_products(axes_.values.data(), next.values.data(), count * cols);
    axes_ = std::move(next);
    make_orthonormal(context, axes_);
  }
  // Any basis of their span serves. In a random one the values are of one size, which suits 8 bits.
  const Rows by_column(
      MatrixView(axes_.values.data(), ElementType::float64, cols, count, kBytes<double>, cols * kBytes<double>));
  axes_ = product_of(context, Rows(random_matrix(count, count)), by_column);
  make_orthonormal(context, axes_);
  if (make_orthonormal(context, axes_)) share_ = share;
}

bool Projection::takes(const Dataset& rows) const {
  const Frame& frame = base_.frame;
  return !frame.clamps() && frame.serves(rows.points.type()) && rows.range.largest * frame.scale() <= Frame::kLimit;
}

double Projection::largest() const {
  // A centered value is at most twice the largest, and a projected row is less than twice as long as its own.
  return 4 * base_.dataset.range.largest * base_.frame.scale() * std::sqrt(static_cast<double>(base_.cols()));
}

MatrixView Projection::apply(Context& context, const Dataset& rows, Storage<float>& room) const {
  float* values = room.reserve(rows.rows() * width_);
  const auto store = [&](const Products& products, int) {
    for (int i = 0; i < products.block.size; ++i) {
      float* out = values + (products.block.begin + i) * width_;
      for (int64_t axis = 0; axis < axes_.rows; ++axis) out[axis] = products(i, axis);
      const double rest = products.norms[i] * (1 + error_) - sum_of_products(out, out, axes_.rows);
      out[axes_.rows] = static_cast<float>(std::sqrt(std::max(rest, 0.0)));
    }
  };
  multiply(context, {base_.frame, rows.points}, {base_.frame.identity(), Rows(axes_)}, store);
  return {values, rows.rows(), width_};
}

double Projection::widest_key(double norm, double key) const {
  const double distance = base_.frame.upper(base_.square_factor() * key);
  const double longest = std::sqrt(norm) + distance;
  return distance * distance + (error_ + 2 * base_.frame.slack()) * (norm + longest * longest);
}

}  // namespace nearkit::detail

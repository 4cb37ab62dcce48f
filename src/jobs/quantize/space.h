// Between colours and the points that k-means works on. generators/algorithms/colors.h defines the points.
#pragma once

#include <span>
#include <vector>

#include "data/lists.h"
#include "jobs/quantize/job.h"
#include "kernels/colors.h"
#include "runtime/storage.h"

namespace nearkit::detail {

/// A row of float32 for each colour, stored column after column. Kernels may read kRowPadding rows past the end.
class Points {
 public:
  Points(int64_t rows, int64_t cols)
      : rows_(rows), cols_(cols), stride_(round_up(rows, 16) + kRowPadding + 16), values_(stride_ * cols) {
    for (int64_t c = 0; c < cols; ++c) std::fill_n(&(*this)(rows, c), stride_ - rows, 0.0F);
  }

  [[nodiscard]] int64_t rows() const { return rows_; }
  [[nodiscard]] int64_t cols() const { return cols_; }
  float& operator()(int64_t row, int64_t col) const { return values_[col * stride_ + row]; }

  [[nodiscard]] Array array(int64_t begin, int64_t count) const {
    return Array::matrix(&values_[begin], cols_, count, stride_);
  }

 private:
  int64_t rows_, cols_, stride_;
  Storage<float> values_;
};

/// For the few distances between centers.
inline double squared_gap(const double* a, const double* b, int64_t cols) {
  double sum = 0;
  for (int64_t c = 0; c < cols; ++c) sum += (a[c] - b[c]) * (a[c] - b[c]);
  return sum;
}

class Space {
 public:
  /// Without `alpha` the fourth coordinate, which would be 0, is left out. With `gray`, round() gives only greys.
  Space(QuantizeJob& job, ColorSpace space, bool alpha, bool gray);

  [[nodiscard]] int64_t cols() const { return cols_; }
  [[nodiscard]] bool is_lab() const { return lab_; }

  /// On the calling thread.
  void convert(std::span<const Color> colors, const Array& points) const;
  [[nodiscard]] Points points(std::span<const Color> colors) const;
  /// The same points, row after row.
  [[nodiscard]] Matrix<double> centers(std::span<const Color> colors) const;

  /// A colour next to each center. It is opaque if the fourth coordinate is 0, and it is never clear.
  [[nodiscard]] std::vector<Color> round(const Matrix<double>& centers) const;

 private:
  QuantizeJob& job_;
  bool lab_, gray_;
  int64_t cols_;
  Kernel<kernels::ColorPoints> kernel_;
};

}  // namespace nearkit::detail

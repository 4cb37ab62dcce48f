// What the tests of release 0.1 share. Like them, it uses only public headers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "nearkit/row_source.h"

namespace nearkit::test {

using Int32s = std::vector<int32_t>;
using Int64s = std::vector<int64_t>;
using Reals = std::vector<double>;
using Texts = std::vector<std::string>;

/// Passes on a call's result, which must have the type T and not merely convert to it.
template <class T, class Actual>
T returns(Actual&& value) {
  static_assert(std::is_same_v<Actual, T>);
  return std::forward<Actual>(value);
}

/// Two pairs of rows, whose means are two_centers(). Each row is at a distance of 1 from its mean.
inline Matrix<double> four_rows() { return {4, 2, {0, 0, 0, 2, 10, 0, 10, 2}}; }
inline Matrix<double> two_centers() { return {2, 2, {0, 1, 10, 1}}; }

/// Overrides exactly what release 0.1 asks of a source.
class MatrixSource final : public RowSource {
 public:
  explicit MatrixSource(Matrix<double> matrix) : matrix_(std::move(matrix)) {}
  ~MatrixSource() override = default;

  [[nodiscard]] int64_t rows() const override { return matrix_.rows; }
  [[nodiscard]] int64_t cols() const override { return matrix_.cols; }
  [[nodiscard]] ElementType type() const override { return ElementType::float64; }
  void read(int64_t first, int64_t count, void* out) override {
    std::copy_n(matrix_.values.begin() + first * matrix_.cols, count * matrix_.cols, static_cast<double*>(out));
  }

 private:
  Matrix<double> matrix_;
};

}  // namespace nearkit::test

// The float64 distances of sparse rows. Under l2 every column counts in which the row or the center is not zero.
#include <numeric>

#include "data/distances.h"
#include "data/ordered_sum.h"
#include "data/sparse_rows.h"

namespace nearkit::detail {
namespace {

/// The kernel takes so many columns of a row that is written out in the time of one step of a merge.
constexpr int64_t kColumnsInStep = 8;

/// The columns in which a center is not zero, and behind them one that no row has. False if they are more than `most`.
bool list_columns(const double* center, int64_t cols, int64_t most, std::vector<int64_t>& columns) {
  std::array<int32_t, kMaxBlockRows> room;
  columns.clear();
  for (int64_t first = 0; first < cols && std::ssize(columns) <= most; first += kMaxBlockRows) {
    const auto count = static_cast<int>(std::min<int64_t>(kMaxBlockRows, cols - first));
    for (const int32_t i : list_rows(count, room.data(), [at = center + first](int j) { return at[j] != 0; })) {
      columns.push_back(first + i);
    }
  }
  columns.push_back(cols);
  return std::ssize(columns) <= most + 1;
}

/// Merges the two lists of columns. Which comes next is hard to predict, so it does not branch on that.
double squared_distance(const SparseRows::Row& row, const double* center, const std::vector<int64_t>& columns,
                        bool wide) {
  const auto* values = static_cast<const double*>(row.values);
  OrderedSum sum(wide);
  const int64_t* next = columns.data();
  for (size_t i = 0; i < row.columns.size();) {
    const int64_t col = std::min(row.columns[i], *next);
    const auto own = static_cast<uint64_t>(row.columns[i] == col);
    const double difference = std::bit_cast<double>(std::bit_cast<uint64_t>(values[i]) & -own) - center[col];
    sum.add(col, difference * difference);
    next += static_cast<int>(*next == col);
    i += own;
  }
  for (; next != &columns.back(); ++next) sum.add(*next, center[*next] * center[*next]);
  return sum.total();
}

double cosine_distance(const SparseRows::Row& row, const double* center, double center_square, bool wide) {
  const auto* values = static_cast<const double*>(row.values);
  OrderedSum product(wide), squares(wide);
  for (size_t i = 0; i < row.columns.size(); ++i) {
    product.add(row.columns[i], values[i] * center[row.columns[i]]);
    squares.add(row.columns[i], values[i] * values[i]);
  }
  const double sum = product.total(), row_square = squares.total();
  if (sum == row_square && sum == center_square) return 0;
  return std::max(1 - sum / (std::sqrt(row_square) * std::sqrt(center_square)), 0.0);
}

double square_of(const double* center, int64_t cols, bool wide) {
  OrderedSum squares(wide);
  for (int64_t col = 0; col < cols; ++col) squares.add(col, center[col] * center[col]);
  return squares.total();
}

}  // namespace

/// It takes the pairs center by center, so that each is looked at once and then stays in cache.
void Distances::of_sparse_rows(int64_t begin, Indices picks, const Array& centers, const int32_t* labels, double* out,
                               RowScratch& scratch) const {
  std::vector<int32_t> order(picks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int32_t i) { return labels[i]; });
  const int64_t cols = rows_.cols();
  const bool wide = cols > kNarrowCols, cosine = metric_ == Metric::cosine;
  std::vector<int64_t> columns;
  bool merges = false;
  double square = 0;
  for (int32_t last = -1; const int32_t i : order) {
    const double* center = static_cast<const double*>(centers.data) + labels[i] * centers.dims[1].stride;
    if (std::exchange(last, labels[i]) != labels[i]) {
      square = cosine ? square_of(center, cols, wide) : 0;
      merges = !cosine && list_columns(center, cols, cols / kColumnsInStep, columns);
    }
    if (!cosine && !merges) {
      of_dense_rows(begin, picks.subspan(i, 1), centers, labels + i, out + i, scratch);
      continue;
    }
    const SparseRows::Row row = rows_.sparse()->read(begin + picks[i], ElementType::float64, scratch);
    out[i] = cosine ? cosine_distance(row, center, square, wide) : squared_distance(row, center, columns, wide);
  }
}

}  // namespace nearkit::detail

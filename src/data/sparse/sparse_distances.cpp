// The float64 distances of sparse rows. Under l2 every column counts in which the row or the center is not zero.
#include "data/sparse/sparse_distances.h"

#include <numeric>

#include "data/distances.h"
#include "data/ordered_sum.h"
#include "data/sparse/center_leaps.h"

namespace nearkit::detail {
namespace {

/// Rows of up to this many columns are written out whole.
constexpr int64_t kShortCols = 256;

/// Merging pays for a center that is zero in all but one of so many columns.
constexpr int64_t kColumnsInStep = 32;

/// The columns in which a center is not zero, and its values there. False if they are more than `most`.
bool list_entries(const double* center, int32_t cols, int64_t most, std::vector<int32_t>& columns,
                  std::vector<double>& values) {
  constexpr int32_t kRun = 32;
  columns.clear();
  values.clear();
  for (int32_t first = 0; first < cols && std::ssize(columns) <= most; first += kRun) {
    const int32_t end = std::min(first + kRun, cols);
    uint64_t bits = 0;
    for (int32_t col = first; col < end; ++col) bits |= std::bit_cast<uint64_t>(center[col]);
    for (int32_t col = first; bits != 0 && col < end; ++col) {
      if (center[col] == 0) continue;
      columns.push_back(col);
      values.push_back(center[col]);
    }
  }
  return std::ssize(columns) <= most;
}

/// Sums term(x, c) over the columns of either row. Which comes next is hard to predict, so it does not branch on that.
double merged_sum(const SparseRows::Row& a, const SparseRows::Row& b, bool wide, const auto& term) {
  const auto *x = static_cast<const double*>(a.values), *c = static_cast<const double*>(b.values);
  const auto or_zero = [](double value, uint64_t kept) {
    return std::bit_cast<double>(std::bit_cast<uint64_t>(value) & -kept);
  };
  OrderedSum sum(wide);
  size_t i = 0, j = 0;
  while (i < a.columns.size() && j < b.columns.size()) {
    const int32_t left = a.columns[i], right = b.columns[j];
    const auto in_a = static_cast<uint64_t>(left <= right), in_b = static_cast<uint64_t>(right <= left);
    sum.add(std::min(left, right), term(or_zero(x[i], in_a), or_zero(c[j], in_b)));
    i += in_a;
    j += in_b;
  }
  for (; i < a.columns.size(); ++i) sum.add(a.columns[i], term(x[i], 0.0));
  for (; j < b.columns.size(); ++j) sum.add(b.columns[j], term(0.0, c[j]));
  return sum.total();
}

double squared_distance(const SparseRows::Row& a, const SparseRows::Row& b, bool wide) {
  return merged_sum(a, b, wide, [](double x, double c) { return (x - c) * (x - c); });
}

/// Sums x * other(the column, x) over a row's entries.
double product(const SparseRows::Row& row, bool wide, const auto& other) {
  const auto* values = static_cast<const double*>(row.values);
  OrderedSum sum(wide);
  for (size_t i = 0; i < row.columns.size(); ++i) sum.add(row.columns[i], values[i] * other(row.columns[i], values[i]));
  return sum.total();
}

double square_of(const SparseRows::Row& row, bool wide) {
  return product(row, wide, [](int32_t, double x) { return x; });
}

double cosine_distance(double sum, double row_square, double center_square) {
  if (sum == row_square && sum == center_square) return 0;
  return std::max(1 - sum / (std::sqrt(row_square) * std::sqrt(center_square)), 0.0);
}

}  // namespace

/// It takes the pairs center by center, so that each is looked at once and then stays in cache.
void Distances::of_sparse_rows(int64_t begin, Indices picks, const Array& centers, const int32_t* labels, double* out,
                               RowScratch& scratch) const {
  const int64_t cols = rows_.cols();
  const bool wide = cols > kNarrowCols, cosine = metric_ == Metric::cosine;
  if (!cosine && cols <= kShortCols) return of_dense_rows(begin, picks, centers, labels, out, scratch);

  std::vector<int32_t> order(picks.size()), rows, columns;
  std::iota(order.begin(), order.end(), 0);
  if (!std::is_sorted(labels, labels + picks.size()))
    std::ranges::sort(order, {}, [&](int32_t i) { return labels[i]; });
  CenterLeaps leaps;
  std::vector<double> found, values;
  for (size_t first = 0; first < order.size(); first += rows.size()) {
    const int32_t label = labels[order[first]];
    rows.clear();
    for (size_t i = first; i < order.size() && labels[order[i]] == label; ++i) rows.push_back(picks[order[i]]);
    found.resize(rows.size());
    const double* center = static_cast<const double*>(centers.data) + label * centers.dims[1].stride;
    const auto measure = [&](const auto& distance) {
      for (size_t i = 0; i < rows.size(); ++i)
        found[i] = distance(rows_.sparse()->read(begin + rows[i], ElementType::float64, scratch));
    };
    const bool listed =
        list_entries(center, static_cast<int32_t>(cols), cosine ? cols : cols / kColumnsInStep, columns, values);
    const SparseRows::Row entries{columns, values.data()};
    if (cosine) {
      measure([&, square = square_of(entries, wide)](const SparseRows::Row& row) {
        const double sum = product(row, wide, [&](int32_t col, double) { return center[col]; });
        return cosine_distance(sum, square_of(row, wide), square);
      });
    } else if (is_thin(rows_) && std::ssize(rows) >= kLeastLeapingRows &&
               (!listed || std::ssize(columns) > 4 * rows_.stored_cols() + cols / std::ssize(rows))) {
      leaps.set_center(center, cols);
      measure([&](const SparseRows::Row& row) { return leaps.distance(row); });
    } else if (listed) {
      measure([&](const SparseRows::Row& row) { return squared_distance(row, entries, wide); });
    } else {
      const std::vector<int32_t> same(rows.size(), label);
      of_dense_rows(begin, rows, centers, same.data(), found.data(), scratch);
    }
    for (size_t i = 0; i < rows.size(); ++i) out[order[first + i]] = found[i];
  }
}

void distances_to_row(const Dataset& dataset, int64_t begin, Indices picks, const Dataset& others, int64_t other,
                      double* out, RowScratch& scratch) {
  const bool wide = dataset.cols() > kNarrowCols;
  RowScratch own;
  const SparseRows::Row center = others.raw.sparse()->read(other, ElementType::float64, own);
  const double square = square_of(center, wide);
  for (const int32_t pick : picks) {
    const SparseRows::Row row = dataset.raw.sparse()->read(begin + pick, ElementType::float64, scratch);
    *out++ = dataset.metric == Metric::cosine
                 ? cosine_distance(merged_sum(row, center, wide, std::multiplies()), square_of(row, wide), square)
                 : squared_distance(row, center, wide);
  }
}

void distances_by_center(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                         double* out) {
  constexpr int64_t kSortedRows = 1 << 18;
  const Distances distances(context.target(), dataset.raw, dataset.metric);
  PerWorker<RowScratch> scratch(context);
  for (int64_t begin = 0; begin < dataset.rows(); begin += kSortedRows) {
    std::vector<int32_t> order(std::min(kSortedRows, dataset.rows() - begin));
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, {}, [&](int32_t row) { return labels[begin + row]; });
    context.for_blocks(std::ssize(order), kMaxBlockRows, [&](const Block& block, int worker) {
      const Indices picks = Indices(order).subspan(block.begin, block.size);
      std::vector<int32_t> own(block.size);
      std::vector<double> found(block.size);
      for (int i = 0; i < block.size; ++i) own[i] = labels[begin + picks[i]];
      distances(begin, picks, as_array(centers), own.data(), found.data(), scratch[worker]);
      for (int i = 0; i < block.size; ++i) out[begin + picks[i]] = found[i];
    });
  }
}

}  // namespace nearkit::detail

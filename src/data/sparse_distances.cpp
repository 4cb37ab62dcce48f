// The float64 distances of sparse rows. Under l2 every column counts in which the row or the center is not zero.
#include <numeric>

#include "data/distances.h"
#include "data/ordered_sum.h"
#include "data/sparse_rows.h"

namespace nearkit::detail {
namespace {

/// Rows of up to this many columns are written out whole.
constexpr int64_t kShortCols = 256;

/// Merging pays for a center that is zero in all but one of so many columns.
constexpr int64_t kColumnsInStep = 32;

/// The columns in which a center is not zero, and behind them one that no row has. False if they are more than `most`.
bool list_columns(const double* center, int32_t cols, int64_t most, std::vector<int32_t>& columns) {
  constexpr int32_t kRun = 32;
  columns.clear();
  for (int32_t first = 0; first < cols && std::ssize(columns) <= most; first += kRun) {
    const int32_t end = std::min(first + kRun, cols);
    uint64_t bits = 0;
    for (int32_t col = first; col < end; ++col) bits |= std::bit_cast<uint64_t>(center[col]);
    for (int32_t col = first; bits != 0 && col < end; ++col) {
      if (center[col] != 0) columns.push_back(col);
    }
  }
  columns.push_back(cols);
  return std::ssize(columns) <= most + 1;
}

/// Merges the two lists of columns. Which comes next is hard to predict, so it does not branch on that.
double squared_distance(const SparseRows::Row& row, const double* center, const std::vector<int32_t>& columns) {
  const auto* values = static_cast<const double*>(row.values);
  OrderedSum sum(true);
  const int32_t* next = columns.data();
  for (size_t i = 0; i < row.columns.size();) {
    const int32_t col = std::min(row.columns[i], *next);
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

/// A center and some rows, without the columns in which all of them are zero. Each of the others keeps its partial sum
/// and its turn there, so the kernel of dense rows gives the same bits.
class Squeezed {
 public:
  Squeezed(const SparseRows& rows, int64_t cols, RowScratch& scratch) : rows_(rows), cols_(cols), scratch_(scratch) {}

  void measure(const Kernel<kernels::PairDistances>& kernel, const double* center, std::span<const int64_t> rows,
               double* out) {
    const int64_t width = squeeze(center, rows);
    rows_.with_type([&]<class T>(T) {
      // Between the calls of the kernel, the tile is all zeros.
      T* tile = reinterpret_cast<T*>(tile_.reserve(kTileRows * width * kBytes<T>, std::byte{0}));
      for (size_t first = 0; first < rows.size(); first += kTileRows) {
        const auto some = rows.subspan(first, std::min<size_t>(kTileRows, rows.size() - first));
        const int64_t count = std::ssize(some);
        for_entries<T>(some, [&](int64_t i, int32_t col, T value) { tile[i * width + places_[col]] = value; });
        kernel({Array::matrix(tile, count, width), all_rows(count), Array::matrix(center_.data(), 1, width),
                zeros(count), std::span(out + first, count)});
        for_entries<T>(some, [&](int64_t i, int32_t col, T) { tile[i * width + places_[col]] = 0; });
      }
    });
  }

 private:
  static constexpr int32_t kTileRows = 4, kSums = 8;

  template <class T>
  void for_entries(std::span<const int64_t> rows, const auto& visit) const {
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      const auto [columns, values] = rows_.read(rows[i], rows_.type(), scratch_);
      for (size_t j = 0; j < columns.size(); ++j) visit(i, columns[j], static_cast<const T*>(values)[j]);
    }
  }

  /// Gives each column its place, and returns the width.
  int64_t squeeze(const double* center, std::span<const int64_t> rows) {
    int32_t* places = places_.reserve(cols_);
    double* kept = center_.reserve(round_up(cols_, kSums));
    std::fill_n(places, cols_, 0);
    rows_.with_type([&]<class T>(T) { for_entries<T>(rows, [&](int64_t, int32_t col, T) { places[col] = 1; }); });
    std::array<int32_t, kSums> next{};
    std::iota(next.begin(), next.end(), 0);
    for (int64_t col = 0; col < cols_; ++col) {
      int32_t& place = next[col % kSums];
      const uint64_t used = std::bit_cast<uint64_t>(center[col]) | static_cast<uint64_t>(places[col]);
      kept[places[col] = place] = center[col];
      place += kSums * static_cast<int32_t>(used != 0);
    }
    const int64_t width = std::ranges::max(next) / kSums * kSums;
    for (const int32_t end : next) {
      for (int64_t place = end; place < width; place += kSums) kept[place] = 0;
    }
    return width;
  }

  const SparseRows& rows_;
  int64_t cols_;
  RowScratch& scratch_;
  Storage<int32_t> places_;
  Storage<double> center_;
  Storage<std::byte> tile_;
};

}  // namespace

/// It takes the pairs center by center, so that each is looked at once and then stays in cache.
void Distances::of_sparse_rows(int64_t begin, Indices picks, const Array& centers, const int32_t* labels, double* out,
                               RowScratch& scratch) const {
  const int64_t cols = rows_.cols();
  const bool wide = cols > kNarrowCols, cosine = metric_ == Metric::cosine;
  if (!cosine && cols <= kShortCols) return of_dense_rows(begin, picks, centers, labels, out, scratch);

  std::vector<int32_t> order(picks.size()), columns;
  std::iota(order.begin(), order.end(), 0);
  if (!std::is_sorted(labels, labels + picks.size()))
    std::ranges::sort(order, {}, [&](int32_t i) { return labels[i]; });
  Squeezed squeezed(*rows_.sparse(), cols, scratch);
  std::vector<int64_t> rows;
  std::vector<double> found;
  for (size_t first = 0; first < order.size(); first += rows.size()) {
    const int32_t label = labels[order[first]];
    rows.clear();
    for (size_t i = first; i < order.size() && labels[order[i]] == label; ++i) rows.push_back(begin + picks[order[i]]);
    found.resize(rows.size());
    const double* center = static_cast<const double*>(centers.data) + label * centers.dims[1].stride;
    const auto read = [&](int64_t row) { return rows_.sparse()->read(row, ElementType::float64, scratch); };
    if (cosine) {
      list_columns(center, static_cast<int32_t>(cols), cols, columns);
      OrderedSum squares(wide);
      for (const int32_t col : Indices(columns).first(columns.size() - 1)) squares.add(col, center[col] * center[col]);
      const double square = squares.total();
      for (size_t i = 0; i < rows.size(); ++i) found[i] = cosine_distance(read(rows[i]), center, square, wide);
    } else if (list_columns(center, static_cast<int32_t>(cols), cols / kColumnsInStep, columns)) {
      for (size_t i = 0; i < rows.size(); ++i) found[i] = squared_distance(read(rows[i]), center, columns);
    } else {
      squeezed.measure(kernel_, center, rows, found.data());
    }
    for (size_t i = 0; i < rows.size(); ++i) out[order[first + i]] = found[i];
  }
}

}  // namespace nearkit::detail

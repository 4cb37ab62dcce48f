// Every number and rule here is part of a seeded fit's bits, but for those that share out threads and memory.
#include "jobs/kmeans/hierarchical.h"

#include <numeric>

#include "jobs/blocks/assign.h"
#include "jobs/blocks/gather.h"
#include "jobs/kmeans/kmeans.h"
#include "jobs/kmeans/many_fits.h"

namespace nearkit::detail {
namespace {

constexpr int kIterations = 5;

/// A fit takes one row in so many of the whole data at most, and this many rows for each of its centers. It takes
/// kLeastRows for each in any case, if there are so many.
constexpr int64_t kSampleShare = 4, kMostRows = 256, kLeastRows = 8;

/// The rows that have weight, by their cells.
struct Cells {
  std::vector<int64_t> offsets, rows;

  [[nodiscard]] int64_t count() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] std::span<const int64_t> operator[](int64_t cell) const {
    return std::span(rows).subspan(offsets[cell], offsets[cell + 1] - offsets[cell]);
  }
};

/// Leaves out the cells without a row.
Cells group_cells(const Dataset& dataset, std::vector<int32_t> labels, int64_t count) {
  Storage<double> scratch;
  for (int64_t begin = 0; dataset.weights.given() && begin < dataset.rows(); begin += kMaxBlockRows) {
    const Indices picks = all_rows(std::min<int64_t>(kMaxBlockRows, dataset.rows() - begin));
    const std::span<const double> weights = dataset.weights.gather(begin, picks, scratch);
    for (const int32_t i : picks) labels[begin + i] = weights[i] > 0 ? labels[begin + i] : -1;
  }
  Cells cells{std::vector<int64_t>(count + 1), {}};
  for (const int32_t label : labels) cells.offsets[label + 1] += label >= 0 ? 1 : 0;
  std::partial_sum(cells.offsets.begin(), cells.offsets.end(), cells.offsets.begin());
  cells.rows.resize(cells.offsets.back());
  std::vector<int64_t> next = cells.offsets;
  for (int64_t row = 0; row < dataset.rows(); ++row) {
    if (labels[row] >= 0) cells.rows[next[labels[row]]++] = row;
  }
  cells.offsets.erase(std::ranges::unique(cells.offsets).begin(), cells.offsets.end());
  return cells;
}

/// Where each cell's centers begin, and last their number. A cell gets one, and then a share of the others by its other
/// rows, so never more than it has rows.
std::vector<int64_t> share_out(const Cells& cells, int64_t k) {
  __extension__ using Wide = __int128;
  const int64_t rows = std::ssize(cells.rows) - cells.count(), centers = std::min(k - cells.count(), rows);
  std::vector<int64_t> firsts;
  for (int64_t cell = 0; cell <= cells.count(); ++cell) {
    firsts.push_back(cell +
                     static_cast<int64_t>(Wide{centers} * (cells.offsets[cell] - cell) / std::max<int64_t>(rows, 1)));
  }
  return firsts;
}

class Splitter {
 public:
  Splitter(Context& context, const Dataset& dataset, int candidates)
      : context_(context), dataset_(dataset), candidates_(candidates) {}

  /// What fit() allocates for some of so many rows.
  [[nodiscard]] int64_t bytes(int64_t rows, int64_t k, int threads) const {
    const int64_t sample = sample_size(rows, k);
    return copy_bytes(sample) + least_fit_bytes(dataset_, sample, k, threads);
  }

  /// Fits k centers to evenly spread ones of these rows, within the allowance.
  [[nodiscard]] Matrix<double> fit(std::span<const int64_t> rows, int64_t k, uint64_t seed,
                                   const Allowance& allowance) const {
    const int64_t count = sample_size(std::ssize(rows), k);
    Context inner(context_, {.threads = allowance.threads, .memory = allowance.memory - copy_bytes(count)});
    std::vector<int64_t> sample(count);
    const int64_t step = std::ssize(rows) / count, rest = std::ssize(rows) % count;
    for (int64_t i = 0, at = 0, carry = 0; i < count; ++i, carry += rest, at += step + carry / count, carry %= count) {
      sample[i] = rows[at];
    }
    const MatrixView& all = dataset_.raw.view();
    const int64_t size = element_size(all.type());
    const Storage<std::byte> copy(count * all.cols() * size);
    copy_rows(inner, all, sample, copy.data());
    std::vector<double> weights;
    Storage<double> scratch;
    for (const int64_t row : dataset_.weights.given() ? sample : std::span<const int64_t>()) {
      weights.push_back(dataset_.weights.gather(row, zeros(1), scratch)[0]);
    }
    const Dataset own = make_dataset(inner, {copy.data(), all.type(), count, all.cols(), all.cols() * size, size},
                                     dataset_.metric, weights);
    return kmeans(inner, own, k,
                  {.candidates = candidates_, .max_iter = kIterations, .min_improvement = 0, .seed = seed})
        .centers;
  }

  [[nodiscard]] int64_t sample_size(int64_t rows, int64_t k) const {
    return std::min(rows, std::clamp(dataset_.rows() / kSampleShare, kLeastRows * k, kMostRows * k));
  }

 private:
  [[nodiscard]] int64_t copy_bytes(int64_t rows) const {
    return rows * (dataset_.cols() * element_size(dataset_.raw.view().type()) + kBytes<int64_t, double>);
  }

  Context& context_;
  const Dataset& dataset_;
  int candidates_;
};

}  // namespace

Matrix<double> hierarchical_centers(Context& context, const Dataset& dataset, int64_t k, int candidates,
                                    Random random) {
  const int workers = context.workers();
  Context host(context, {.threads = workers, .memory = context.memory_limit(), .host_only = true, .reports = true});
  // The lists of rows take the place of what k-means++ keeps for each, which is counted already.
  const Splitter splitter(host, dataset, candidates);

  context.report({"seeding", 0, k});
  Cells cells = group_cells(dataset, std::vector<int32_t>(dataset.rows()), 1);
  const int64_t rows = std::ssize(cells.rows), coarse_count = std::min<int64_t>(std::llround(std::sqrt(k)), rows);
  const Allowance all{workers, room_for_fits(context, splitter.bytes(rows, coarse_count, workers))};
  const Matrix<double> coarse = splitter.fit(cells.rows, coarse_count, random.next(), all);
  cells = {};
  Context labelling(host, all);
  cells = group_cells(dataset, nearest_centers(labelling, dataset, coarse), coarse_count);

  const std::vector<int64_t> firsts = share_out(cells, k);
  std::vector<FitSize> sizes;
  int64_t neediest = 0;
  for (int64_t cell = 0; cell < cells.count(); ++cell) {
    const int64_t size = std::ssize(cells[cell]), share = firsts[cell + 1] - firsts[cell];
    sizes.push_back({splitter.sample_size(size, share), dataset.cols(), share, splitter.bytes(size, share, 1)});
    neediest = std::max(neediest, splitter.bytes(size, share, workers));
  }

  Matrix<double> centers{k, dataset.cols(), std::vector<double>(k * dataset.cols())};
  const uint64_t seed = random.next();
  fit_many(host, "seeding", sizes, room_for_fits(context, neediest), [&](int64_t cell, const Allowance& own, int) {
    std::ranges::copy(splitter.fit(cells[cell], sizes[cell].k, seed + cell, own).values, &centers(firsts[cell], 0));
  });
  for (int64_t i = firsts.back(); i < k; ++i) std::copy_n(&centers(0, 0), centers.cols, &centers(i, 0));
  return centers;
}

}  // namespace nearkit::detail

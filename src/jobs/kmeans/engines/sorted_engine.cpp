// The engine for one column. Once that is sorted, the rows that a point can win are a stretch.
// Rounding never reverses an order, so of two points on one side of a row, the further has no smaller float64 distance.
#include <numeric>

#include "data/sorted_column.h"
#include "jobs/blocks/assign.h"
#include "jobs/kmeans/engines/engine.h"

namespace nearkit::detail {
namespace {

/// Places in the sorted column.
struct Stretch {
  int64_t begin = 0, end = 0;
};

double square(double x) { return x * x; }

class SortedPartition final : public Partition {
 public:
  SortedPartition(Context& context, const Dataset& dataset, const SortedColumn& sorted, int64_t k)
      : Partition(context, dataset, k), sorted_(sorted), labels_(dataset.rows()), order_(k), owned_(k) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  void relabel(const Matrix<double>& centers, std::span<const double> /*squared_shifts*/) override {
    if (!label_stretches(centers.values)) {
      labels_ = nearest_centers(context_, dataset_, centers);
      std::ranges::fill(owned_, Stretch());
    }
    sums_.update(labels_.data(), summed_.empty() ? nullptr : summed_.data());
    if (summed_.empty()) summed_ = labels_;
  }

  ExactSum inertia(const Matrix<double>& centers) override {
    return sum_of_distances(context_, dataset_, centers, labels_.data());
  }

  FarRows farthest(const Matrix<double>& centers, int64_t count) override {
    return farthest_rows(context_, dataset_, centers, labels_.data(), count);
  }

  std::vector<int32_t> take_labels() override { return std::move(labels_); }

 private:
  /// False if two centers are so close that a row on one side of both could find them equally far.
  bool label_stretches(const std::vector<double>& centers) {
    const auto rank = [&](int32_t label) { return std::pair(centers[label], label); };
    if (!std::ranges::is_sorted(order_, {}, rank)) std::ranges::sort(order_, {}, rank);
    const double* values = sorted_.values.data();
    const int64_t rows = dataset_.rows();
    const double span = std::max(values[rows - 1], centers[order_.back()]) - std::min(values[0], centers[order_[0]]);

    int32_t left = order_[0];
    int64_t begin = 0;
    for (const int32_t right : Indices(order_).subspan(1)) {
      const double low = centers[left], high = centers[right];
      if (low == high) {
        owned_[right] = {};
        continue;
      }
      if (high - low < span * 0x1p-48 + 0x1p-500) return false;
      const auto goes_left = [&](int64_t at) {
        return std::pair(square(values[at] - low), left) < std::pair(square(values[at] - high), right);
      };
      // A border seldom moves far.
      int64_t end = std::max(begin, owned_[left].end);
      while (end > begin && !goes_left(end - 1)) --end;
      while (end < rows && goes_left(end)) ++end;
      give(std::exchange(left, right), {std::exchange(begin, end), end});
    }
    give(left, {begin, rows});
    return true;
  }

  /// Writes only the labels that change.
  void give(int32_t label, Stretch now) {
    const Stretch before = std::exchange(owned_[label], now);
    for (int64_t at = now.begin; at < std::min(now.end, before.begin); ++at) labels_[sorted_.rows[at]] = label;
    for (int64_t at = std::max(now.begin, before.end); at < now.end; ++at) labels_[sorted_.rows[at]] = label;
  }

  const SortedColumn& sorted_;
  std::vector<int32_t> labels_, summed_;
  std::vector<int32_t> order_;  // The labels, by their centers.
  std::vector<Stretch> owned_;
};

class SortedEngine final : public PassEngine {
 public:
  SortedEngine(Context& context, const Dataset& dataset) : sorted_(context, dataset.raw) {}

  std::unique_ptr<SeedRounds> rounds(Shard& shard) override { return sorted_rounds(shard, sorted_); }

  std::unique_ptr<Partition> partition(Shard& shard, const Matrix<double>& centers) override {
    return std::make_unique<SortedPartition>(shard.context(), shard.dataset(), sorted_, centers.rows);
  }

 private:
  SortedColumn sorted_;
};

}  // namespace

std::unique_ptr<Engine> sorted_engine(Context& context, const Dataset& dataset) {
  const bool suits = dataset.cols() == 1 && dataset.metric == Metric::l2 && dataset.raw.sparse() == nullptr &&
                     dataset.rows() <= INT32_MAX - kRowPadding;
  if (!suits || !context.optional_memory(2 * dataset.rows() * SortedColumn::kRowBytes)) return nullptr;
  return std::make_unique<SortedEngine>(context, dataset);
}

}  // namespace nearkit::detail

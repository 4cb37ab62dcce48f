#include "jobs/kmeans/farthest.h"

#include <unordered_map>

#include "data/hash.h"
#include "data/top_k.h"
#include "sums/score.h"

namespace nearkit::detail {
namespace {

/// The farthest distinct points among those offered.
class FarthestPoints {
 public:
  FarthestPoints(const Rows& points, int64_t count)
      : points_(&points), count_(count), row_(points.cols()), other_(points.cols()) {
    farthest_.reset(count, {0, 0});
  }

  /// Of equal points, the earliest has to come first.
  void offer(int64_t row, double distance) {
    const Rank rank{-distance, row};
    if (rank >= farthest_.cutoff()) return;
    points_->fetch(row, row_.data(), scratch_);
    const uint64_t hash = hash_row(row_);
    for (auto [held, end] = by_hash_.equal_range(hash); held != end; ++held) {
      // Equal points have equal distances, but under cosine only if the rows behind them are equal too.
      if (held->second.first != rank.first) continue;
      points_->fetch(held->second.second, other_.data(), scratch_);
      if (other_ == row_) return;
    }
    farthest_.add(rank);
    by_hash_.emplace(hash, rank);
    if (std::ssize(by_hash_) > 2 * count_)
      std::erase_if(by_hash_, [&](const auto& held) { return held.second > farthest_.cutoff(); });
  }

  void merge(FarthestPoints& other) {
    std::vector<Rank> both;
    std::ranges::merge(farthest_.sorted(), other.farthest_.sorted(), std::back_inserter(both));
    *this = {*points_, count_};
    for (const auto& [negated, row] : both) offer(row, -negated);
  }

  FarRows rows() {
    FarRows found{{}, {0, points_->cols()}};
    for (const auto& [negated, row] : farthest_.sorted()) {
      points_->fetch(row, row_.data(), scratch_);
      found.points.values.insert(found.points.values.end(), row_.begin(), row_.end());
      found.distances.push_back(-negated);
      ++found.points.rows;
    }
    return found;
  }

 private:
  using Rank = std::pair<double, int64_t>;  // Minus the distance, and the row.

  const Rows* points_;
  int64_t count_;
  TopK<Rank> farthest_;
  std::unordered_multimap<uint64_t, Rank> by_hash_;  // Also holds some that have dropped out.
  std::vector<double> row_, other_;
  RowScratch scratch_;
};

}  // namespace

void FarRows::merge(const FarRows& later, int64_t count) {
  if (later.points.rows == 0) return;
  distances.insert(distances.end(), later.distances.begin(), later.distances.end());
  points.values.insert(points.values.end(), later.points.values.begin(), later.points.values.end());
  const Rows both(MatrixView(points.values.data(), std::ssize(distances), later.points.cols));
  FarthestPoints farthest(both, count);
  for (int64_t row = 0; row < both.count(); ++row) farthest.offer(row, distances[row]);
  *this = farthest.rows();
}

FarRows farthest_rows(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                      int64_t count) {
  std::vector<FarthestPoints> lists;
  lists.reserve(context.workers());
  for (int worker = 0; worker < context.workers(); ++worker) lists.emplace_back(dataset.points, count);
  PerWorker<Storage<double>> scratch(context);
  const double on_center = on_center_distance(dataset);
  const auto offer = [&](const Block& block, std::span<const double> distances, int worker) {
    const std::span<const double> weights = dataset.weights.gather(block.begin, all_rows(block.size), scratch[worker]);
    for (int i = 0; i < block.size; ++i) {
      if (distances[i] > on_center && weights[i] > 0) lists[worker].offer(block.begin + i, distances[i]);
    }
  };
  for_each_distance(context, dataset, centers, labels, offer);
  for (size_t worker = 1; worker < lists.size(); ++worker) lists[0].merge(lists[worker]);
  return lists[0].rows();
}

}  // namespace nearkit::detail

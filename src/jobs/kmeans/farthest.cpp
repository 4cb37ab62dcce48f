#include "jobs/kmeans/farthest.h"

#include "data/hash.h"
#include "sums/score.h"

namespace nearkit::detail {

FarthestPoints::FarthestPoints(const Rows& points, int64_t count)
    : points_(&points), count_(count), row_(points.cols()), other_(points.cols()) {
  farthest_.reset(count, {0, 0});
}

void FarthestPoints::offer(int64_t row, double distance) {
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

void FarthestPoints::offer(const Dataset& dataset, int64_t begin, Indices picks, const double* distances) {
  const double on_center = on_center_distance(dataset);
  const std::span<const double> weights = dataset.weights.gather(begin, picks, weights_);
  for (size_t i = 0; i < picks.size(); ++i) {
    if (distances[i] > on_center && weights[i] > 0) offer(begin + picks[i], distances[i]);
  }
}

void FarthestPoints::merge(FarthestPoints& other) {
  std::vector<Rank> both;
  std::ranges::merge(farthest_.sorted(), other.farthest_.sorted(), std::back_inserter(both));
  *this = {*points_, count_};
  for (const auto& [negated, row] : both) offer(row, -negated);
}

double FarthestPoints::cutoff() {
  farthest_.thin();
  return -farthest_.cutoff().first;
}

FarRows FarthestPoints::rows() {
  FarRows found{{}, {0, points_->cols()}};
  for (const auto& [negated, row] : farthest_.sorted()) {
    points_->fetch(row, row_.data(), scratch_);
    found.points.values.insert(found.points.values.end(), row_.begin(), row_.end());
    found.distances.push_back(-negated);
    ++found.points.rows;
  }
  return found;
}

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
  for_each_distance(context, dataset, centers, labels,
                    [&](const Block& block, std::span<const double> distances, int worker) {
                      lists[worker].offer(dataset, block.begin, all_rows(block.size), distances.data());
                    });
  for (size_t worker = 1; worker < lists.size(); ++worker) lists[0].merge(lists[worker]);
  return lists[0].rows();
}

}  // namespace nearkit::detail

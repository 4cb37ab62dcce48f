#include "kmeans/farthest.h"

#include "kmeans/row_hash.h"
#include "sums/score.h"

namespace nearkit::detail {

void Shortlist::offer(const Rank& rank) {
  if (std::ssize(hashes_) == capacity_ && hashes_.rbegin()->first < rank) return;
  const Rows& points = dataset_->points;
  row_.resize(points.cols());
  other_.resize(points.cols());
  points.fetch(rank.second, row_.data(), scratch_);
  const uint64_t hash = hash_row(row_);
  // Equal rows have equal distances, and the earliest stands for them all.
  for (auto it = hashes_.lower_bound({rank.first, 0}); it != hashes_.end() && it->first.first == rank.first; ++it) {
    if (it->second != hash) continue;
    points.fetch(it->first.second, other_.data(), scratch_);
    if (other_ != row_) continue;
    if (it->first < rank) return;
    hashes_.erase(it);
    break;
  }
  hashes_.emplace(rank, hash);
  if (std::ssize(hashes_) > capacity_) hashes_.erase(std::prev(hashes_.end()));
}

void Shortlist::offer(int64_t begin, Picks picks, const double* distances) {
  // The cosine formula can put a row this far from a center in its very direction.
  const double on_center = dataset_->metric == Metric::cosine ? static_cast<double>(dataset_->cols() + 8) * 0x1p-52 : 0;
  const std::span<const double> weights = dataset_->weights.gather(begin, picks, weights_);
  for (size_t i = 0; i < picks.size(); ++i) {
    if (distances[i] > on_center && weights[i] > 0) offer({-distances[i], begin + picks[i]});
  }
}

void Shortlist::merge(const Shortlist& other) {
  for (const auto& [rank, hash] : other.hashes_) offer(rank);
}

Matrix<double> Shortlist::points() const {
  const int64_t count = std::ssize(hashes_), cols = dataset_->cols();
  Matrix<double> rows{count, cols, std::vector<double>(count * cols)};
  RowScratch scratch;
  int64_t i = 0;
  for (const auto& [rank, hash] : hashes_) dataset_->points.fetch(rank.second, &rows(i++, 0), scratch);
  return rows;
}

Matrix<double> farthest_rows(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                             const int32_t* labels, int64_t count) {
  std::vector<Shortlist> lists;
  lists.reserve(context.workers());
  for (int worker = 0; worker < context.workers(); ++worker) lists.emplace_back(dataset, count);
  for_each_distance(context, dataset, centers, labels,
                    [&](const Block& block, std::span<const double> distances, int worker) {
                      lists[worker].offer(block.begin, all_rows(block.size), distances.data());
                    });
  for (size_t worker = 1; worker < lists.size(); ++worker) lists[0].merge(lists[worker]);
  return lists[0].points();
}

}  // namespace nearkit::detail

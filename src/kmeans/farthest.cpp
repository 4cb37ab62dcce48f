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

FarRows Shortlist::rows() const {
  const int64_t count = std::ssize(hashes_), cols = dataset_->cols();
  FarRows found{{}, {count, cols, std::vector<double>(count * cols)}};
  RowScratch scratch;
  for (const auto& [rank, hash] : hashes_) {
    dataset_->points.fetch(rank.second, &found.points(std::ssize(found.distances), 0), scratch);
    found.distances.push_back(-rank.first);
  }
  return found;
}

void FarRows::merge(const FarRows& later, int64_t count) {
  if (later.points.rows == 0) return;
  const int64_t cols = later.points.cols;
  FarRows all{{}, {0, cols}};
  for (int64_t i = 0, j = 0; all.points.rows < count && (i < points.rows || j < later.points.rows);) {
    const bool own = j == later.points.rows || (i < points.rows && distances[i] >= later.distances[j]);
    const double distance = own ? distances[i] : later.distances[j];
    const double* point = own ? &points(i++, 0) : &later.points(j++, 0);
    bool repeats = false;
    for (int64_t at = i - 1; !own && !repeats && at >= 0 && distances[at] == distance; --at) {
      repeats = std::equal(point, point + cols, &points(at, 0));
    }
    if (repeats) continue;
    all.distances.push_back(distance);
    all.points.values.insert(all.points.values.end(), point, point + cols);
    ++all.points.rows;
  }
  *this = std::move(all);
}

FarRows farthest_rows(Context& context, const Dataset& dataset, const Matrix<double>& centers, const int32_t* labels,
                      int64_t count) {
  std::vector<Shortlist> lists;
  lists.reserve(context.workers());
  for (int worker = 0; worker < context.workers(); ++worker) lists.emplace_back(dataset, count);
  for_each_distance(context, dataset, centers, labels,
                    [&](const Block& block, std::span<const double> distances, int worker) {
                      lists[worker].offer(block.begin, all_rows(block.size), distances.data());
                    });
  for (size_t worker = 1; worker < lists.size(); ++worker) lists[0].merge(lists[worker]);
  return lists[0].rows();
}

}  // namespace nearkit::detail

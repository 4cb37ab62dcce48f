#include "kmeans/farthest.h"

#include <map>

#include "kmeans/row_hash.h"
#include "sums/score.h"

namespace nearkit::detail {
namespace {

/// The farthest distinct rows among those offered. Rows at the same distance must come in rising order.
class Shortlist {
 public:
  using Rank = std::pair<double, int64_t>;  // Minus the distance, and the row.

  void offer(const Rows& points, int64_t capacity, const Rank& rank) {
    if (std::ssize(hashes_) == capacity && hashes_.rbegin()->first < rank) return;
    row_.resize(points.cols());
    other_.resize(points.cols());
    points.fetch(rank.second, row_.data(), scratch_);
    const uint64_t hash = hash_row(row_);
    // Equal rows have equal distances.
    for (auto it = hashes_.lower_bound({rank.first, 0}); it != hashes_.end() && it->first.first == rank.first; ++it) {
      if (it->second != hash) continue;
      points.fetch(it->first.second, other_.data(), scratch_);
      if (other_ == row_) return;
    }
    hashes_.emplace(rank, hash);
    if (std::ssize(hashes_) > capacity) hashes_.erase(std::prev(hashes_.end()));
  }

  [[nodiscard]] const std::map<Rank, uint64_t>& entries() const { return hashes_; }

 private:
  std::map<Rank, uint64_t> hashes_;
  std::vector<double> row_, other_;
  RowScratch scratch_;
};

}  // namespace

Matrix<double> farthest_rows(Context& context, const Dataset& dataset, const Matrix<double>& centers,
                             const int32_t* labels, int64_t count) {
  // The cosine formula can put a row this far from a center in its very direction.
  const double on_center = dataset.metric == Metric::cosine ? static_cast<double>(dataset.cols() + 8) * 0x1p-52 : 0;
  PerWorker<Shortlist> lists(context);
  PerWorker<Storage<double>> weight_scratch(context);
  for_each_distance(context, dataset, centers, labels,
                    [&](const Block& block, std::span<const double> distances, int worker) {
                      const std::span<const double> weights =
                          dataset.weights.gather(block.begin, all_rows(block.size), weight_scratch[worker]);
                      for (int i = 0; i < block.size; ++i) {
                        if (distances[i] > on_center && weights[i] > 0)
                          lists[worker].offer(dataset.points, count, {-distances[i], block.begin + i});
                      }
                    });

  std::map<Shortlist::Rank, uint64_t> all;
  for (int worker = 0; worker < lists.size(); ++worker)
    all.insert(lists[worker].entries().begin(), lists[worker].entries().end());
  Shortlist merged;
  for (const auto& [rank, hash] : all) merged.offer(dataset.points, count, rank);

  const int64_t found = std::ssize(merged.entries());
  Matrix<double> rows{found, dataset.cols(), std::vector<double>(found * dataset.cols())};
  RowScratch scratch;
  int64_t i = 0;
  for (const auto& [rank, hash] : merged.entries()) dataset.points.fetch(rank.second, &rows(i++, 0), scratch);
  return rows;
}

}  // namespace nearkit::detail

// The exact nearest centers for runs of rows in boxes, each with a short list of centers of its own. Runs are gathered
// so that the kernel gets many at once.
#pragma once

#include "kernels/distances.h"
#include "search/boxes.h"

namespace nearkit::detail {

/// One thread's.
class RunLabeler {
 public:
  RunLabeler(Target target, const Boxes& boxes)
      : rows_(boxes.dataset().raw.view()), nearest_(target, rows_.type()), tile_rows_(nearest_.parameter("tile")) {}

  /// The labels rise.
  void add(const Block& run, Indices labels) {
    for (int row = 0; row < run.size; row += tile_rows_) {
      tiles_.push_back({static_cast<int32_t>(run.begin + row), static_cast<int32_t>(candidates_.size()),
                        static_cast<int32_t>(labels.size())});
    }
    candidates_.insert(candidates_.end(), labels.begin(), labels.end());
    runs_.push_back(run);
  }

  /// Whether the results would no longer fit in the first cache.
  [[nodiscard]] bool full() const { return std::ssize(tiles_) * tile_rows_ >= kMaxBlockRows / 2; }

  /// Calls visit(run, labels, distances) for the runs that were added, and forgets them.
  template <class Visit>
  void finish(const Array& centers, const Visit& visit) {
    const int64_t tiles = std::ssize(tiles_), room = round_up(tiles * tile_rows_, kMaxBlockRows);
    if (tiles == 0) return;
    nearest_({.rows = Array(rows_.data(), rows_.type(), {{rows_.cols()}, {rows_.rows() + tile_rows_, rows_.cols()}}),
              .tiles = Array::matrix(tiles_[0].data(), tiles, 3),
              .candidates = candidates_,
              .centers = centers,
              .labels = Array::matrix(labels_.reserve(room), tiles, tile_rows_),
              .distances = Array::matrix(distances_.reserve(room), tiles, tile_rows_)});
    for (int64_t at = 0; const Block& run : runs_) {
      visit(run, &labels_[at], &distances_[at]);
      at += (run.size + tile_rows_ - 1) & -tile_rows_;
    }
    tiles_.clear();
    candidates_.clear();
    runs_.clear();
  }

 private:
  MatrixView rows_;
  Kernel<kernels::NearestListed> nearest_;
  int tile_rows_;  // A power of two.
  std::vector<std::array<int32_t, 3>> tiles_;
  std::vector<int32_t> candidates_;
  std::vector<Block> runs_;
  Storage<int32_t> labels_;
  Storage<double> distances_;
};

}  // namespace nearkit::detail

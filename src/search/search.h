// Screen, then confirm: the exact nearest center for the rows of one block.
#pragma once

#include <array>
#include <vector>

#include "data/distances.h"
#include "search/screen.h"

namespace nearkit::detail {

/// The rows of a block to search, and for each group those that it might win. All lists rise.
struct Scans {
  Picks rows;
  std::array<Picks, kMaxGroups> by_group;

  /// Every row against every group.
  static Scans all(const Block& block) {
    Scans scans{.rows = all_rows(block.size), .by_group = {}};
    scans.by_group.fill(scans.rows);
    return scans;
  }
};

/// For each row of a block, in the frame: an upper bound on the distance to its center, and for each group a lower
/// bound on the distance to any other center in it.
struct BlockBounds {
  float *upper, *lower;
  int64_t stride;  // At least the block's size rounded up to kRowPadding.

  [[nodiscard]] float& group(int group, int64_t row) const { return lower[group * stride + row]; }
};

/// What stays the same for all the blocks of a pass.
struct SearchPass {
  const Dataset& dataset;
  const Frame& frame;
  const Distances& distances;
  const Matrix<double>& centers;  // As the exact distance takes them.
  const Groups& groups;
};

/// One thread's search. It keeps its memory from block to block.
class Search {
 public:
  /// Writes the labels of the scanned rows, and their bounds for the scanned groups. `labels` starts at the block
  /// and is padded as the bounds are.
  Effort run(const SearchPass& pass, Screen& screen, const Block& block, const Scans& scans, int32_t* labels,
             const BlockBounds& bounds, int worker);

 private:
  struct Best {
    double distance;
    int32_t label;
  };

  Nearest room_for(int64_t entries);
  void scan_one_group();
  void scan_groups();
  void list_candidates(int group);
  void rescan(int group);
  void add_candidate(int32_t row, int32_t label);
  void confirm();
  [[nodiscard]] double as_square(double distance) const;

  // The arguments of the running call.
  const SearchPass* pass_ = nullptr;
  Screen* screen_ = nullptr;
  Block block_;
  const Scans* scans_ = nullptr;
  int32_t* labels_ = nullptr;
  BlockBounds bounds_{};
  int worker_ = 0;
  Effort effort_;

  // The screen's answers for all the groups, one entry for each scanned row and group.
  Nearest entries_{};
  std::array<int32_t, kMaxGroups> first_entry_{};
  Storage<int32_t> positions_;
  Storage<float> entry_bounds_, gathered_bounds_;

  struct Leader {
    float lowest, runner_up;
    int32_t entry;  // Times kMaxGroups, plus its group.
  };
  Storage<Leader> leaders_;
  Storage<Best> best_;
  Storage<int32_t> doubts_;
  std::vector<int32_t> doubtful_, rescans_, pair_rows_, pair_labels_;
  Storage<double> pair_distances_;
  RowScratch scratch_;
};

}  // namespace nearkit::detail

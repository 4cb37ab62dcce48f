// Screen, then confirm: the exact nearest center for the rows of one block.
#pragma once

#include "data/distances.h"
#include "search/frame.h"
#include "search/host/candidates.h"

namespace nearkit::detail {

/// For each row of a block, in the frame: an upper bound on the distance to its center, and for each group a lower
/// bound on the distance to any other center in it.
struct BlockBounds {
  float *upper, *lower;
  int64_t stride;  // At least the block's size rounded up to kRowPadding.

  [[nodiscard]] float* group(int group) const { return lower + group * stride; }
};

/// The ways to scan a group whose centers are sorted by their shifts: none of them, the first `step`, twice as many,
/// and so on. A row's bound has been lowered by the group's largest shift. For the centers behind prefix p, which moved
/// less, it may be raised again by regained[p].
struct Prefixes {
  static constexpr int kMost = 8;

  int32_t step;
  std::array<float, kMost> regained;  // They rise. Those of prefixes that would hold the whole group are infinite.
};

/// The rows of a block to search, which rise.
struct Scans {
  Indices rows;
  /// One for each group, if the rows' labels and bounds hold. Without them every center is scanned.
  std::span<const Prefixes> prefixes{};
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
///
/// Scans lower each row's upper bound, and leave the leads: ranges of centers that may beat it. Their candidates then
/// meet the row's old center. Bounds rule out most, refined bounds most of the rest, and float64 decides what is left.
class CenterSearch {
 public:
  /// Writes the labels and the bounds of the rows. `labels` starts at the block and is padded as the bounds are.
  WorkCounts run(const SearchPass& pass, Screen& screen, const Block& block, const Scans& scans, int32_t* labels,
                 const BlockBounds& bounds, int worker);

 private:
  static constexpr int32_t kNoLabel = -1;

  /// Leaves out the row's old center. `label` is the center with the bound `lower`, if the scan told that.
  struct Lead {
    int32_t row, label;
    float lower, second;
    CenterRange centers;
  };

  /// Of a row with candidates.
  struct Contest {
    double distance;  // The least in float64 so far, and its center.
    int32_t label;
    int32_t left;  // The candidates that are not ruled out, or -1 if there is no contest.
  };

  void scan_plain(Indices rows);
  void scan_all(Indices rows);
  void scan_prefixes(const Scans& scans);
  void measure_own_centers(Indices rows);
  void scan(Indices rows, CenterRange centers);
  void follow_leads();
  void nominate(int32_t row, int32_t label, float lower);
  void eliminate();
  void confirm();
  void settle();

  void find_nearest(Indices rows, CenterRange centers, const Nearest& found);
  bool refine(Indices rows, Indices labels);
  const double* measure(Indices rows, Indices labels);
  [[nodiscard]] double as_square(double distance) const;
  void bound_loser(int32_t row, int32_t label, float lower) const;

  // The arguments of the running call.
  const SearchPass* pass_ = nullptr;
  Screen* screen_ = nullptr;
  Block block_;
  int32_t* labels_ = nullptr;
  BlockBounds bounds_{};
  int worker_ = 0;

  WorkCounts counts_;
  NearestStorage found_;
  Storage<int32_t> list_, by_prefix_;
  Storage<float> own_lower_, refined_lower_, refined_upper_;
  Storage<Lead> leads_;
  int64_t lead_count_ = 0;
  Storage<Contest> contests_;
  std::vector<int32_t> contested_, candidate_rows_, candidate_labels_;
  std::vector<float> candidate_lower_;
  Storage<double> distances_;
  CandidateLister lister_;
  RowScratch scratch_;
};

}  // namespace nearkit::detail

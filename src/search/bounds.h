// Skipping what cannot change. Each row keeps bounds from one iteration to the next, and is searched again only
// against the groups that they no longer rule out. One group is Hamerly's method, and several are Yinyang.
#pragma once

#include <optional>

#include "search/ladder.h"
#include "search/search.h"

namespace nearkit::detail {

class CarriedBounds {
 public:
  /// The groups and the ladder must outlive this. Unless `everywhere`, a single group's bounds are kept for a sample
  /// of the blocks only, for as long as they would cost more than they save.
  CarriedBounds(Context& context, const Ladder& ladder, const Groups& groups, bool everywhere);

  static int64_t bytes(const Ladder& ladder, int groups);

  /// Whether a single group's bounds could save anything, however few rows they left to scan.
  static bool may_pay(const Costs& costs, int64_t k);

  /// Takes each center's squared movement since the last pass, which is 0 only if it stood still. With none, the
  /// bounds are forgotten, as they must be when the groups change.
  void begin_pass(std::span<const double> squared_shifts);

  /// Loosens the block's bounds by those shifts, and lists what must be scanned. Once for each block and pass.
  Scans scans(const Block& block, const int32_t* labels, int worker);

  /// Where that scan has to leave the block's bounds, if they are kept.
  [[nodiscard]] std::optional<BlockBounds> of(const Block& block) const;

 private:
  struct Worker {
    Storage<uint32_t> doubts;
    Storage<int32_t> lists;
    int64_t rows = 0, doubtful_rows = 0;  // In this pass, among the rows that had bounds.
  };

  [[nodiscard]] bool keeps(const Block& block) const;
  [[nodiscard]] double relative_cost(double doubtful_share) const;

  const Ladder& ladder_;
  const Groups& groups_;
  int64_t stride_;
  bool sampling_, everywhere_;
  double recent_cost_ = 0;
  std::vector<uint8_t> valid_;  // For each block.
  Kernel loosen_;
  Storage<float> bounds_;
  std::vector<float> center_shifts_, group_shifts_;
  PerWorker<Worker> workers_;
};

/// The stride of a block's bounds: padded, and one cache line more so that the groups do not share cache sets.
inline int64_t bounds_stride(const Ladder& ladder) { return round_up(ladder.block_rows(), kRowPadding) + 16; }

}  // namespace nearkit::detail

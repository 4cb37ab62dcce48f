// Skipping what cannot change. Each row keeps bounds from one iteration to the next, and is searched again only
// against the groups that they no longer rule out. One group is Hamerly's method, and several are Yinyang. With
// prefixes, a row meets only those of a group's centers that moved far enough to matter to it.
#pragma once

#include <optional>

#include "search/center_search.h"
#include "search/host/cascade.h"

namespace nearkit::detail {

class CarriedBounds {
 public:
  enum class Kind {
    on_trial,  // One group, kept for a sample of the blocks only for as long as it would cost more than it saves.
    whole,     // One group, for all the blocks.
    prefixes
  };

  /// The groups and the cascade must outlive this.
  CarriedBounds(Context& context, const Cascade& cascade, Groups& groups, Kind kind);

  static int64_t bytes(const Cascade& cascade, int groups);

  /// Whether a single group's bounds could save anything, however few rows they left to scan.
  static bool may_pay(const Costs& costs, int64_t k);

  /// Takes each center's squared movement since the last pass, which is 0 only if it stood still. With none, the
  /// bounds are forgotten. For prefixes, this sorts the groups.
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

  void find_prefixes();
  [[nodiscard]] bool keeps(const Block& block) const;
  [[nodiscard]] double relative_cost(double doubtful_share) const;

  Context& context_;
  const Cascade& cascade_;
  Groups& groups_;
  int64_t stride_;
  bool sampling_, everywhere_;
  double recent_cost_ = 0;
  std::vector<uint8_t> valid_;  // For each block.
  Kernel<kernels::LoosenBounds> loosen_;
  Storage<float> bounds_;
  std::vector<float> center_shifts_, group_shifts_;
  std::vector<Prefixes> prefixes_;
  PerWorker<Worker> workers_;
};

/// The stride of a block's bounds: padded, and one cache line more so that the groups do not share cache sets.
inline int64_t bounds_stride(const Cascade& cascade) { return round_up(cascade.block_rows(), kRowPadding) + 16; }

}  // namespace nearkit::detail

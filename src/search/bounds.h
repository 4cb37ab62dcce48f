// Skipping what cannot change. Each row keeps bounds from one iteration to the next, and is searched again only
// against the groups that they no longer rule out. One group is Hamerly's method, and several are Yinyang.
#pragma once

#include "search/ladder.h"
#include "search/search.h"

namespace nearkit::detail {

class CarriedBounds {
 public:
  /// The groups and the ladder must outlive this.
  CarriedBounds(Context& context, const Ladder& ladder, const Groups& groups);

  static int64_t bytes(const Ladder& ladder, int groups);

  [[nodiscard]] BlockBounds of(const Block& block) const;

  /// Takes each center's squared movement since the last pass. Only a center that stood still has 0.
  void set_shifts(std::span<const double> squared_shifts);

  /// Loosens the block's bounds by those shifts, once, and lists what must be scanned.
  Scans scans(const Block& block, const int32_t* labels, int worker);

 private:
  struct Worker {
    Storage<uint32_t> doubts;
    Storage<int32_t> lists;
  };

  const Frame& frame_;
  const Groups& groups_;
  int64_t stride_;
  Kernel loosen_;
  Storage<float> bounds_;
  std::vector<float> center_shifts_, group_shifts_;
  PerWorker<Worker> workers_;
};

/// The stride of a block's bounds: padded, and one cache line more so that the groups do not share cache sets.
inline int64_t bounds_stride(const Ladder& ladder) { return round_up(ladder.block_rows(), kRowPadding) + 16; }

}  // namespace nearkit::detail

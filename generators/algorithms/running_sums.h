// The running sums of integers that a kernel computes on the way, and the search in them.
#pragma once

#include <functional>

#include "algorithms/common.h"

namespace nearkit::algorithms {

/// A block of the sums has kRunLanes runs of kRunValues.
constexpr int kRunValues = 8, kRunLanes = 128, kRunBlock = kRunValues * kRunLanes;

/// sums(col, block) is the sum of the values up to and with number block * kRunBlock + col. Those past the last are 0.
struct RunningSums {
  Func values{"values"}, run{"run"}, before{"before"}, within{"within"}, share{"share"}, offset{"offset"}, sums{"sums"};
  RDom lanes{0, kRunLanes}, turns;
};

inline RunningSums running_sums(const std::function<Expr(const Expr&)>& value, const Expr& count) {
  RunningSums s;
  const Expr i = block * kRunBlock + col, blocks = (count + kRunBlock - 1) / kRunBlock;
  s.values(col, block) = select(i < count, cast<int64_t>(value(min(i, count - 1))), 0);
  const auto run_up_to = [&](const Expr& which, const Expr& last) {
    Expr total = cast<int64_t>(0);
    for (int j = 0; j < kRunValues; ++j) total += select(j <= last, s.values(which * kRunValues + j, block), 0);
    return total;
  };
  s.run(lane, block) = run_up_to(lane, kRunValues);
  s.before(lane, block) = sum(select(s.lanes < lane, s.run(s.lanes, block), 0));
  s.within(col, block) = s.before(col / kRunValues, block) + run_up_to(col / kRunValues, col % kRunValues);

  s.turns = RDom(0, (blocks + kRunLanes - 1) / kRunLanes);
  const Expr other = s.turns * kRunLanes + lane;
  s.share(lane, block) = sum(select(other < block, s.within(kRunBlock - 1, min(other, blocks - 1)), 0));
  s.offset(block) = sum(s.share(s.lanes, block));
  s.sums(col, block) = s.offset(block) + s.within(col, block);
  return s;
}

/// The sum of the values before number i.
inline Expr sum_before(const ImageParam& sums, const Expr& i) {
  return select(i > 0, sums(clamp(i - 1, 0, extent(sums) - 1)), 0);
}

/// A search looks through fewer than 2^kSearchSteps sums.
constexpr int kSearchSteps = 23;

/// position(row) is the first value whose running sum is above the point. It is 0 unless `wanted`.
struct Position {
  Func position{"position"};
  RDom steps{0, kSearchSteps};
};

inline Position position_in(const ImageParam& sums, const Expr& point, const Expr& wanted) {
  Position s;
  s.steps.where(wanted);
  s.position(row) = 0;
  const Expr further = s.position(row) + ((1 << (kSearchSteps - 1)) >> cast<uint32_t>(s.steps));
  s.position(row) = select(further <= extent(sums) && sum_before(sums, further) <= point, further, s.position(row));
  return s;
}

}  // namespace nearkit::algorithms

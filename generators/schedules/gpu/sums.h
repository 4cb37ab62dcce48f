// Integer sums come out the same in any order, so threads may add to them with atomics.
#pragma once

#include "algorithms/sums.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// A block's threads are kSumCols columns by kSumLanes entries.
inline const int kSumCols = 8, kSumLanes = kThreads / kSumCols;

/// With this few labels, atomics would queue up on the same addresses. Each thread then has a bin for every label
/// in shared memory, 16 KB in all, and a block adds to each sum once for kBinnedEntries entries.
constexpr int kFewLabels = 16, kBinnedEntries = 2048;

/// The loop in which a thread adds its entries to its bins.
inline const RVar bin_steps("bin_steps");

/// Gives a sum over `entries` bins for `lanes` threads to a block. Returns them, and their total over the threads.
inline std::pair<Func, Func> make_bins(const Func& out, Stage sum, const RVar& entries, const RVar& part, int lanes) {
  const RVar in_part("in_part"), slot("slot");
  sum.split(entries, part, in_part, kBinnedEntries, kGuard).split(in_part, bin_steps, slot, lanes);
  Func bins = sum.rfactor({{slot, lane}, {part, block}});
  const Func total = sum.rfactor(part, block);
  drop_guard(out);
  drop_guard(total);
  return {bins, total};
}

inline void schedule_binned_sums(const Func& sums, Stage sum, const RVar& entries) {
  const RVar part("part");
  auto [bins, total] = make_bins(sums, sum, entries, part, kSumLanes);
  sum.atomic()
      .split(col, tile, thread, kSumCols, kGuard)
      .split(center, turn, thread_y, kSumLanes, kGuard)
      .reorder(turn, thread, thread_y, tile, part, limb)
      .gpu_blocks(tile, part, limb)
      .gpu_threads(thread, thread_y);
  total.compute_at(sums, turn);
  bins.compute_at(sums, tile).reorder_storage(col, lane, center, limb, block).bound_storage(col, kSumCols);
  bins.split(col, turn, thread, kSumCols, kGuard).reorder(center, turn, limb, block, thread, lane);
  bins.update().split(col, turn, thread, kSumCols, kGuard).reorder(turn, limb, block, thread, lane);
  for (Stage stage : {Stage(bins), bins.update()}) stage.gpu_threads(thread, lane);
}

/// Gives every thread entries of its own. Each value of `others`, the sum's dimensions besides `center`, gets blocks
/// of its own. Returns the bins.
inline Func schedule_bins_by_thread(const Func& out, Stage sum, const RVar& entries, const std::vector<Var>& others) {
  const RVar part("part");
  auto [bins, total] = make_bins(out, sum, entries, part, kThreads);
  sum.atomic().split(center, turn, thread, kThreads, kGuard);
  std::vector<VarOrRVar> loops{turn, thread, part}, bin_loops{center, block, lane};
  loops.insert(loops.end(), others.begin(), others.end());
  bin_loops.insert(bin_loops.begin() + 1, others.begin(), others.end());
  sum.reorder(loops).gpu_blocks(part).gpu_threads(thread);
  for (const Var& other : others) sum.gpu_blocks(other);
  total.compute_at(out, turn);

  std::vector<Var> storage{lane, center, block};
  storage.insert(storage.end(), others.begin(), others.end());
  bins.compute_at(out, part).reorder_storage(storage).reorder(bin_loops).gpu_threads(lane);
  // Where the label picks the bin, `center` is no loop of the update.
  bin_loops[0] = bin_steps;
  if (bins.update_args()[others.size()].as<Internal::Variable>() != nullptr)
    bin_loops.insert(bin_loops.begin(), center);
  bins.update().reorder(bin_loops).gpu_threads(lane);
  return bins;
}

inline void schedule(algorithms::Aggregate& s, const Expr& label_count) {
  schedule_binned_sums(s.sums, in_place(s.sums).specialize(label_count <= kFewLabels), s.entries);
  schedule_bins_by_thread(s.counts, in_place(s.counts).specialize(label_count <= kFewLabels), s.entries, {});

  const RVar part("part"), slot("slot");
  s.sums.update()
      .atomic()
      .split(s.entries, part, slot, kSumLanes, kGuard)
      .split(col, turn, thread, kSumCols, kGuard)
      .reorder(turn, limb, thread, slot, part)
      .gpu_blocks(part)
      .gpu_threads(thread, slot);
  s.counts.update().atomic().split(s.entries, part, slot, kThreads, kGuard).gpu_blocks(part).gpu_threads(slot);
}

/// Few rows move, so their atomics seldom meet.
inline void schedule(algorithms::MovedRows& s) {
  const RVar part("part"), slot("slot");
  in_place(s.changes)
      .atomic()
      .split(s.sides.y, part, slot, kSumLanes, kGuard)
      .split(col, turn, thread, kSumCols, kGuard)
      .reorder(s.sides.x, turn, limb, thread, slot, part)
      .unroll(s.sides.x)
      .gpu_blocks(part)
      .gpu_threads(thread, slot);
}

inline void schedule(algorithms::Score& s) { reduce_all(s.total, s.rows); }

inline void schedule(algorithms::Quotients& s, const Func& out) {
  along_rows(out);
  s.total.compute_at(out, turn);
}

}  // namespace nearkit::gpu

// A GPU block takes one block of the scan. All its threads move the values through shared memory with coalesced
// loads and stores, and in between one thread runs along each segment, in the order that the algorithm fixes.
#pragma once

#include "algorithms/scan.h"
#include "schedules/gpu/common.h"

namespace nearkit::gpu {

/// Deals out the values of a block to the threads, with neighbours along a segment.
inline void deal(Stage stage) {
  stage.fuse(lane, algorithms::segment, thread).split(thread, turn, thread, kThreads, kGuard);
  stage.reorder(turn, thread).gpu_threads(thread);
}

/// One element of padding puts the starts of the segments in different banks.
inline Func in_shared_segments(Func f, const Func& out) {
  return f.compute_at(out, block).bound_storage(lane, algorithms::kScanSegment + 1);
}

inline void schedule(algorithms::ScanTotals& s, Func out) {
  using algorithms::segment;
  out.gpu_blocks(block);
  deal(in_shared_segments(s.value, out));
  s.segment_sum.in().compute_at(out, block).gpu_threads(segment);
  s.segment_sum.compute_at(s.segment_sum.in(), segment);

  const RVar steps("steps"), inner("inner");
  Func shares = s.largest.update().split(s.all, steps, inner, algorithms::kScanSegment).rfactor(inner, lane);
  shares.in().compute_at(out, block).gpu_threads(lane);
  shares.compute_at(shares.in(), lane);
  s.largest.compute_at(out, block);
  s.block_sum.compute_at(out, block);
}

inline void schedule(algorithms::ScanSums& s, Func out) {
  using algorithms::segment;
  deal(out.gpu_blocks(block));
  deal(in_shared_segments(s.value, out));
  in_shared_segments(s.local, out);
  s.local.update(0).gpu_threads(segment);
  s.local.update(1).gpu_threads(segment);
  s.start.compute_at(out, block).gpu_threads(segment).update().unscheduled();
}

}  // namespace nearkit::gpu

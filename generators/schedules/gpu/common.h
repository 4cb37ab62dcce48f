// One GPU schedule serves CUDA and OpenCL. Block sizes are constants, because an OpenCL driver may compile a kernel
// again for each size. The long dimension goes to the first block index, as CUDA allows the others only 65,535.
#pragma once

#include <cstdlib>

#include "algorithms/common.h"

namespace nearkit::gpu {

/// `tile` numbers the blocks, `thread` and `thread_y` the threads in one, and `turn` the items of one thread.
inline const Var tile("tile"), thread("thread"), thread_y("thread_y"), turn("turn"), turn_y("turn_y");

/// The threads in a block: THREADS in the target's row, which the build puts in the environment of each run.
inline const int kThreads = [] {
  const char* given = std::getenv("NEARKIT_BLOCK_THREADS");
  return given != nullptr ? std::stoi(given) : 128;
}();
constexpr TailStrategy kGuard = TailStrategy::GuardWithIf;

/// A thread for each value of `v`, in blocks of `threads`.
inline Stage spread(Stage stage, const Var& v, int threads = kThreads) {
  return stage.split(v, tile, thread, threads, kGuard).gpu_blocks(tile).gpu_threads(thread);
}

/// For an update whose entries all write to different places, or atomically.
inline Stage spread_entries(Stage update, const RVar& entries) {
  const RVar part("part"), slot("slot");
  return update.split(entries, part, slot, kThreads, kGuard).gpu_blocks(part).gpu_threads(slot);
}

/// For an output that is updated in place. Its first stage computes nothing, but Halide would take it for a use of
/// the buffer on the host.
inline Stage in_place(Func f) {
  f.gpu_single_thread();
  return f.update();
}

/// For a stage over (col, row): a warp walks along each row, so its loads and stores are coalesced.
inline Stage along_rows(Stage stage) {
  return stage.split(col, turn, thread, 32, kGuard)
      .split(row, tile, thread_y, kThreads / 32, kGuard)
      .reorder(turn, thread, thread_y, tile)
      .gpu_blocks(tile)
      .gpu_threads(thread, thread_y);
}

/// A reduction along a row is shared by this many threads, so a block takes kReducedRows rows.
inline const int kRowThreads = 8, kReducedRows = kThreads / kRowThreads;

/// Schedules out(row), and within its blocks shares(lane, row) in shared memory, with a thread for each.
inline void share_rows(Func shares, Func out) {
  out.split(row, tile, row, kReducedRows, kGuard)
      .split(row, thread_y, thread, kRowThreads, kGuard)
      .gpu_blocks(tile)
      .gpu_threads(thread, thread_y);
  shares.compute_at(out, tile).reorder_storage(lane, row).bound_storage(row, kReducedRows);
  shares.split(row, turn, thread_y, kReducedRows, kGuard).reorder(turn, lane, thread_y).gpu_threads(lane, thread_y);
}

/// Reduces f, of one dimension or none, over a long `r` in any order: by many blocks, one block and one thread. The
/// first has a thread for 64 values or more, which bounds the room for its shares.
inline void reduce_all(Func f, RVar r) {
  const std::vector<Var> args = f.args();
  const Expr blocks = clamp(r.extent() / (64 * kThreads), 1, 128);
  for (const int level : {0, 1}) {
    const Expr threads = level == 0 ? blocks * kThreads : kThreads;
    const RVar steps("steps" + std::to_string(level)), inner("inner" + std::to_string(level));
    Func shares = f.update().split(r, steps, inner, threads, kGuard).rfactor(inner, lane);
    Func stored = shares.in().compute_root();
    if (!args.empty()) stored.reorder(lane, args[0]).reorder_storage(lane, args[0]).gpu_blocks(args[0]);
    spread(stored, lane);
    shares.compute_at(stored, thread);
    r = inner;
  }
  f.compute_root();
  for (Stage stage : {Stage(f), f.update()}) args.empty() ? stage.gpu_single_thread() : stage.gpu_blocks(args[0]);
}

}  // namespace nearkit::gpu

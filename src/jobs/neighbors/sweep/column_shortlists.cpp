#include "jobs/neighbors/sweep/column_shortlists.h"

namespace nearkit::detail {

void ColumnShortlists::reset(RowRange rows) {
  rows_ = rows;
  shortlists_.resize(rows.count);
  limits_.reserve(rows.count);
  const double margin = lists_.base().frame.margin();
  for (int64_t i = 0; i < rows.count; ++i) {
    shortlists_[i].reset(lists_.k(), capacity(lists_.k()), {.allowance = 0x1p23 * margin * margin}, HUGE_VAL);
    limits_[i] = shortlists_[i].limit();
  }
}

double ColumnShortlists::known(int64_t row) const {
  if (row < rows_.begin) return HUGE_VAL;
  const std::lock_guard lock(locks_[row % locks_.size()]);
  return shortlists_[row - rows_.begin].known();
}

void ColumnShortlists::add(int64_t row, std::span<const Candidate> candidates, Scratch& scratch) {
  const std::lock_guard lock(locks_[row % locks_.size()]);
  Shortlist& list = shortlists_[row - rows_.begin];
  for (const Candidate& candidate : candidates) {
    if (candidate.lower > list.limit()) continue;
    list.add(candidate.row, candidate.lower, candidate.upper);
    if (list.crowded()) confirm(row, scratch);
  }
  std::atomic_ref(limits_[row - rows_.begin]).store(list.limit(), std::memory_order_relaxed);
}

void ColumnShortlists::confirm(int64_t row, Scratch& scratch) {
  shortlists_[row - rows_.begin].take(scratch.positions);
  lists_.prefetch(0, scratch.positions);
  lists_.confirm(row, 0, scratch.positions, scratch.lists);
}

void ColumnShortlists::finish(Context& context) {
  PerWorker<Scratch> scratch(context);
  context.for_blocks(rows_.count, 256, [&](const Block& block, int worker) {
    for (int i = 0; i < block.size; ++i) confirm(rows_.begin + block.begin + i, scratch[worker]);
  });
}

}  // namespace nearkit::detail

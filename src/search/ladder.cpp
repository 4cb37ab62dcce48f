#include "search/ladder.h"

#include <atomic>
#include <bit>
#include <mutex>

#include "data/distances.h"
#include "runtime/tuning.h"
#include "search/narrow_screen.h"
#include "search/wide_screen.h"

namespace nearkit::detail {
namespace {

/// A block of more multiplications delays cancellation.
constexpr int64_t kMostBlockWork = int64_t{1} << 31;

/// A transposed tile of wider rows would not fit in cache.
constexpr int64_t kMaxTransposedCols = 8192;

/// Fewer confirmations than this say too little about a screen.
constexpr int64_t kLeastEvidence = 256;

std::vector<ScreenKind> suitable_screens(Target target, const Dataset& dataset, const Methods& methods, int64_t k,
                                         bool stored) {
  if (methods.screen) return {*methods.screen};
  const int64_t cols = dataset.cols();
  if (cols <= kNarrowCols) return {ScreenKind::products, ScreenKind::differences};
  std::vector<ScreenKind> kinds;
  const auto cost = [&](ScreenKind kind) { return Costs(target, dataset, kind, stored).full_scan(k); };
  const bool transposed = k <= target.tuning().transposed_centers && cols <= kMaxTransposedCols &&
                          cost(ScreenKind::products) < cost(ScreenKind::floats);
  const ScreenKind floats = transposed ? ScreenKind::products : ScreenKind::floats;
  // At the best of times, 8 bits leave a doubt in about every other row.
  const double doubts = Costs(target, dataset, ScreenKind::bytes, stored).confirm / 2;
  const bool worth_quantizing = cost(ScreenKind::bytes) + doubts < cost(floats);
  if (cols <= kMaxByteCols && methods.bytes.value_or(worth_quantizing)) kinds.push_back(ScreenKind::bytes);
  kinds.push_back(floats);
  if (cols <= kMaxTransposedCols) kinds.push_back(ScreenKind::differences);
  return kinds;
}

int choose_block_rows(const Context& context, const Dataset& dataset, int64_t k, ScreenKind first) {
  const int64_t cols = dataset.cols(), work = std::max<int64_t>(k, 16) * (cols + 8);
  const Tuning& tuning = context.target().tuning();
  const bool bytes = first == ScreenKind::bytes;
  const int64_t in_cache =
      bytes ? std::min(tuning.block_bytes / cols, tuning.byte_block_rows) : tuning.block_bytes / (4 * cols);
  const int64_t balanced = std::max(dataset.rows() / (8 * int64_t{context.workers()}), tuning.least_block_work / work);
  const int64_t rows = std::clamp<int64_t>(std::min({in_cache, balanced, kMostBlockWork / work}), 1, kMaxBlockRows);
  return static_cast<int>(round_up(rows, cols <= kMaxTransposedCols ? kRowPadding : 8));
}

}  // namespace

Ladder::Ladder(Context& context, const Dataset& dataset, const Methods& methods, int64_t k, bool reused)
    : context_(context), dataset_(dataset), frame_(dataset), reused_(reused) {
  const bool stored = reused || dataset.points.type() == ElementType::uint8;
  for (const ScreenKind kind : suitable_screens(context.target(), dataset, methods, k, stored)) {
    rungs_.push_back({kind, Costs(context.target(), dataset, kind, stored)});
  }
  block_rows_ = choose_block_rows(context, dataset, k, rungs_[0].kind);
}

Screen& Ladder::screen() {
  auto& [kind, costs, screen] = rungs_[rung_];
  if (screen) return *screen;
  if (kind == ScreenKind::bytes || kind == ScreenKind::floats) {
    screen = std::make_unique<WideScreen>(context_, dataset_, frame_, kind, reused_);
  } else {
    screen = std::make_unique<NarrowScreen>(context_, dataset_, frame_, kind);
  }
  return *screen;
}

bool Ladder::pays(const Effort& effort, int64_t group_size) const {
  return rung_ + 1 == rungs_.size() || effort.confirmed < kLeastEvidence ||
         costs().total(effort, group_size) < rungs_[rung_ + 1].costs.scanning(effort, group_size);
}

Effort Ladder::pass(const Matrix<double>& centers, const Groups& groups, const Work& work) {
  // Ties and poor centers fade as a fit goes on, so the cheaper screens get new chances, ever more rarely.
  if (std::has_single_bit(++passes_)) rung_ = 0;

  Effort total;
  std::vector<uint8_t> done(blocks());
  for (;;) {
    Screen& current = screen();
    current.set_centers(centers, groups);
    Effort effort;
    std::mutex mutex;
    std::atomic<bool> given_up = false;
    context_.for_blocks(dataset_.rows(), block_rows_, [&](const Block& block, int worker) {
      if (done[block.index] != 0 || given_up) return;
      const Effort spent = work(current, block, worker);
      const std::lock_guard lock(mutex);
      done[block.index] = 1;
      effort += spent;
      total += spent;
      if (!pays(effort, groups.size())) given_up = true;
    });
    if (!given_up) return total;
    ++rung_;
  }
}

}  // namespace nearkit::detail

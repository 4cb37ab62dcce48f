#include "search/host/cascade.h"

#include <atomic>
#include <mutex>

#include "data/distances.h"
#include "runtime/tuning.h"
#include "search/host/int16_screen.h"
#include "search/host/narrow_screen.h"
#include "search/host/sparse_screen.h"
#include "search/host/wide_screen.h"

namespace nearkit::detail {
namespace {

/// A block of more multiplications delays cancellation.
constexpr int64_t kMostBlockWork = int64_t{1} << 31;

/// Fewer confirmations than this say too little about a screen.
constexpr int64_t kLeastEvidence = 256;

/// With more columns 16 bits leave too many doubts, and with more centers the keys do.
constexpr int64_t kMaxInt16Cols = 8192, kMaxInt16Centers = 1 << 16;

/// With centers in the lanes, a row takes about this many cycles more for its groups, prefixes and refined bounds. On
/// modest shapes that outweighs the multiplications. Beyond them, it is repaid by skipping or by reading fewer bytes.
constexpr double kWideOverhead = 400;
constexpr int64_t kModestCols = 160, kModestCenters = 768;

/// One screen of integers at most, since there is room to store the rows for only one.
ScreenChoice suitable_screens(const Context& context, const Dataset& dataset, const Methods& methods, int64_t k,
                              bool reused) {
  const Target target = context.target();
  const bool stored = reused || dataset.points.type() == ElementType::uint8;
  if (dataset.points.sparse() != nullptr) return {target, dataset, {ScreenKind::sparse}, stored};
  if (methods.screen) return {target, dataset, {*methods.screen}, stored};
  const int64_t cols = dataset.cols();
  const auto cost = [&](ScreenKind kind) { return Costs(target, dataset, kind, stored).full_scan(k); };
  const bool narrow = cols <= kShortCols, few = k <= target.tuning().transposed_centers && cols <= kMaxTransposedCols;
  const ScreenKind floats = narrow || (few && cost(ScreenKind::products) < cost(ScreenKind::floats))
                                ? ScreenKind::products
                                : ScreenKind::floats;

  // At the best of times, 8 bits leave a doubt in about every other row.
  const double in_bytes = cost(ScreenKind::bytes) + Costs(target, dataset, ScreenKind::bytes, stored).confirm / 2;
  const bool bytes = !narrow && cols <= kMaxByteCols && methods.bytes.value_or(in_bytes < cost(floats));
  const bool modest = !narrow && cols <= kModestCols && k <= kModestCenters;
  const double rival = (bytes ? in_bytes : cost(floats)) + (modest ? kWideOverhead : 0);
  const bool int16_pays = reused && k > 1 && (narrow || few || modest) && cost(ScreenKind::int16) < rival;
  std::vector<ScreenKind> kinds;
  if (cols <= kMaxInt16Cols && k <= kMaxInt16Centers && methods.int16.value_or(int16_pays) &&
      context.fits(Int16Screen::bytes(dataset))) {
    kinds.push_back(ScreenKind::int16);
  } else if (bytes) {
    kinds.push_back(ScreenKind::bytes);
  }
  kinds.push_back(floats);
  if (cols <= kMaxTransposedCols) kinds.push_back(ScreenKind::differences);
  return {target, dataset, kinds, stored};
}

int choose_block_rows(const Context& context, const Dataset& dataset, int64_t k, ScreenKind first) {
  const int64_t cols = dataset.points.stored_cols(), work = std::max<int64_t>(k, 16) * (cols + 8);
  const Tuning& tuning = context.target().tuning();
  const bool bytes = first == ScreenKind::bytes;
  const int64_t in_cache = bytes                        ? std::min(tuning.block_bytes / cols, tuning.byte_block_rows)
                           : first == ScreenKind::int16 ? tuning.block_bytes / cols
                                                        : tuning.block_bytes / (4 * cols);
  const int64_t balanced = std::max(dataset.rows() / (8 * int64_t{context.workers()}), tuning.least_block_work / work);
  const int64_t rows = std::clamp<int64_t>(std::min({in_cache, balanced, kMostBlockWork / work}), 1, kMaxBlockRows);
  return static_cast<int>(round_up(rows, cols <= kMaxTransposedCols ? kRowPadding : 8));
}

}  // namespace

Cascade::Cascade(Context& context, const Dataset& dataset, const Methods& methods, int64_t k, bool reused)
    : context_(context),
      dataset_(dataset),
      frame_(dataset, true),
      reused_(reused),
      choice_(suitable_screens(context, dataset, methods, k, reused)),
      block_rows_(choose_block_rows(context, dataset, k, choice_.current())) {
  if (choice_.current() == ScreenKind::int16) claim_.add(Int16Screen::bytes(dataset));
}

Screen& Cascade::screen() {
  const ScreenKind kind = choice_.current();
  std::unique_ptr<Screen>& screen = screens_[kind];
  if (screen) return *screen;
  if (kind == ScreenKind::sparse) {
    screen = std::make_unique<SparseScreen>(context_, dataset_, frame_);
  } else if (kind == ScreenKind::int16) {
    screen = std::make_unique<Int16Screen>(context_, dataset_, frame_, blocks());
  } else if (kind == ScreenKind::bytes || kind == ScreenKind::floats) {
    screen = std::make_unique<WideScreen>(context_, dataset_, frame_, kind, reused_);
  } else {
    screen = std::make_unique<NarrowScreen>(context_, dataset_, frame_, kind);
  }
  return *screen;
}

WorkCounts Cascade::pass(const Matrix<double>& centers, const Groups& groups, const Work& work) {
  choice_.begin_pass();

  WorkCounts total;
  std::vector<uint8_t> done(blocks());
  for (;;) {
    Screen& current = screen();
    current.set_centers(centers, groups);
    WorkCounts counts;
    std::mutex mutex;
    std::atomic<bool> given_up = false;
    context_.for_blocks(dataset_.rows(), block_rows_, [&](const Block& block, int worker) {
      if (done[block.index] != 0 || given_up) return;
      const WorkCounts spent = work(current, block, worker);
      const std::lock_guard lock(mutex);
      done[block.index] = 1;
      counts += spent;
      total += spent;
      if (counts.confirmed >= kLeastEvidence && !choice_.pays(counts, groups.size())) given_up = true;
    });
    if (!given_up) return total;
    choice_.tighten();
  }
}

}  // namespace nearkit::detail

#include "jobs/neighbors/sweep.h"

#include <atomic>
#include <numeric>

#include "jobs/neighbors/score_tile.h"
#include "jobs/neighbors/shortlist.h"

namespace nearkit::detail {
namespace {

/// The shortlists of a block take at most this.
constexpr int64_t kShortlistBytes = 1 << 20;

/// A task of fewer products is not worth another thread.
constexpr int64_t kLeastProducts = 1 << 22;

/// Beyond this many tasks, the range is cut only as far as it takes to give each thread one.
constexpr int64_t kManyTasks = 32;

/// The first run of a task, in rows. The limits are loose at first, so runs start short and then double.
constexpr int64_t kFirstRun = 256;

/// How a sweep is cut into tasks.
struct Tasks {
  int64_t queries, rows;
  int block_queries = 0;
  int64_t part_rows = 0;

  /// Each part confirms k rows of its own, so the range is cut only when the blocks cannot occupy the threads.
  Tasks(const Tuning& tuning, int64_t query_count, int64_t row_count, int64_t cols, int workers, int64_t most_queries,
        int64_t tile_rows)
      : queries(query_count), rows(row_count) {
    const double products = static_cast<double>(std::max(queries, tile_rows) * (cols + 32)) * static_cast<double>(rows);
    const auto wanted = static_cast<int64_t>(std::clamp<double>(
        products / kLeastProducts, 1, workers == 1 ? 1 : static_cast<double>(workers * tuning.tasks_per_thread)));
    // A block that is too small would wait for the base to come from memory.
    const int64_t least_queries = std::min(most_queries, 12 * tile_rows);
    int64_t blocks = std::max(ceil_div(queries, most_queries), std::min(wanted, queries / least_queries));
    if (blocks > workers) blocks = round_up(blocks, workers);
    block_queries = static_cast<int>(std::min(round_up(ceil_div(queries, blocks), tile_rows), most_queries));
    const int64_t parts =
        blocks >= workers ? 1 : ceil_div(std::min(wanted, std::max<int64_t>(workers, kManyTasks)), blocks);
    part_rows = round_up(ceil_div(rows, parts), kRowPadding);
  }

  /// Calls task(block of queries, part of the rows, worker).
  template <class Task>
  void run(Context& context, TopLists& lists, const Task& task) const {
    const int64_t parts = ceil_div(rows, part_rows);
    context.parallel(ceil_div(queries, block_queries) * parts, [&](int64_t i, int worker) {
      const int64_t begin = i % parts * part_rows;
      const Block block = block_at(i / parts, queries, block_queries);
      const RowRange part{begin, std::min(part_rows, rows - begin)};
      if (worker == 0) lists.report(context);
      task(block, part, worker);
      lists.count_pairs(block.size * part.count);
    });
  }
};

int64_t most_block_queries(Target target, int64_t query_bytes, int64_t k) {
  // A device gains more from large blocks than the host's cache loses.
  const int64_t factor = target.device == nullptr ? 1 : 4;
  return std::clamp<int64_t>(
      factor * std::min(target.tuning().query_block_bytes / query_bytes, kShortlistBytes / QueryShortlist::bytes(k)), 1,
      factor * target.tuning().query_block_rows);
}

/// One thread's share of a screened sweep.
class Screener {
 public:
  Screener(Context& context, const PackedBase& packed, TopLists& lists, int worker)
      : context_(context),
        packed_(packed),
        lists_(lists),
        worker_(worker),
        tile_(context.kernel_target(), packed.type()),
        // The score took the slack off a row's norm, and the worst case adds it.
        norm_gap_(2.0 * lists.base().frame.slack() / lists.base().norm_factor()),
        clamped_norm_(lists.base().frame.clamps() ? Frame::kLimit * Frame::kLimit / 4 : HUGE_VAL) {}

  /// Returns the number of pairs that were confirmed.
  int64_t run(const Block& block, RowRange part) {
    first_query_ = block.begin;
    confirmed_ = 0;
    queries_.load(context_.target(), lists_.base(), packed_, lists_.queries(), block);
    shortlists_.resize(block.size);
    for (int i = 0; i < block.size; ++i) shortlists_[i].reset(lists_.k(), queries_.tolerance(i));

    const Target target = context_.kernel_target();
    const Panels::Layout layout = packed_.panels().layout();
    const auto step = static_cast<int>(
        round_up(ceil_div(block.size, ceil_div(block.size, ScoreTile::most_queries(target))), tile_.tile_rows()));
    int64_t longest = ScoreTile::most_pairs(target) / step;
    if (step < block.size && target.device == nullptr) {
      longest = std::min(longest, target.tuning().run_bytes / layout.center_bytes(lists_.base().cols()));
    }
    for (int64_t done = 0; done < part.count;) {
      const int64_t wanted = round_up(std::max<int64_t>(std::min(longest, std::max(done, kFirstRun)), 1), layout.panel);
      const RowRange rows{part.begin + done, std::min(wanted, part.count - done)};
      const kernels::PanelRun panels = packed_.panels().run(rows.begin, rows.count);
      for (int first = 0; first < block.size; first += step) {
        tile_.compute(queries_.listed(first, std::min(step, block.size - first)), panels);
        collect(first, panels, rows);
      }
      done += rows.count;
      if (worker_ == 0) context_.poll();
    }
    for (int i = 0; i < block.size; ++i) confirm(i);
    return confirmed_;
  }

 private:
  void collect(int first, const kernels::PanelRun& panels, RowRange rows) {
    const int size = packed_.panels().layout().panel;
    const float *norms = packed_.panels().norms() + rows.begin, *steps = packed_.panels().steps() + rows.begin;
    tile_.for_lanes([&](int query) { return shortlists_[first + query].limit(); },
                    [&](const ScoreTile::Lane& lane) {
                      const int query = first + lane.query;
                      QueryShortlist& list = shortlists_[query];
                      const double step_gap = -2 * queries_.doubt(query, panels);
                      const float* score = lane.scores;
                      for (int64_t at = lane.lane; at < rows.count; at += size, score += lane.stride) {
                        if (*score > list.limit()) continue;
                        const double worst = norms[at] < clamped_norm_
                                                 ? *score + norms[at] * norm_gap_ + steps[at] * step_gap
                                                 : HUGE_VAL;
                        list.add(static_cast<int32_t>(rows.begin + at), *score, worst);
                        if (list.crowded()) confirm(query);
                      }
                    });
  }

  void confirm(int query) {
    shortlists_[query].take(positions_);
    confirmed_ += std::ssize(positions_);
    // The rows lie anywhere, and the processor's own prefetcher would start on each only once it is being read.
    for (const int32_t position : Indices(positions_).first(std::min<size_t>(positions_.size(), 16))) {
      lists_.base().dataset.raw.prefetch(packed_.range().begin + position, 1);
    }
    lists_.confirm(first_query_ + query, packed_.range().begin, positions_, scratch_);
  }

  Context& context_;
  const PackedBase& packed_;
  TopLists& lists_;
  int worker_;
  ScoreTile tile_;
  double norm_gap_;
  double clamped_norm_;  // A row this long may be further than it seems.
  int64_t first_query_ = 0, confirmed_ = 0;
  QueryBlock queries_;
  Vector<QueryShortlist> shortlists_;
  Vector<int32_t> positions_;
  TopLists::Scratch scratch_;
};

/// A device runs one kernel at a time, and is best served by a few large tasks.
int screening_workers(const Context& context) { return context.on_gpu() ? 1 : context.workers(); }

}  // namespace

int64_t sweep_bytes(const Context& context, const Base& base, int64_t queries, int64_t k) {
  const Target target = context.kernel_target();
  const int64_t cols = base.cols(), query_bytes = EncodedRows::padded_cols(cols) * kBytes<float>;
  const int64_t block = std::min(queries, most_block_queries(target, query_bytes / 4, k));
  const int64_t pairs = std::min(ScoreTile::most_pairs(target), round_up(queries, 32) * round_up(base.rows(), 64));
  const int64_t shortlists = block * QueryShortlist::bytes(std::min(k, base.rows() / 8));
  const int64_t scores = pairs * (context.on_gpu() ? kBytes<float, int32_t> : kBytes<float>);
  constexpr int64_t kTilesOfRows = 256 << 10;
  const int64_t encoding = cols * kBytes<double, double, double, double> + kTilesOfRows;
  const int64_t each = block * query_bytes + shortlists + scores + encoding + TopLists::scratch_bytes(cols, k);
  return each *
         std::min<int64_t>(screening_workers(context), ceil_div(queries * cols, 1024) * ceil_div(base.rows(), 4096));
}

int64_t screen_sweep(Context& context, const PackedBase& packed, TopLists& lists) {
  const Target target = context.kernel_target();
  const int64_t cols = lists.base().cols();
  const int tile_rows = ScoreTile(target, packed.type()).tile_rows();
  const int64_t most =
      most_block_queries(target, EncodedRows::padded_cols(cols) * element_size(packed.type()), lists.k());
  const Tasks tasks(context.target().tuning(), lists.queries().rows(), packed.range().count, cols,
                    screening_workers(context), most < tile_rows ? most : most / tile_rows * tile_rows, tile_rows);
  PerWorker<std::optional<Screener>> screeners(context);
  std::atomic<int64_t> confirmed = 0;
  tasks.run(context, lists, [&](const Block& block, RowRange part, int worker) {
    if (!screeners[worker]) screeners[worker].emplace(context, packed, lists, worker);
    confirmed += screeners[worker]->run(block, part);
  });
  return confirmed;
}

void direct_sweep(Context& context, TopLists& lists) {
  const Base& base = lists.base();
  // A float64 product costs about 16 of the screen's.
  const Tasks tasks(context.target().tuning(), lists.queries().rows(), base.rows(), 16 * base.cols(), context.workers(),
                    64, 1);
  // Merging costs k each time, and the block's queries share a run while it is in cache.
  Vector<int32_t> positions(std::min(std::max<int64_t>(base.dataset.raw.tile_rows(), lists.k()), base.rows()));
  std::iota(positions.begin(), positions.end(), 0);
  PerWorker<TopLists::Scratch> scratch(context);
  tasks.run(context, lists, [&](const Block& block, RowRange part, int worker) {
    for (int64_t done = 0; done < part.count; done += std::ssize(positions)) {
      const Indices run = Indices(positions).first(std::min(std::ssize(positions), part.count - done));
      for (int i = 0; i < block.size; ++i) {
        lists.confirm(block.begin + i, part.begin + done, run, scratch[worker]);
        if (worker == 0) context.poll();
      }
    }
  });
}

}  // namespace nearkit::detail

#include "jobs/neighbors/sweep/sweep.h"

#include <atomic>

#include "jobs/neighbors/sweep/sweep_worker.h"

namespace nearkit::detail {
namespace {

/// The shortlists of a block take at most the first, or the second where there is memory to spare.
constexpr int64_t kShortlistBytes = 1 << 20, kAmpleShortlistBytes = 24 << 20;

/// A task of fewer products is not worth another thread.
constexpr int64_t kLeastProducts = 1 << 22;

/// Beyond this many tasks, the range is cut only as far as it takes to give each thread one.
constexpr int64_t kManyTasks = 32;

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

  /// Calls task(block of queries, part of the rows, worker), which returns the pairs that it has dealt with.
  template <class Task>
  void run(Context& context, NeighborLists& lists, const Task& task) const {
    const int64_t parts = ceil_div(rows, part_rows);
    context.parallel(ceil_div(queries, block_queries) * parts, [&](int64_t i, int worker) {
      const int64_t begin = i % parts * part_rows;
      const Block block = block_at(i / parts, queries, block_queries);
      const RowRange part{begin, std::min(part_rows, rows - begin)};
      try {
        if (worker == 0) lists.report(context);
        lists.count_pairs(task(block, part, worker));
      } catch (...) {
        lists.stop();
        throw;
      }
    });
  }
};

int64_t shortlist_bytes(int64_t k) { return Shortlist::bytes(k, Shortlist::usual_capacity(k)); }

int64_t most_block_queries(Target target, int64_t query_bytes, int64_t shortlists) {
  return std::clamp<int64_t>(std::min(target.tuning().query_block_bytes / query_bytes, shortlists), 1,
                             target.tuning().query_block_rows);
}

/// Screens the first `queries` against some of the packed rows, which begin a panel.
int64_t screen_rows(Context& context, const PackedBase& packed, RowRange rows, int64_t queries, NeighborLists& lists,
                    SweepPlan plan, const Shortcut& shortcut = {}) {
  const Target target = context.target();
  const int64_t cols = packed.cols(lists.base()), k = lists.k();
  const int tile_rows = ScoreTile(target, packed.type()).tile_rows();
  const auto block_of = [&](int64_t shortlists) {
    return most_block_queries(target, EncodedRows::padded_cols(cols) * element_size(packed.type()), shortlists);
  };
  // A prepared kernel has only the memory that it began with. A batch's lists grow by doubling.
  const int64_t spare = Recycler::current() != nullptr ? 0 : context.optional_room() / context.workers();
  plan.capacity = Shortlist::usual_capacity(k) + (spare >= kAmpleShortlistBytes / 2 ? 3 * k : 0);
  const int64_t each = Shortlist::bytes(k, plan.capacity);
  const int64_t least = block_of(kShortlistBytes / each);
  const int64_t ample =
      block_of(std::min(spare, kAmpleShortlistBytes) / (each + PairBatch::bytes(lists.base().cols(), 2 * k)));
  const int64_t most = std::max(least, ample);
  const Tasks tasks(context.target().tuning(), queries, rows.count, cols, context.workers(),
                    most < tile_rows ? most : most / tile_rows * tile_rows, tile_rows);
  // A batch pays where many rows are wanted twice, and the rows are not in cache anyway.
  plan.batched = ample >= least && 2 * std::min<int64_t>(tasks.block_queries, queries) * k >= tasks.part_rows &&
                 tasks.part_rows > 8 * int64_t{lists.base().dataset.raw.tile_rows()};
  PerWorker<std::optional<SweepWorker>> workers(context);
  std::atomic<int64_t> confirmed = 0;
  const double share = static_cast<double>(lists.input().mask.count()) / static_cast<double>(lists.base().rows());
  tasks.run(context, lists, [&](const Block& block, RowRange part, int worker) -> int64_t {
    int64_t begin = rows.begin + part.begin;
    const int64_t end = begin + part.count;
    if (plan.symmetric) begin = std::max(begin, (block.begin - packed.range().begin) / kRowPadding * kRowPadding);
    if (begin >= end) return 0;
    if (!workers[worker]) workers[worker].emplace(context, packed, lists, plan);
    int64_t next = begin;
    if (shortcut) {
      // One in so many rows is first screened as it is, which tightens the limits.
      constexpr int64_t kScreenedShare = 8;
      next = std::min(end, begin + round_up((end - begin) / kScreenedShare + 1, kRowPadding));
      confirmed += workers[worker]->run(block, {begin, next - begin});
      next += shortcut(block, {next, end - next});
    }
    if (next < end) confirmed += workers[worker]->run(block, {next, end - next});
    // Where rows that are not allowed were packed too, they do not count.
    const double weight = plan.symmetric ? 2 * share : packed.count() == packed.range().count ? share : 1;
    return static_cast<int64_t>(weight * static_cast<double>(block.size * (end - begin)));
  });
  return confirmed;
}

}  // namespace

int64_t sweep_bytes(const Context& context, const Base& base, int64_t queries, int64_t k) {
  const Target target = context.target();
  const int64_t cols = base.cols(), query_bytes = EncodedRows::padded_cols(cols) * kBytes<float>;
  const int64_t block =
      std::min(queries, most_block_queries(target, query_bytes / 4, kShortlistBytes / shortlist_bytes(k)));
  const int64_t pairs = std::min(ScoreTile::most_pairs(target), round_up(queries, 32) * round_up(base.rows(), 64));
  const int64_t shortlists = block * shortlist_bytes(std::min(k, base.rows() / 8));
  const int64_t scores = pairs * kBytes<float>;
  constexpr int64_t kTilesOfRows = 256 << 10;
  const int64_t encoding = cols * kBytes<double, double, double, double> + kTilesOfRows;
  const int64_t each = block * query_bytes + shortlists + scores + encoding + NeighborLists::scratch_bytes(cols, k);
  return each * std::min<int64_t>(context.workers(), ceil_div(queries * cols, 1024) * ceil_div(base.rows(), 4096));
}

int64_t screen_sweep(Context& context, const PackedBase& packed, NeighborLists& lists, const Shortcut& shortcut) {
  return screen_rows(context, packed, {0, packed.count()}, lists.queries().rows(), lists, {}, shortcut);
}

int64_t symmetric_row_bytes(int64_t k) { return ColumnShortlists::row_bytes(k); }

void symmetric_sweep(Context& context, const PackedBase& packed, NeighborLists& lists, int64_t most_rows) {
  const RowRange range = packed.range();
  if (lists.by_radius()) {
    screen_rows(context, packed, {0, range.count}, range.begin + range.count, lists, {.symmetric = true});
    return;
  }
  ColumnShortlists columns(lists);
  const int64_t step = round_up(ceil_div(range.count, ceil_div(range.count, most_rows)), kRowPadding);
  for (int64_t begin = 0; begin < range.count; begin += step) {
    const int64_t count = std::min(step, range.count - begin);
    columns.reset({range.begin + begin, count});
    screen_rows(context, packed, {begin, count}, range.begin + begin + count, lists,
                {.symmetric = true, .columns = &columns});
    columns.finish(context);
  }
}

void direct_sweep(Context& context, NeighborLists& lists) {
  const Base& base = lists.base();
  // A float64 product costs about 16 of the screen's.
  const Tasks tasks(context.target().tuning(), lists.queries().rows(), base.rows(), 16 * base.cols(), context.workers(),
                    64, 1);
  // Each run sorts and merges up to k neighbours, and the block's queries share it while it is in cache.
  const int64_t run_rows =
      std::max<int64_t>(base.dataset.raw.tile_rows(), NeighborLists::kListedPerNeighbor * lists.k());
  PerWorker<std::pair<Vector<int32_t>, NeighborLists::Scratch>> workers(context);
  tasks.run(context, lists, [&](const Block& block, RowRange part, int worker) {
    auto& [run, scratch] = workers[worker];
    int64_t rows = 0;
    for (int64_t begin = part.begin, end = begin + part.count, next = 0; begin < end && !lists.stopped();
         begin = next) {
      next = lists.input().mask.list(begin, std::min(end, begin + RowRange::kMaxRows), run_rows, run);
      rows += std::ssize(run);
      for (int i = 0; i < block.size; ++i) {
        lists.confirm(block.begin + i, begin, run, scratch);
        if (worker == 0) context.poll();
      }
    }
    return block.size * rows;
  });
}

}  // namespace nearkit::detail

#include "jobs/neighbors/tree_search.h"

#include "data/memory.h"
#include "jobs/neighbors/sweep/trials.h"
#include "jobs/neighbors/top_lists.h"
#include "runtime/tuning.h"
#include "search/costs.h"
#include "tree/point_tree.h"
#include "tree/tree_walk.h"

namespace nearkit::detail {
namespace {

constexpr int kBlockQueries = 1024;

/// Where more of the base is asked for than one row in so many, a tree rules out too little.
constexpr int64_t kLeastRowsPerNeighbor = 4;

/// In cycles: putting a row in a tree, the host's part in measuring a node, and its part in a sweep, for each row, each
/// query and each of its neighbours.
constexpr double kBuildCycles = 450, kNodeCycles = 60;
constexpr double kSweepRowCycles = 200, kSweepQueryCycles = 2000, kSweepNeighborCycles = 1000;

bool can_have_tree(const Context& context, const Base& base, const Methods& methods) {
  // A device's sweep has costs of its own, and only the narrowest trees are sure to beat it.
  const int64_t most_cols = context.on_gpu() && !methods.tree ? 3 : kNarrowCols;
  return methods.tree.value_or(!methods.screen && !methods.bytes && !methods.direct) && base.metric() == Metric::l2 &&
         base.cols() <= most_cols && base.rows() <= RTree::kMostRows;
}

/// What a sweep is expected to take for one query.
double sweep_cycles(const Context& context, const SearchInput& input, int64_t k) {
  const auto cost = [&](ScreenKind kind) { return Costs(context.target(), input.base.dataset, kind, true).pair; };
  const double pair = std::min(cost(ScreenKind::bytes), cost(ScreenKind::floats));
  return static_cast<double>(input.mask.count()) * pair + kSweepQueryCycles +
         kSweepNeighborCycles * static_cast<double>(k);
}

bool tree_pays(Context& context, const RTree& tree, const SearchInput& input, SearchGoal goal) {
  TreeWalk walk(context.target(), tree, goal, {input.mask.flags(), input.first_own});
  const int64_t queries = input.queries.rows(), probes = std::min(queries, kMostProbes);
  const auto cols = static_cast<double>(input.base.cols());
  // A node's children take four operations for each column, where a distance takes three.
  const double node =
      kNodeCycles + cols * kFanout * static_cast<double>(context.target().tuning().cost_exact_column) / 1000;
  double allowed = static_cast<double>(probes) * sweep_cycles(context, input, goal.k) / (input.is_symmetric() ? 2 : 1);
  // A sweep would have to confirm these as well.
  const auto credit = [&](int64_t, std::span<const TreeNeighbor> neighbors) {
    allowed += goal.by_radius() ? kNodeCycles * static_cast<double>(neighbors.size()) : 0;
  };
  for (int64_t i = 0; i < probes && allowed > 0; ++i) {
    const int64_t nodes =
        walk.run(context, input.queries.raw.view(), (2 * i + 1) * queries / (2 * probes), zeros(1), credit);
    allowed -= node * static_cast<double>(nodes);
  }
  return allowed > 0;
}

/// A tree of the allowed rows, if the memory allows that and `further_bytes`. None of it stays counted.
std::optional<RTree> build_tree(Context& context, const Base& base, const Mask& mask, int64_t further_bytes) {
  const MatrixView& rows = base.dataset.raw.view();
  const int64_t building = RTree::building_bytes(mask.count()) + (mask.is_full() ? 0 : mask.count() * kBytes<int32_t>);
  if (!context.fits(RTree::bytes(rows, mask.count()) + std::max(building, further_bytes))) return std::nullopt;
  Vector<int32_t> picks;
  if (!mask.is_full()) mask.list(0, base.rows(), mask.count(), picks);
  return RTree(context, rows, picks);
}

}  // namespace

std::optional<RTree> prepare_tree(Context& context, const Base& base, const Methods& methods) {
  if (!can_have_tree(context, base, methods)) return std::nullopt;
  const SearchInput own_rows{base, base.dataset};
  std::optional<RTree> tree = build_tree(context, base, own_rows.mask, 0);
  if (tree && !methods.tree && !tree_pays(context, *tree, own_rows, SearchGoal::nearest(kIndexProbeNeighbors)))
    return std::nullopt;
  if (tree) context.require_memory(RTree::bytes(base.dataset.raw.view(), base.rows()));
  return tree;
}

bool search_tree(Context& context, NeighborLists& lists, const std::optional<RTree>& prepared, const Methods& methods) {
  const SearchInput& input = lists.input();
  const int64_t k = lists.k(), allowed = input.mask.count(), queries = input.queries.rows();
  const bool forced = methods.tree.has_value();
  if (!can_have_tree(context, input.base, methods) || (!forced && k > allowed / kLeastRowsPerNeighbor)) return false;
  // The threads' scratch is counted already.
  const int64_t busy = std::min<int64_t>(context.workers(), ceil_div(queries, kBlockQueries));
  const int64_t bytes = std::max<int64_t>(busy * (TreeWalk::bytes(k) + k * kBytes<Neighbor>)-scratch_bytes(
                                                     context.workers(), input.base.rows(), input.base.cols()),
                                          0);

  // The more rows a walk has to pass over, the sooner a tree of the allowed ones pays.
  constexpr double kWalkCycles = 2000;
  const auto count = [](int64_t number) { return static_cast<double>(number); };
  const double building = kBuildCycles * count(allowed);
  const double sweeping = kSweepRowCycles * count(allowed) + count(queries) * sweep_cycles(context, input, k);
  const double passing = count(queries) * kWalkCycles * (count(input.base.rows()) / count(allowed) - 1);
  const bool as_prepared = prepared && passing <= std::min(building, sweeping);
  // In many columns, a tree that turns out not to pay should have cost little beside the sweep. In few it is the sweep
  // that may disappoint: on rows that are sorted by a column, its limits stay loose for long.
  const double caution = input.base.cols() > 8 ? 4 : 0.15 * count(std::max<int64_t>(input.base.cols(), 4));
  const bool worth_building = forced || building * caution < sweeping;
  const std::optional<RTree> built =
      !as_prepared && worth_building ? build_tree(context, input.base, input.mask, bytes) : std::nullopt;
  const std::optional<RTree>& tree = as_prepared ? prepared : built;
  if (!tree || (as_prepared && bytes > 0 && !context.fits(bytes))) return false;
  if (!forced && queries >= 8 * kMostProbes && !tree_pays(context, *tree, input, lists.goal())) return false;
  walk_tree(context, *tree, lists);
  return true;
}

std::optional<NearestResult> search_in_tiles(Context& context, const SearchInput& input, int64_t k, bool prepared,
                                             const Methods& methods) {
  const Base& base = input.base;
  const int64_t rows = base.rows(), cols = base.cols(), queries = input.queries.rows();
  if (methods.tree || !can_have_tree(context, base, methods) || cols > PointTree::kMostCols || !input.mask.is_full() ||
      k > rows / kLeastRowsPerNeighbor) {
    return std::nullopt;
  }
  // Its tree is built as soon as a sweep serves this many queries, and four times sooner than an R-tree. That one
  // answers a single query sooner, and in three columns only very dense queries share much.
  constexpr int64_t kLeastQueries = 16;
  const bool dense = queries >= (cols == 3 ? 4 * rows : prepared ? rows / 4 : 0);
  if (queries < kLeastQueries || !(dense || (!prepared && queries <= rows / 8))) return std::nullopt;
  // The cap on optional memory does not grow with the threads, so only a caller's limit counts against theirs.
  const int64_t bytes = PointTree::building_bytes(rows, cols) +
                        (context.memory_limit() > 0 ? PointTree::searching_bytes(context, k + 1) : 0);
  if (!context.fits(bytes)) return std::nullopt;
  const PointTree tree(context, base.dataset.raw.view());
  NearestResult result = TopLists::empty_lists(context, queries, k);
  tree.nearest(context, input.queries.raw.view(), k, result.indices.values.data(), result.distances.values.data(),
               input.first_own.has_value());
  return result;
}

void walk_tree(Context& context, const RTree& tree, NeighborLists& lists) {
  const SearchInput& input = lists.input();
  const TreeWalk::Filter filter{input.mask.flags(), input.first_own};
  PerWorker<std::optional<TreeWalk>> walks(context);
  PerWorker<Vector<Neighbor>> rooms(context);
  const auto block_rows =
      static_cast<int>(std::clamp<int64_t>(64 * int64_t{kBlockQueries} / (lists.k() + 1), 1, kBlockQueries));
  context.for_blocks(input.queries.rows(), block_rows, [&](const Block& block, int worker) {
    if (worker == 0) lists.report(context);
    // In the tree's own order, one query finds the nodes of the last in cache.
    const int64_t begin = input.is_symmetric() ? 0 : block.begin;
    const Indices picks = input.is_symmetric() ? tree.order().subspan(block.begin, block.size) : all_rows(block.size);
    const auto deliver = [&](int64_t query, std::span<const TreeNeighbor> neighbors) {
      Vector<Neighbor>& found = rooms[worker];
      found.resize(neighbors.size());
      std::ranges::transform(neighbors, found.begin(),
                             [](const TreeNeighbor& neighbor) { return Neighbor{neighbor.distance, neighbor.index}; });
      if (!found.empty()) lists.add_unshared(query, found);
    };
    if (!walks[worker]) walks[worker].emplace(context.target(), tree, lists.goal(), filter);
    walks[worker]->run(context, input.queries.raw.view(), begin, picks, std::ref(deliver));
    lists.count_pairs(block.size * input.mask.count());
  });
}

}  // namespace nearkit::detail

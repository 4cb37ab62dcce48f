#include "tree/tree_walk.h"

#include "data/convert.h"

namespace nearkit::detail {
namespace {

/// The nodes that a query asks for in one step. More would often be ruled out by what the first ones bring.
constexpr int kNodesInStep = 6;

/// A stack holds the children of one step's nodes for each level.
constexpr int kStackSize = kNodesInStep * kFanout * 8;
static_assert(RTree::kMostRows <= int64_t{1} << 8 * std::countr_zero<unsigned>(kFanout));

/// The walkers hold about this many neighbours together, and without a k each holds no more than that.
constexpr int64_t kHeldNeighbors = 2048, kMostWalkers = 16;

int64_t walkers_for(int64_t k) { return std::clamp<int64_t>(kHeldNeighbors / (k + 1), 1, kMostWalkers); }

/// As TreeNeighbor's operator <, without a branch.
int is_below(double distance, int32_t index, const TreeNeighbor& cutoff) {
  return int{distance < cutoff.distance} | (int{distance <= cutoff.distance} & int{index < cutoff.index});
}

}  // namespace

TreeWalk::Visits::Visits(Target target, const Array& all, std::string_view variant, int64_t most)
    : kernel(target, all.type, variant),
      values(all),
      walkers(most),
      nodes(most),
      queries(most),
      distances(most * kFanout),
      near(most) {}

void TreeWalk::Visits::measure(const Array& at, std::span<const double> limits) {
  if (count == 0) return;
  kernel({.nodes = values,
          .node_index = Indices(nodes.data(), count),
          .queries = at,
          .query_index = Indices(queries.data(), count),
          .limits = limits,
          .distances = Array::matrix(distances.data(), count, kFanout),
          .near = std::span(near.data(), count)});
}

TreeWalk::TreeWalk(Target target, const RTree& tree, SearchGoal goal, const Filter& filter)
    : tree_(tree),
      goal_(goal),
      filter_(filter),
      walkers_(walkers_for(goal.k)),
      leaves_(target, tree.leaf_values_, "leaves", kMostWalkers * kNodesInStep),
      boxes_(target, tree.boxes_, "boxes", kMostWalkers * kNodesInStep) {}

int64_t TreeWalk::bytes(int64_t k) {
  constexpr int64_t kVisitsAndLimits = 64 << 10;
  return walkers_for(k) * (kStackSize + 2 * (k > 0 ? k : 2 * kHeldNeighbors)) * kBytes<TreeNeighbor> +
         kMostWalkers * kBytes<Walker> + kVisitsAndLimits;
}

int64_t TreeWalk::run(Context& context, const MatrixView& all, int64_t begin, Indices picks, const Deliver& deliver) {
  convert_rows(all, begin, picks, ElementType::float64, points_.reserve(std::ssize(picks) * all.cols()));
  const Array queries = Array::matrix(points_.data(), std::ssize(picks), all.cols());
  const auto query_of = [&](const Walker& walker) { return begin + picks[walker.query]; };
  const std::span limits(limits_.reserve(queries.rows()), queries.rows());
  const int64_t busy = std::min(std::ssize(walkers_), queries.rows());
  for (int i = 0; i < busy; ++i) {
    walkers_[i].query = static_cast<int>(queries.rows() * i / busy);
    walkers_[i].end = static_cast<int>(queries.rows() * (i + 1) / busy);
    start(walkers_[i], query_of(walkers_[i]), goal_.limit);
  }
  for (int64_t measured = 0, step = 1;; ++step) {
    leaves_.count = boxes_.count = 0;
    for (int i = 0; i < busy; ++i) {
      Walker& walker = walkers_[i];
      while (walker.query < walker.end && !ask(i)) {
        const std::span<const TreeNeighbor> found = walker.found.sorted();
        deliver(query_of(walker), found);
        if (++walker.query < walker.end) start(walker, query_of(walker), next_limit(queries, walker, found));
      }
      if (goal_.by_radius() && walker.query < walker.end && walker.found.size() >= kHeldNeighbors) {
        deliver(query_of(walker), walker.found.sorted());
        walker.found.reset(0, {goal_.limit, INT32_MAX, 0});
      }
    }
    if (leaves_.count + boxes_.count == 0) return measured;
    measured += leaves_.count + boxes_.count;
    leaves_.measure(queries, limits);
    boxes_.measure(queries, limits);
    for (int visit = 0; visit < leaves_.count; ++visit) take_rows(visit);
    // Backwards, so that the children of the first node end up on top.
    for (int visit = boxes_.count - 1; visit >= 0; --visit) take_boxes(visit);
    if (step % 1024 == 0) context.poll();
  }
}

void TreeWalk::start(Walker& walker, int64_t query, double limit) {
  walker.own = filter_.first_own ? static_cast<int32_t>(*filter_.first_own + query) : -1;
  walker.found.reset(goal_.k, {limit, INT32_MAX, 0});
  walker.stack.reserve(kStackSize)[0] = {0, 0, static_cast<int32_t>(tree_.nodes_.size()) - 1};
  walker.depth = 1;
}

/// The neighbours of the last query are within this of the next, by the triangle inequality. If the next is one of
/// them, the last takes its place, unless a mask forbids that.
double TreeWalk::next_limit(const Array& queries, const Walker& walker, std::span<const TreeNeighbor> found) const {
  if (goal_.by_radius() || std::ssize(found) < goal_.k || (walker.own >= 0 && filter_.allowed != nullptr))
    return goal_.limit;
  const double *next = static_cast<const double*>(queries.data) + walker.query * queries.cols(),
               *last = next - queries.cols();
  // The constants cover underflow and rounding.
  constexpr double kFloor = 0x1p-1000;
  double step = kFloor;
  for (int64_t col = 0; col < queries.cols(); ++col) step += (next[col] - last[col]) * (next[col] - last[col]);
  const double distance = std::sqrt(step) + std::sqrt(found.back().distance + kFloor);
  return std::min(distance * distance * (1 + 0x1p-40), goal_.limit);
}

/// Lists the next nodes of a walker, and tells whether it has any.
bool TreeWalk::ask(int index) {
  Walker& walker = walkers_[index];
  if (walker.depth == 0) return false;
  const TreeNeighbor cutoff = walker.found.cutoff();
  limits_[walker.query] = cutoff.distance;
  // Until it has k rows, its limit is loose.
  const int wanted = walker.found.size() < goal_.k ? 1 : kNodesInStep;
  // Whether a node is ruled out, and of which kind it is, are hard to predict, so neither is a branch.
  std::array<int32_t, kNodesInStep> nodes;
  int asked = 0, depth = walker.depth;
  while (asked < wanted && depth > 0) {
    const TreeNeighbor& node = walker.stack[--depth];
    nodes[asked] = node.position;
    asked += is_below(node.distance, node.index, cutoff);
  }
  for (const int32_t node : std::span(nodes).first(asked)) {
    const int is_box = node >= tree_.leaves_ ? 1 : 0;
    Visits& visits = *std::array{&leaves_, &boxes_}[is_box];
    visits.walkers[visits.count] = index;
    visits.queries[visits.count] = walker.query;
    visits.nodes[visits.count++] = node - is_box * tree_.leaves_;
  }
  walker.depth = depth;
  return asked > 0;
}

void TreeWalk::take_rows(int visit) {
  if (leaves_.near[visit] == 0) return;
  Walker& walker = walkers_[leaves_.walkers[visit]];
  const RTree::Node& leaf = tree_.nodes_[leaves_.nodes[visit]];
  for (uint32_t lanes = leaves_.near[visit] & leaf.lanes; lanes != 0; lanes &= lanes - 1) {
    const int lane = std::countr_zero(lanes);
    const double distance = leaves_.distances[visit * kFanout + lane];
    const int32_t index = tree_.indices_[leaf.first + lane];
    if ((is_below(distance, index, walker.found.cutoff()) & int{index != walker.own}) != 0 &&
        (filter_.allowed == nullptr || filter_.allowed[index] != 0)) {
      walker.found.add(distance, index);
    }
  }
}

/// Stacks the children that are near enough, with the nearest on top.
void TreeWalk::take_boxes(int visit) {
  if (boxes_.near[visit] == 0) return;
  Walker& walker = walkers_[boxes_.walkers[visit]];
  const RTree::Node& node = tree_.nodes_[tree_.leaves_ + boxes_.nodes[visit]];
  TreeNeighbor *top = &walker.stack[walker.depth], *nearest = top;
  double least = HUGE_VAL;
  for (uint32_t lanes = boxes_.near[visit] & node.lanes; lanes != 0; lanes &= lanes - 1, ++top) {
    const int lane = std::countr_zero(lanes);
    const double distance = boxes_.distances[visit * kFanout + lane];
    *top = {distance, tree_.nodes_[node.first + lane].least_index, node.first + lane};
    nearest = distance < least ? top : nearest;
    least = std::min(least, distance);
  }
  std::swap(*nearest, top[-1]);
  walker.depth = static_cast<int>(top - walker.stack.data());
}

}  // namespace nearkit::detail

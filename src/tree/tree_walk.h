// One thread's search of an R-tree. Each query goes depth first, and several take their steps together, so that a call
// of the kernel has many nodes to measure.
#pragma once

#include <functional>
#include <optional>

#include "data/search_goal.h"
#include "kernels/neighbors.h"
#include "tree/best_neighbors.h"
#include "tree/rtree.h"

namespace nearkit::detail {

class TreeWalk {
 public:
  struct Filter {
    const uint8_t* allowed;            // Null, or 0 for each row that is not to be found.
    std::optional<int64_t> first_own;  // Query i leaves out the row first_own + i.
  };

  /// Gets a query and its neighbours in order. Within a radius they may come in several parts.
  using Deliver = std::function<void(int64_t query, std::span<const TreeNeighbor>)>;

  TreeWalk(Target target, const RTree& tree, SearchGoal goal, const Filter& filter);

  static int64_t bytes(int64_t k);

  /// Takes the queries begin + picks[i]. Returns the nodes that it measured.
  int64_t run(Context& context, const MatrixView& all, int64_t begin, Indices picks, const Deliver& deliver);

 private:
  /// A query under way. Its stack holds nodes, each with the distance and the index that no row below it can beat.
  struct Walker {
    int query = 0, end = 0;  // It takes the queries up to `end` in turn.
    int32_t own = -1;
    int depth = 0;
    Storage<TreeNeighbor> stack;
    BestNeighbors found;
  };

  /// The nodes of one kind that the walkers have asked for in this step.
  struct Visits {
    Visits(Target target, const Array& all, std::string_view variant, int64_t most);
    void measure(const Array& queries, std::span<const double> limits);

    Kernel<kernels::NodeDistances> kernel;
    Array values;
    int count = 0;
    Storage<int32_t> walkers, nodes, queries;
    Storage<double> distances;
    Storage<uint32_t> near;
  };

  void start(Walker& walker, int64_t query, double limit);
  [[nodiscard]] double next_limit(const Array& queries, const Walker& walker,
                                  std::span<const TreeNeighbor> found) const;
  bool ask(int walker);
  void take_rows(int visit);
  void take_boxes(int visit);

  const RTree& tree_;
  SearchGoal goal_;
  Filter filter_;
  Vector<Walker> walkers_;
  Visits leaves_, boxes_;
  Storage<double> points_, limits_;  // For each query.
};

}  // namespace nearkit::detail

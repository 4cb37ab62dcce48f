// Exact nearest neighbours among points of one to three columns, for queries so dense that they can share their
// candidates. rtree.h serves the others. On one Zen 3 core, the 10 nearest of 10,000 points for 200,000 queries in a
// plane take 48 ms here and 209 ms there, and building on a million points takes 39 ms against 185.
#pragma once

#include <memory>
#include <vector>

#include "nearkit/matrix.h"
#include "runtime/context.h"
#include "tree/neighbors.h"

namespace nearkit::detail {

template <int D>
class KdTree;

/// Owns a copy of the points, which its own copies share. Any number of threads may search it at once, each with its
/// own Context. The caller checks that every coordinate is within square_limit. Building and searching count their
/// memory with the Context, and a search gives its part back.
class PointTree {
 public:
  static constexpr int64_t kMostCols = 3, kMostRows = INT32_MAX;

  PointTree(Context& context, const MatrixView& points);
  PointTree(Context& context, int64_t rows, int cols, const ReadRows& read);

  /// Under a memory limit, building and searching need no more than these.
  static int64_t building_bytes(int64_t rows, int64_t cols);
  static int64_t searching_bytes(const Context& context, int64_t k);

  [[nodiscard]] int64_t bytes() const;

  /// Fills `k` indices and squared distances for each query, by rising distance and then index. k is from 1 to the
  /// number of points. With `own_rows`, query i leaves out point i.
  void nearest(Context& context, const MatrixView& queries, int64_t k, int64_t* indices, double* distances,
               bool own_rows = false) const;

  /// Hands on the neighbours of `count` queries. It reads at most `chunk` of them at a time, and sorts those by place.
  void search(Context& context, int64_t count, const ReadRows& read, const Neighborhood& neighborhood,
              const UseNeighbors& use, int64_t chunk = int64_t{1} << 22) const;
  /// For points of two columns.
  void search(Context& context, const Cells& cells, const Neighborhood& neighborhood, const UseNeighbors& use) const;
  /// In no order, all the points within the limit of one row of a batch, but of equal ones only the first k.
  void within(const NeighborTable& near, int64_t row, const Neighborhood& neighborhood,
              std::vector<TreeNeighbor>& neighbors) const;

 private:
  int cols_;
  std::shared_ptr<const KdTree<2>> plane_;  // One column has a second of zeros.
  std::shared_ptr<const KdTree<3>> space_;
};

}  // namespace nearkit::detail

// A packed R-tree, for the neighbours of narrow rows under l2. The rows lie in k-d order, kFanout to a leaf, and each
// node above holds the boxes of kFanout children. So one vector operation serves all of a node's children.
#pragma once

#include <vector>

#include "data/rows.h"
#include "runtime/context.h"

namespace nearkit::detail {

/// It owns a copy of the rows. Any number of threads may search it at once, each with its own TreeWalk.
class RTree {
 public:
  static constexpr int64_t kMostRows = 1 << 30;

  /// Holds the rows that `picks` lists in rising order, or else all.
  RTree(Context& context, const MatrixView& rows, Indices picks = {});

  /// What it keeps for so many of these rows, and what building takes besides.
  static int64_t bytes(const MatrixView& rows, int64_t count);
  static int64_t building_bytes(int64_t count) { return count * kBytes<uint64_t>; }

  /// The indices of its rows, in its own order.
  [[nodiscard]] Indices order() const { return {indices_.data(), static_cast<size_t>(count_)}; }

 private:
  friend class TreeWalk;

  /// Leaves come first, and the root last.
  struct Node {
    int32_t first;        // Its first child: a node, or for a leaf a place in the order.
    int32_t least_index;  // Among the rows below it.
    uint32_t lanes;       // A bit for each child. The other lanes repeat the last.
  };

  template <class T>
  void build(Context& context, const Rows& rows, Indices picks);
  template <class T>
  void add_level(Context& context, int32_t first, int32_t count);

  int64_t count_, cols_;
  int32_t leaves_;
  Storage<std::byte> values_;
  Array leaf_values_, boxes_;  // As NodeDistances reads them. The boxes' nodes count from the first above the leaves.
  Storage<int32_t> indices_;
  std::vector<Node> nodes_;
};

}  // namespace nearkit::detail

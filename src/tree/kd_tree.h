// A k-d tree with a tight box in each node. Equal points share a leaf, however many they are, so that a search can
// stop after the k with the lowest indices.
#pragma once

#include "runtime/storage.h"
#include "tree/corners.h"
#include "tree/neighbors.h"

namespace nearkit::detail {

template <int D>
class KdTree {
 public:
  /// Takes records whose indices are 0 to count - 1.
  KdTree(Context& context, Storage<Record<D>> records, int32_t count);

  [[nodiscard]] int32_t size() const { return nodes_[0].end; }
  [[nodiscard]] const Record<D>& record(int32_t position) const { return records_[position]; }
  [[nodiscard]] int64_t bytes() const { return size() * sizeof(Record<D>) + nodes_.size() * sizeof(Node); }

  /// One query's neighbours, in order.
  void search(const Point<D>& at, const Reach& reach, std::vector<Hit>& hits) const;

  /// In no order, all the points within the limit, but of equal ones only the first k.
  void within(const Point<D>& at, const Reach& reach, std::vector<Hit>& hits) const;

  /// Lists as (index << 32) + position the points that the corners leave and that are in reach of their box, but at
  /// most k equal ones. Gives up, and returns false, where they are more than `most` or likely to be.
  bool gather(const Corners<D>& corners, const Reach& reach, int most, std::vector<uint64_t>& found) const;

 private:
  struct Node {
    Box<D> box;
    int32_t begin, end;
    int32_t children;  // The first of two, or 0.
    int32_t first_index;

    /// The points of a leaf that can be among k neighbours.
    [[nodiscard]] int useful(int k) const { return box.low == box.high ? std::min(end - begin, k) : end - begin; }
  };
  class Search;

  void grow(std::vector<Node>& nodes, int32_t at, int depth);
  static void join(std::vector<Node>& nodes, int32_t at);
  void add_within(const Node& node, const Point<D>& at, const Reach& reach, std::vector<Hit>& hits) const;
  bool list_leaves(const Node& node, const Corners<D>& corners, const Reach& reach, int& room,
                   std::vector<uint64_t>& leaves) const;

  Storage<Record<D>> records_;
  std::vector<Node> nodes_;
};

}  // namespace nearkit::detail

// A k-d tree with a tight box in each node. Equal points share a leaf, however many they are, so that a search can
// stop after the k with the lowest indices.
#pragma once

#include "data/top_k.h"
#include "runtime/storage.h"
#include "tree/neighbors.h"
#include "tree/records.h"

namespace nearkit::detail {

/// Rules out the points that are no neighbour of any query in a box.
///
/// Take any k points, and around each corner of the box the ball that just holds them. The difference of two squared
/// distances is linear in the query, so a point outside all the balls is farther than those k from everywhere in the
/// box. With the k nearest to the center c, the balls lie within d_k(c) + 2h of it, for a half-diagonal h. They are
/// much tighter than that, above all for a box far from the points.
template <int D>
struct Corners {
  Box<D> box;
  std::array<double, Box<D>::kCorners> radii{};  // Squared.

  void hold(const Point<D>& at) {
    for (int c = 0; c < Box<D>::kCorners; ++c) radii[c] = std::max(radii[c], squared_distance(box.corner(c), at));
  }

  /// Covers the rounding of every distance involved, each within 5 * 2^-53 of itself or a few subnormal steps.
  /// Returns a distance within which every query in the box has the points that are held.
  double widen() {
    const double largest = *std::max_element(radii.begin(), radii.end()), slack = largest * 0x1p-48 + 0x1p-1020;
    for (double& radius : radii) radius += slack;
    return largest + slack;
  }

  /// Above 0 for a point that is ruled out.
  [[nodiscard]] double excess(const Point<D>& at) const {
    double least = squared_distance(box.corner(0), at) - radii[0];
    for (int c = 1; c < Box<D>::kCorners; ++c) least = std::min(least, squared_distance(box.corner(c), at) - radii[c]);
    return least;
  }

  [[nodiscard]] bool touches(const Box<D>& other) const {
    double least = other.distance(box.corner(0)) - radii[0];
    for (int c = 1; c < Box<D>::kCorners; ++c) least = std::min(least, other.distance(box.corner(c)) - radii[c]);
    return least <= 0;
  }
};

template <int D>
class KdTree {
 public:
  /// Takes records whose indices are 0 to count - 1.
  KdTree(Context& context, Storage<Record<D>> records, int32_t count);

  [[nodiscard]] int32_t size() const { return nodes_[0].end; }
  [[nodiscard]] const Record<D>& record(int32_t position) const { return records_[position]; }
  [[nodiscard]] int64_t bytes() const { return size() * sizeof(Record<D>) + nodes_.size() * sizeof(Node); }

  /// One query's neighbours, in order.
  std::span<const Hit> search(const Point<D>& at, const Neighborhood& neighborhood, TopK<Hit>& hits) const;

  /// In no order, all the points within the limit, but of equal ones only the first k.
  void within(const Point<D>& at, const Neighborhood& neighborhood, std::vector<Hit>& hits) const;

  /// Lists as (index << 32) + position the points that the corners leave and that are within the limit of their box,
  /// but at most k equal ones. Gives up, and returns false, where they are more than `most` or likely to be.
  bool gather(const Corners<D>& corners, const Neighborhood& neighborhood, int most,
              std::vector<uint64_t>& found) const;

 private:
  struct Node {
    Box<D> box;
    int32_t begin, end;
    int32_t children;  // The first of two, or 0.
    int32_t first_index;

    /// The points of a leaf that can be among k neighbours.
    [[nodiscard]] int useful(int k) const { return box.low == box.high ? std::min(end - begin, k) : end - begin; }
  };

  void grow(std::vector<Node>& nodes, int32_t at, int depth);
  static void join(std::vector<Node>& nodes, int32_t at);
  void visit(const Node& node, const Point<D>& at, TopK<Hit>& hits) const;
  void add_within(const Node& node, const Point<D>& at, const Neighborhood& neighborhood, std::vector<Hit>& hits) const;
  bool list_leaves(const Node& node, const Corners<D>& corners, const Neighborhood& neighborhood, int& room,
                   std::vector<uint64_t>& leaves) const;

  Storage<Record<D>> records_;
  std::vector<Node> nodes_;
};

}  // namespace nearkit::detail

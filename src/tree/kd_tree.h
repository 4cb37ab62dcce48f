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
  KdTree(Context& context, Storage<Record<D>> records, int32_t count) : records_(std::move(records)) {
    const std::vector<Piece> pieces = cut_up(context, std::span(records_.data(), count), kSubtreeSize);
    std::vector<std::vector<Node>> subtrees(pieces.size());
    context.parallel(std::ssize(pieces), [&](int64_t i, int) {
      subtrees[i].push_back({{}, pieces[i].begin, pieces[i].end, pieces[i].children, 0});
      if (pieces[i].children == 0) grow(subtrees[i], 0, pieces[i].depth);
    });

    size_t total = 0;
    for (const std::vector<Node>& subtree : subtrees) total += subtree.size();
    nodes_.reserve(total);
    nodes_.resize(pieces.size());
    for (auto i = static_cast<int32_t>(pieces.size()) - 1; i >= 0; --i) {
      std::vector<Node> subtree = std::move(subtrees[i]);
      if (pieces[i].children == 0) {
        for (Node& node : subtree) node.children += node.children == 0 ? 0 : static_cast<int32_t>(nodes_.size()) - 1;
      }
      nodes_[i] = subtree[0];
      nodes_.insert(nodes_.end(), subtree.begin() + 1, subtree.end());
      if (pieces[i].children != 0) join(nodes_, i);
    }
  }

  [[nodiscard]] int32_t size() const { return nodes_[0].end; }
  [[nodiscard]] const Record<D>& record(int32_t position) const { return records_[position]; }
  [[nodiscard]] int64_t bytes() const { return size() * sizeof(Record<D>) + nodes_.size() * sizeof(Node); }

  /// One query's neighbours, in order.
  std::span<const TreeNeighbor> search(const Point<D>& at, const Neighborhood& neighborhood,
                                       TopK<TreeNeighbor>& neighbors) const {
    neighbors.reset(neighborhood.k, {neighborhood.limit, INT32_MAX, 0});
    visit(nodes_[0], at, neighbors);
    return neighbors.sorted();
  }

  /// In no order, all the points within the limit, but of equal ones only the first k.
  void within(const Point<D>& at, const Neighborhood& neighborhood, std::vector<TreeNeighbor>& neighbors) const {
    neighbors.clear();
    add_within(nodes_[0], at, neighborhood, neighbors);
  }

  /// Lists as (index << 32) + position the points that the corners leave and that are within the limit of their box,
  /// but at most k equal ones. Gives up, and returns false, where they are more than `most` or likely to be.
  bool gather(const Corners<D>& corners, const Neighborhood& neighborhood, int most,
              std::vector<uint64_t>& found) const {
    const int whole_room = 2 * most + 4 * kLeafSize;
    int room = whole_room;
    found.clear();
    if (!list_leaves(nodes_[0], corners, neighborhood, room, found)) return false;

    const size_t leaves = found.size();
    found.resize(leaves + whole_room - room);
    uint64_t* out = found.data() + leaves;
    const bool limited = neighborhood.limit < *std::max_element(corners.radii.begin(), corners.radii.end());
    for (const uint64_t leaf : std::span(found.data(), leaves)) {
      for (uint32_t position = leaf >> 32, end = position + static_cast<uint32_t>(leaf); position < end; ++position) {
        const Record<D>& record = records_[position];
        if (limited && corners.box.distance(record.at) > neighborhood.limit) continue;
        *out = (static_cast<uint64_t>(record.index) << 32) + position;
        out += corners.excess(record.at) <= 0 ? 1 : 0;
      }
    }
    found.resize(out - found.data());
    found.erase(found.begin(), found.begin() + static_cast<int64_t>(leaves));
    return std::ssize(found) <= most;
  }

 private:
  static constexpr int kLeafSize = 32;
  static constexpr int kSubtreeSize = 1 << 14;  // What one thread builds at a time.

  struct Node {
    Box<D> box;
    int32_t begin, end;
    int32_t children;  // The first of two, or 0.
    int32_t first_index;

    /// The points of a leaf that can be among k neighbours.
    [[nodiscard]] int useful(int k) const { return box.low == box.high ? std::min(end - begin, k) : end - begin; }
  };

  void grow(std::vector<Node>& nodes, int32_t at, int depth) {
    const int32_t begin = nodes[at].begin, end = nodes[at].end;
    const std::span records(records_.data() + begin, end - begin);
    const auto front = static_cast<int32_t>(end - begin > kLeafSize ? cut(records, depth) : 0);
    if (front == 0) {
      const auto by_index = [](const Record<D>& a, const Record<D>& b) { return a.index < b.index; };
      const Box<D> box = nodes[at].box = box_around<D>(records);
      if (box.low == box.high) std::sort(records.begin(), records.end(), by_index);
      nodes[at].first_index = static_cast<int32_t>(std::min_element(records.begin(), records.end(), by_index)->index);
      return;
    }
    const int32_t children = nodes[at].children = static_cast<int32_t>(nodes.size());
    nodes.push_back({{}, begin, begin + front, 0, 0});
    nodes.push_back({{}, begin + front, end, 0, 0});
    grow(nodes, children, depth + 1);
    grow(nodes, children + 1, depth + 1);
    join(nodes, at);
  }

  static void join(std::vector<Node>& nodes, int32_t at) {
    const Node &left = nodes[nodes[at].children], &right = nodes[nodes[at].children + 1];
    nodes[at].box = left.box;
    nodes[at].box.include(right.box);
    nodes[at].first_index = std::min(left.first_index, right.first_index);
  }

  /// The indices take part, or a query so far off that its distances all round alike would visit every leaf.
  void visit(const Node& node, const Point<D>& at, TopK<TreeNeighbor>& neighbors) const {
    if (node.children != 0) {
      const auto bound = [&](int32_t child) {
        return TreeNeighbor{nodes_[child].box.distance(at), nodes_[child].first_index, child};
      };
      TreeNeighbor nearer = bound(node.children), farther = bound(node.children + 1);
      if (farther < nearer) std::swap(nearer, farther);
      if (nearer < neighbors.cutoff()) visit(nodes_[nearer.position], at, neighbors);
      if (farther < neighbors.cutoff()) visit(nodes_[farther.position], at, neighbors);
      return;
    }
    const bool all_equal = node.end - node.begin > kLeafSize;
    for (int32_t position = node.begin; position < node.end; ++position) {
      const Record<D>& record = records_[position];
      const TreeNeighbor neighbor{squared_distance(record.at, at), static_cast<int32_t>(record.index), position};
      if (neighbor.distance <= neighbors.cutoff().distance && neighbor < neighbors.cutoff()) {
        neighbors.add(neighbor);
      } else if (all_equal) {
        return;
      }
    }
  }

  void add_within(const Node& node, const Point<D>& at, const Neighborhood& neighborhood,
                  std::vector<TreeNeighbor>& neighbors) const {
    if (node.box.distance(at) > neighborhood.limit) return;
    if (node.children != 0) {
      add_within(nodes_[node.children], at, neighborhood, neighbors);
      return add_within(nodes_[node.children + 1], at, neighborhood, neighbors);
    }
    for (int32_t position = node.begin, end = position + node.useful(neighborhood.k); position < end; ++position) {
      const double distance = squared_distance(records_[position].at, at);
      if (distance <= neighborhood.limit)
        neighbors.push_back({distance, static_cast<int32_t>(records_[position].index), position});
    }
  }

  /// Each leaf as (begin << 32) + count.
  bool list_leaves(const Node& node, const Corners<D>& corners, const Neighborhood& neighborhood, int& room,
                   std::vector<uint64_t>& leaves) const {
    if (!corners.touches(node.box) || node.box.distance(corners.box) > neighborhood.limit) return true;
    if (node.children != 0) {
      return list_leaves(nodes_[node.children], corners, neighborhood, room, leaves) &&
             list_leaves(nodes_[node.children + 1], corners, neighborhood, room, leaves);
    }
    const int count = node.useful(neighborhood.k);
    leaves.push_back((static_cast<uint64_t>(node.begin) << 32) + count);
    room -= count;
    return room >= 0;
  }

  Storage<Record<D>> records_;
  std::vector<Node> nodes_;
};

}  // namespace nearkit::detail

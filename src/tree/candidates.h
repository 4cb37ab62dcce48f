// Lists of the points that may be neighbours of the queries in a box. A large box gets its list from the tree, and
// each smaller one from that of the box around it.
#pragma once

#include <bit>
#include <numeric>
#include <tuple>

#include "tree/kd_tree.h"

namespace nearkit::detail {

/// A list on the stack. Its points are in the order of their indices.
struct Candidates {
  int begin = 0, count = 0;
  double farthest = 0;  // No query in the box has a neighbour at a greater distance.
  double typical = 0;   // About the distance of a k-th neighbour.
};

template <int D>
class CandidateStack {
 public:
  CandidateStack(const KdTree<D>& tree, const Neighborhood& neighborhood) : tree_(tree), neighborhood_(neighborhood) {}

  /// Starts the stack anew. Returns false where the list would be longer than `most`.
  bool gather(const Box<D>& box, int most, Candidates& list) {
    const std::span<const TreeNeighbor> neighbors = tree_.search(box.center(), neighborhood_, nearest_);
    Corners<D> corners{box};
    for (const TreeNeighbor& neighbor : neighbors) corners.hold(tree_.record(neighbor.position).at);
    const bool bounded = std::ssize(neighbors) == neighborhood_.k;
    if (!bounded) corners.radii.fill(kAbsent / 2);
    const double farthest = std::min(corners.widen(), neighborhood_.limit);
    if (!tree_.gather(corners, neighborhood_, most, found_)) return false;

    list = {0, static_cast<int>(found_.size()), farthest, bounded ? neighbors.back().distance : farthest};
    sort_found();
    make_room(list.count);
    for (int i = 0; i < list.count; ++i) {
      const Record<D>& record = tree_.record(static_cast<int32_t>(found_[i]));
      for (int d = 0; d < D; ++d) at_[d][i] = record.at[d];
      indices_[i] = static_cast<int32_t>(record.index);
    }
    if (std::ssize(near_) < list.count) {
      near_.resize(list.count);
      excess_.resize(list.count);
      picks_.resize(list.count);
    }
    return true;
  }

  /// The list of a box within that of `outer`. It replaces whatever was above `outer`.
  Candidates narrow(const Candidates& outer, const Box<D>& box) {
    const int count = outer.count;
    Candidates list{outer.begin + count, 0, outer.farthest, outer.typical};
    make_room(list.begin + count);
    Columns columns;
    for (int d = 0; d < D; ++d) columns[d] = coordinates(outer, d);
    int32_t* picks = picks_.data();
    double* excess = excess_.data();

    // Any k points give a valid bound, so float32 can choose them. Distances count from that of one of the points,
    // where the box is so far off that float32 would not tell them apart.
    Corners<D> corners{box};
    if (count > neighborhood_.k) {
      const Point<D> center = box.center();
      const double first = squared_distance(center, point_at(columns, 0));
      const double origin = first > 0.999 * outer.typical && first < 1.001 * outer.typical ? first : 0;
      const double unit = outer.farthest + 0x1p-1000, scale = 1 / unit;
      for_points(columns, count, near_.data(),
                 [=](const Point<D>& at) { return (squared_distance(center, at) - origin) * scale; });
      const float threshold = near_threshold(count, static_cast<float>((outer.typical - origin) * scale));
      int held = 0;
      for (int i = 0; i < count; ++i) {
        picks[held] = i;
        held += near_[i] <= threshold ? 1 : 0;
      }
      for (int i = 0; i < held; ++i) corners.hold(point_at(columns, picks[i]));
      list.typical = std::min(threshold * unit + origin, outer.farthest);
    } else {
      for (int i = 0; i < count; ++i) corners.hold(point_at(columns, i));
    }
    const double farthest = corners.widen(), limit = neighborhood_.limit;
    list.farthest = std::min(farthest, outer.farthest);

    if (limit < farthest) {
      for_points(columns, count, excess,
                 [=](const Point<D>& at) { return std::max(corners.excess(at), box.distance(at) - limit); });
    } else {
      for_points(columns, count, excess, [=](const Point<D>& at) { return corners.excess(at); });
    }
    int kept = 0;
    for (int i = 0; i < count; ++i) {
      picks[kept] = i;
      kept += excess[i] <= 0 ? 1 : 0;
    }
    for (int i = 0; i < kept; ++i) {
      for (int d = 0; d < D; ++d) at_[d][list.begin + i] = columns[d][picks[i]];
      indices_[list.begin + i] = indices_[outer.begin + picks[i]];
    }
    list.count = kept;
    return list;
  }

  [[nodiscard]] const double* coordinates(const Candidates& list, int d) const { return at_[d].data() + list.begin; }
  [[nodiscard]] const int32_t* indices(const Candidates& list) const { return indices_.data() + list.begin; }

 private:
  using Columns = std::array<const double*, D>;

  static Point<D> point_at(const Columns& columns, int i) {
    Point<D> at;
    for (int d = 0; d < D; ++d) at[d] = columns[d][i];
    return at;
  }

  /// Writes f(point) for each point. The arguments are copies, so that the loop vectorises.
  template <class T, class F>
  static void for_points(const Columns columns, int count, T* __restrict out, const F f) {
    for (int i = 0; i < count; ++i) out[i] = static_cast<T>(f(point_at(columns, i)));
  }

  void make_room(int size) {
    if (std::ssize(indices_) >= size) return;
    for (std::vector<double>& column : at_) column.resize(size);
    indices_.resize(size);
  }

  /// By index, a digit at a time, since comparing would cost more than the rest of the gathering.
  void sort_found() {
    if (found_.size() < 32) return std::sort(found_.begin(), found_.end());
    constexpr int kMostBits = 9;
    const int bits = std::bit_width(static_cast<uint32_t>(tree_.size()));
    const auto digit_bits = static_cast<int>(ceil_div(bits, ceil_div(bits, kMostBits)));
    const uint64_t mask = (1 << digit_bits) - 1;
    sorted_.resize(found_.size());
    for (int shift = 32; shift < 32 + bits; shift += digit_bits) {
      std::array<uint32_t, 1 << kMostBits> starts{};
      for (const uint64_t item : found_) ++starts[item >> shift & mask];
      std::exclusive_scan(starts.begin(), starts.begin() + mask + 1, starts.begin(), 0U);
      for (const uint64_t item : found_) sorted_[starts[item >> shift & mask]++] = item;
      found_.swap(sorted_);
    }
  }

  /// A value that k of near_ are within, and few more. Counting has no branch to mispredict, and two or three counts
  /// mostly find it: each next guess takes the count to grow evenly between the closest guesses on either side.
  float near_threshold(int count, float guess) {
    const int k = neighborhood_.k;
    const float* near = near_.data();
    float low = 0, high = HUGE_VALF;
    int within_low = 0, within_high = INT32_MAX;
    for (int tries = 0; tries < 8; ++tries) {
      int within = 0;
      for (int i = 0; i < count; ++i) within += near[i] <= guess ? 1 : 0;
      if (within >= k && within <= k + 1 + k / 8) return guess;
      (within < k ? low : high) = guess;
      (within < k ? within_low : within_high) = within;
      // The box is far from the points, so that their distances differ little.
      if (tries == 0 && (within == 0 || within > 2 * k)) {
        low = *std::min_element(near, near + count);
        if (within == 0) std::tie(high, within_high) = std::pair(*std::max_element(near, near + count), count);
      }
      if (within_high == INT32_MAX) {
        guess *= (static_cast<float>(k) + 1.5F) / (static_cast<float>(within) + 1);
      } else {
        const float share =
            (static_cast<float>(k - within_low) + 0.5F) / static_cast<float>(within_high - within_low + 1);
        // Along a line of points, the count grows with the root of the excess.
        guess = low + (high - low) * (within_high > 2 * k && within_low == 0 ? share * std::sqrt(share) : share);
      }
    }
    if (within_high <= k + 4 + k / 4) return high;
    ranked_.assign(near, near + count);
    std::nth_element(ranked_.begin(), ranked_.begin() + k - 1, ranked_.end());
    return ranked_[k - 1];
  }

  const KdTree<D>& tree_;
  Neighborhood neighborhood_;
  std::array<std::vector<double>, D> at_;
  std::vector<int32_t> indices_;

  TopK<TreeNeighbor> nearest_;
  std::vector<uint64_t> found_, sorted_;
  std::vector<float> near_, ranked_;
  std::vector<double> excess_;
  std::vector<int32_t> picks_;
};

}  // namespace nearkit::detail

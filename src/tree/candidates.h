// Lists of the points that may be neighbours of the queries in a box. A large box gets its list from the tree, and
// each smaller one from that of the box around it.
#pragma once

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
  bool gather(const Box<D>& box, int most, Candidates& list);

  /// The list of a box within that of `outer`. It replaces whatever was above `outer`.
  Candidates narrow(const Candidates& outer, const Box<D>& box);

  [[nodiscard]] const double* coordinates(const Candidates& list, int d) const { return at_[d].data() + list.begin; }
  [[nodiscard]] const int32_t* indices(const Candidates& list) const { return indices_.data() + list.begin; }

 private:
  void make_room(int size);
  void sort_found();
  float near_threshold(int count, float guess);

  const KdTree<D>& tree_;
  Neighborhood neighborhood_;
  std::array<std::vector<double>, D> at_;
  std::vector<int32_t> indices_;

  TopK<Hit> nearest_;
  std::vector<uint64_t> found_, sorted_;
  std::vector<float> near_, ranked_;
  std::vector<double> excess_;
  std::vector<int32_t> picks_;
};

}  // namespace nearkit::detail

// From neighbours to results. The kernels weigh nearly every query, and the host settles the few that they cannot:
// those on a point, close votes, and on the sphere those whose neighbours the chords leave open.
#pragma once

#include <map>

#include "jobs/interpolate/known_points.h"
#include "kernels/neighbors.h"

namespace nearkit::detail {

class Weigher {
 public:
  /// What settling needs to know of the queries beyond their neighbours.
  struct Queries {
    /// Under lonlat.
    std::function<LonLat(int64_t query)> degrees{};
    /// Without a tree: lists every point within kCoincident of a query.
    std::function<void(int64_t query, std::vector<TreeNeighbor>& neighbors)> coincident{};
    /// Without a tree, where the neighbours come without the queries' coordinates.
    std::function<std::vector<double>(int64_t query)> place{};
  };

  /// Makes room in the result for `count` queries.
  Weigher(Context& context, const KnownPoints& known, int64_t count, Queries queries, InterpolateResult& result);

  /// The neighbours that it needs.
  [[nodiscard]] const Neighborhood& neighborhood() const { return neighborhood_; }

  void operator()(const NeighborTable& near, int worker);

 private:
  struct Scratch {
    Storage<double> values, weighed;
    std::vector<double> open;  // On the sphere, a chord that holds each row's neighbours, negated if they are sure.
    std::vector<TreeNeighbor> neighbors;
    std::vector<std::pair<double, double>> ballots;
    /// The results at places with many coincident points, since many queries may lie there too.
    std::map<std::vector<double>, std::vector<double>> crowds;
  };

  int screen_chords(const NeighborTable& near, Scratch& scratch) const;
  void run_kernel(const NeighborTable& near, int slots, Scratch& scratch) const;
  void settle(const NeighborTable& near, int64_t row, Scratch& scratch) const;
  void settle_coincident(const NeighborTable& near, int64_t row, Scratch& scratch) const;
  void search_sphere(const NeighborTable& near, int64_t row, double chord, int most, double radius,
                     std::vector<TreeNeighbor>& neighbors) const;
  void weigh(double power, Scratch& scratch, double* out, int64_t stride) const;

  Context& context_;
  const KnownPoints& known_;
  Queries queries_;
  InterpolateResult& result_;
  Kernel<kernels::WeightedMeans> means_;
  Kernel<kernels::WeightedVotes> votes_;
  Neighborhood neighborhood_;
  double coincident_;  // As a squared distance.
  PerWorker<Scratch> scratch_;
};

/// For more dimensions than the tree takes, where the neighbours come from the brute-force search.
void interpolate_wide(Context& context, const KnownPoints& known, const Dataset& queries, InterpolateResult& result);

}  // namespace nearkit::detail

// The k-d tree beside nanoflann's: building on 200,000 points, and the 11 nearest of each of 100,000 queries.
#include <memory>
#include <nanoflann.hpp>
#include <random>

#include "measure.h"
#include "tree/point_tree.h"

namespace nearkit::bench {
namespace {

constexpr int kPoints = 200'000, kQueries = 100'000, kNeighbors = 11;

/// Points as nanoflann reads them, with queries and room for their neighbours.
struct Cloud {
  Matrix<double> points{kPoints, 2}, queries{kQueries, 2};
  std::vector<int64_t> indices = std::vector<int64_t>(kQueries * kNeighbors);
  std::vector<double> distances = std::vector<double>(kQueries * kNeighbors);

  /// The points lie at this many places.
  explicit Cloud(int places) {
    std::mt19937_64 random(1);
    std::uniform_real_distribution<double> uniform;
    for (int i = 0; i < 2 * kPoints; ++i) {
      points.values.push_back(i < 2 * places ? uniform(random) : points.values[i - 2 * places]);
    }
    for (int i = 0; i < 2 * kQueries; ++i) queries.values.push_back(uniform(random));
  }

  [[nodiscard]] size_t kdtree_get_point_count() const { return points.rows; }
  [[nodiscard]] double kdtree_get_pt(size_t row, size_t col) const { return points.values[2 * row + col]; }
  template <class Box>
  bool kdtree_get_bbox(Box&) const {
    return false;
  }

  /// The first queries' distances, by brute force.
  [[nodiscard]] check::Tally compare() const {
    check::Tally tally;
    std::vector<double> all(kPoints);
    for (int query = 0; query < 5; ++query) {
      for (int i = 0; i < kPoints; ++i) {
        const double x = points(i, 0) - queries(query, 0), y = points(i, 1) - queries(query, 1);
        all[i] = x * x + y * y;
      }
      std::partial_sort(all.begin(), all.begin() + kNeighbors, all.end());
      for (int i = 0; i < kNeighbors; ++i)
        tally.same_bits(distances[query * kNeighbors + i], all[i], "distances", query);
    }
    return tally;
  }
};

struct Ours {
  Execution execution{.threads = 1};
  std::optional<detail::PointTree> tree;

  void build(const Cloud& cloud) {
    detail::Context context(execution, "bench");
    tree.emplace(context, cloud.points);
  }
  void search(Cloud& cloud) const {
    detail::Context context(execution, "bench");
    tree->nearest(context, cloud.queries, kNeighbors, cloud.indices.data(), cloud.distances.data());
  }
};

struct Nanoflann {
  using Tree = nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<double, Cloud>, Cloud, 2>;
  std::unique_ptr<Tree> tree;

  void build(const Cloud& cloud) {
    tree = std::make_unique<Tree>(2, cloud, nanoflann::KDTreeSingleIndexAdaptorParams(32));
  }
  void search(Cloud& cloud) const {
    std::array<uint32_t, kNeighbors> found{};
    for (int query = 0; query < kQueries; ++query) {
      tree->knnSearch(&cloud.queries(query, 0), kNeighbors, found.data(), &cloud.distances[query * kNeighbors]);
      std::ranges::copy(found, &cloud.indices[query * kNeighbors]);
    }
  }
};

template <class Side>
Job prepare(int places, bool building) {
  const auto cloud = std::make_shared<Cloud>(places);
  const auto side = std::make_shared<Side>();
  side->build(*cloud);
  const auto compare = [=] {
    side->search(*cloud);
    return cloud->compare();
  };
  return {[=] { building ? side->build(*cloud) : side->search(*cloud); },
          compare,
          {check::Unit::bytes, 16 * (building ? kPoints : kQueries)}};
}

[[maybe_unused]] const bool added = [] {
  for (const bool building : {true, false}) {
    for (const int places : {kPoints, 200}) {
      const std::string name =
          std::string(building ? "tree/build/" : "tree/search/") + (places == kPoints ? "uniform/" : "repeated/");
      add_benchmark(name + "nearkit", [=] { return prepare<Ours>(places, building); });
      add_benchmark(name + "nanoflann", [=] { return prepare<Nanoflann>(places, building); });
    }
  }
  return true;
}();

}  // namespace
}  // namespace nearkit::bench

// The promise of the same answer everywhere, as hashes that every processor and every release has to reproduce.
#include <bit>

#include "fixture.h"

namespace nearkit::test {
namespace {

uint64_t hash_of(std::initializer_list<std::vector<double>> lists) {
  uint64_t hash = 0;
  for (const std::vector<double>& values : lists) {
    for (const double value : values) hash = std::rotl(hash ^ std::bit_cast<uint64_t>(value), 23) * 0x9E3779B97F4A7C15;
  }
  return hash;
}

TEST(SameBits, OnEveryProcessor) {
  struct Case {
    int64_t cols;
    ElementType type;
    Metric metric;
    uint64_t hash;
  };
  for (const Case& one : {Case{3, ElementType::uint8, Metric::l2, 0xbb1d64d6e7a56792},
                          Case{9, ElementType::float32, Metric::l2, 0xd45f145b9fa9d543},
                          Case{70, ElementType::float32, Metric::l2, 0x466ecd5b07c5a2a7},
                          Case{70, ElementType::uint8, Metric::l2, 0xecdb694232eeabc9},
                          Case{33, ElementType::float64, Metric::cosine, 0x085cc1ab273ba3a2}}) {
    // Not up to the guard page, where QEMU 7.2 faults on the lanes that a masked load leaves out.
    Table table = representable(make_table(7, Pattern::blobs, 600, one.cols), one.type);
    table.values.resize((table.rows += 32) * one.cols);
    const Stored stored(table, one.type, Layout::dense);
    const MatrixView data(stored.view().data(), one.type, 600, one.cols, stored.view().row_stride_bytes(),
                          element_size(one.type));
    for (const TargetInfo& target : targets()) {
      if (target.kind != TargetKind::cpu || !target.available) continue;
      const Execution execution{.target = target.name};
      const KMeansResult fit =
          kmeans(data, 70, {.max_iter = 4, .seed = 5, .metric = one.metric, .execution = execution});
      const NearestResult neighbors = nearest(data, fit.centers, {3, one.metric, execution});
      EXPECT_EQ(hash_of({fit.centers.values,
                         fit.scores,
                         {fit.labels.begin(), fit.labels.end()},
                         neighbors.distances.values,
                         {neighbors.indices.values.begin(), neighbors.indices.values.end()}}),
                one.hash)
          << one.cols << " columns on " << target.name;
    }
  }
}

TEST(SameBits, FromAHierarchicalStart) {
  const KMeansResult fit =
      kmeans(make_table(7, Pattern::blobs, 3000, 9), 50, {.init = Init::hierarchical, .max_iter = 1, .seed = 1});
  EXPECT_EQ(hash_of({fit.centers.values, fit.scores}), 0xcbde3640c3c7564a);
}

}  // namespace
}  // namespace nearkit::test

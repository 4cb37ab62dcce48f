// A sweep for a base that dot products cannot tell apart: tight groups that lie far from each other, or many equal
// rows. It screens by differences, with the queries as the rows and a part of the base as the centers.
#include "jobs/neighbors/copies.h"
#include "jobs/neighbors/sweep/sweep.h"
#include "search/host/candidates.h"
#include "search/host/cascade.h"

namespace nearkit::detail {

namespace {

/// The limits are loose at first, so parts start short and then double.
constexpr int64_t kFirstPart = 128, kPartValues = 1 << 17, kGroupSize = 128;

struct Worker {
  CandidateLister lister;
  std::vector<int32_t> positions;
  NeighborLists::Scratch scratch;
};

}  // namespace

int64_t crowded_sweep_bytes(int64_t queries, int64_t cols) {
  return queries * kBytes<float> + std::max(kPartValues, cols) * kBytes<double, double, float> + Copies::kTableBytes;
}

void crowded_sweep(Context& context, NeighborLists& lists) {
  const Dataset& base = lists.base().dataset;
  Dataset queries = lists.queries();
  queries.coordinate_bound = std::max(queries.coordinate_bound, base.coordinate_bound);
  Cascade cascade(context, queries, {.screen = ScreenKind::differences}, kGroupSize, false);
  std::vector<float> limits(queries.rows());
  for (int64_t query = 0; query < queries.rows(); ++query) limits[query] = lists.reach(query, cascade.frame());

  Copies copies(lists.input(), lists.k());
  PerWorker<Worker> workers(context);
  Matrix<double> part{0, base.cols()};
  std::vector<int32_t> offsets;
  const int64_t longest = std::clamp<int64_t>(kPartValues / base.cols(), 1, kMaxGroups * kGroupSize);
  for (int64_t begin = 0, end = 0; begin < base.rows(); begin = end) {
    offsets.clear();
    int64_t allowed = 0;
    const int64_t wanted = std::min(std::max(begin, kFirstPart), longest);
    for (; end < std::min(base.rows(), begin + 16 * longest) && std::ssize(offsets) < wanted; ++end) {
      if (!lists.input().mask.allows(end)) continue;
      ++allowed;
      if (lists.by_radius() || !copies.is_surplus(end)) offsets.push_back(static_cast<int32_t>(end - begin));
    }
    lists.report(context);
    lists.count_pairs(allowed * queries.rows());
    if (offsets.empty()) continue;
    part.rows = std::ssize(offsets);
    part.values.resize(part.rows * part.cols);
    for (int64_t i = 0; i < part.rows; ++i) base.points.fetch(begin + offsets[i], &part(i, 0), workers[0].scratch.rows);

    const Groups groups(part.rows, kGroupSize);
    cascade.pass(part, groups, [&](Screen& screen, const Block& block, int index) {
      Worker& worker = workers[index];
      int64_t query = 0;
      const auto confirm = [&] {
        if (worker.positions.empty()) return;
        lists.confirm(query, begin, worker.positions, worker.scratch);
        limits[query] = lists.reach(query, cascade.frame());
        worker.positions.clear();
      };
      const WorkCounts counts = worker.lister.list_all(screen, groups, block, &limits[block.begin], index,
                                                       [&](int32_t row, int32_t label, float) {
                                                         if (block.begin + row != query) confirm();
                                                         query = block.begin + row;
                                                         worker.positions.push_back(offsets[label]);
                                                       });
      confirm();
      return counts;
    });
  }
}

}  // namespace nearkit::detail

#include "jobs/kmeans/engines/fused_pass.h"

#include "data/distances.h"
#include "kernels/panels.h"

namespace nearkit::detail {
namespace {

/// A transposed block, its labels and its digits stay in the first cache.
constexpr int kBlockRows = 1024;
static_assert(kBlockRows % kRowPadding == 0);

/// The kernel's limit. Beyond the other two, the separate kernel's vectors are full enough to win.
constexpr int64_t kMostCenters = 16, kMostCols = 4, kMostLimbs = 2;

struct Worker {
  ClusterSums::Change change;
  Storage<float> columns;
  NearestStorage found;
  RowScratch rows, exact_rows;
};

/// Entries for kernels::Aggregate. Each row that the screen had wrong leaves one label, and joins another.
struct Corrections {
  std::vector<int32_t> rows, labels, times;
};

/// Compares the doubtful rows with every center in float64, and puts the block's labels right.
Corrections settle(const Distances& distances, const Matrix<double>& centers, const Block& block, Indices doubtful,
                   int32_t* labels, RowScratch& scratch) {
  const size_t count = doubtful.size();
  std::vector<double> least(count, HUGE_VAL), exact(count);
  std::vector<int32_t> best(count);
  for (int32_t center = 0; center < centers.rows; ++center) {
    distances.to_point(block.begin, doubtful, &centers(center, 0), exact.data(), scratch);
    for (size_t i = 0; i < count; ++i) {
      if (exact[i] < least[i]) std::tie(least[i], best[i]) = std::pair(exact[i], center);
    }
  }
  Corrections moves;
  for (size_t i = 0; i < count; ++i) {
    int32_t& label = labels[doubtful[i]];
    if (label == best[i]) continue;
    moves.rows.insert(moves.rows.end(), 2, doubtful[i]);
    moves.labels.insert(moves.labels.end(), {label, best[i]});
    moves.times.insert(moves.times.end(), {-1, 1});
    label = best[i];
  }
  return moves;
}

}  // namespace

bool fused_pass_suits(Target target, const Dataset& dataset, const Methods& methods, const ClusterSums& sums) {
  const int64_t k = std::ssize(sums.counts()), cols = dataset.cols();
  const bool plain_rows =
      dataset.points.type() != ElementType::float64 && !dataset.weights.given() && dataset.times == nullptr;
  if (!plain_rows || k > kMostCenters || cols > kMostCols) return false;
  // The kernel adds a vector for each center and column, so it wins up to about as many of those as a vector has
  // float32 lanes. A tile is two vectors.
  const int most_sums = Kernel<kernels::AssignAggregate>(target, ElementType::float32).parameter("tile") / 2;
  return methods.fused.value_or(!methods.screen && k * cols <= most_sums && sums.limbs().count() <= kMostLimbs);
}

void fused_pass(Context& context, const Dataset& dataset, const Frame& frame, const Matrix<double>& centers,
                int32_t* labels, ClusterSums& sums) {
  const Target target = context.target();
  const Kernel<kernels::ToColumns> to_columns(target, dataset.points.type(), "float32");
  const Kernel<kernels::AssignAggregate> fused(target, ElementType::float32);
  const Kernel<kernels::Aggregate> add_rows(target, dataset.points.type());
  const Distances distances(target, dataset.raw, dataset.metric);
  const NarrowCenters packed(target, as_array(centers), frame.centering(ElementType::float64), frame.slack(), false,
                             fused.parameter("panel"));
  const Limbs& limbs = sums.limbs();
  const int64_t k = centers.rows, cols = dataset.cols(), tile = fused.parameter("tile");

  PerWorker<Worker> workers(context);
  context.for_blocks(dataset.rows(), kBlockRows, [&](const Block& block, int index) {
    Worker& worker = workers[index];
    const int64_t padded = round_up(block.size, tile), stride = kBlockRows + 16;
    worker.change.sums.resize(k * limbs.count() * cols);
    worker.change.joined.resize(k);
    const Array own_sums = limbs.shape(worker.change.sums, cols, k);
    float* columns = worker.columns.reserve(cols * stride, 0.0F);
    const Nearest found = worker.found.reserve(kBlockRows);

    const Array rows = dataset.points.read(block.begin, block.size, worker.rows);
    constexpr std::array<float, kMostCols> kNoOrigin{};
    to_columns({rows, kernels::no_centering(kNoOrigin), Array::matrix(columns, cols, block.size, stride)});
    fused({Array::matrix(columns, cols, padded, stride), int32_t{block.size},
           Array(frame.centering(ElementType::float32).origin), static_cast<float>(frame.scale()), packed.run(0, k),
           frame.rounding(), limbs.units, found.first(padded), own_sums, worker.change.joined});
    std::copy_n(found.position, block.size, labels + block.begin);

    const Indices doubtful =
        list_rows(block.size, found.position, [&](int i) { return found.second[i] <= found.upper[i]; });
    if (doubtful.empty()) return;
    const Corrections moves = settle(distances, centers, block, doubtful, labels + block.begin, worker.exact_rows);
    if (moves.rows.empty()) return;
    const kernels::Summation how{moves.times, unit_weights(std::ssize(moves.rows)), limbs.units, limbs.factor()};
    add_rows({rows, moves.rows, moves.labels, how, static_cast<int32_t>(k), own_sums, worker.change.joined});
  });
  for (int worker = 0; worker < workers.size(); ++worker) sums.apply(workers[worker].change);
}

}  // namespace nearkit::detail

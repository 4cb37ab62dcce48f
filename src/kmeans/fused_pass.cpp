#include "kmeans/fused_pass.h"

#include "data/distances.h"
#include "kernels/fused.h"
#include "kernels/prepare.h"
#include "kernels/sums.h"
#include "search/packed_centers.h"

namespace nearkit::detail {
namespace {

/// A transposed block, its labels and its digits stay in the first cache.
constexpr int kBlockRows = 1024;

/// The kernel's limit. Beyond the other two, the separate kernel's vectors are full enough to win.
constexpr int64_t kMostCenters = 16, kMostCols = 4, kMostLimbs = 2;

class FusedPass {
 public:
  FusedPass(Context& context, const Dataset& dataset, const Frame& frame, const Matrix<double>& centers,
            const Grid& grid)
      : dataset_(dataset),
        frame_(frame),
        centers_(centers),
        grid_(grid),
        to_columns_(table::to_columns, context.target(), dataset.points.type(), "float32"),
        fused_(table::assign_aggregate, context.target(), ElementType::float32),
        add_rows_(table::aggregate, context.target(), dataset.points.type()),
        distances_(context.target(), dataset.raw, dataset.metric),
        packed_(pack_centers(context.target(), frame, as_array(centers), ScreenKind::differences,
                             fused_.parameter("panel"))),
        tile_(fused_.parameter("tile")),
        workers_(context) {}

  void run(const Block& block, int32_t* labels, int index) {
    Worker& worker = workers_[index];
    const int64_t cols = dataset_.cols(), padded = round_up(block.size, tile_), stride = kBlockRows + 16;
    worker.change.sums.resize(centers_.rows * grid_.limbs() * cols);
    worker.change.joined.resize(centers_.rows);
    float *columns = worker.floats.reserve((cols + 3) * stride, 0.0F), *upper = columns + cols * stride;
    float *lower = upper + stride, *second = lower + stride;
    int32_t* found = worker.found.reserve(2 * kBlockRows);

    const Array rows = dataset_.points.read(block.begin, block.size, worker.rows);
    constexpr std::array<float, kMostCols> kNoOrigin{};
    to_columns_(rows, kNoOrigin, 1.0, Array::matrix(columns, cols, block.size, stride));
    fused_(Array::matrix(columns, cols, padded, stride), int32_t{block.size}, frame_.origin(ElementType::float32),
           static_cast<float>(frame_.scale()), Array::matrix(packed_.values.data(), std::ssize(packed_.norms), cols),
           packed_.norms, frame_.slack(), frame_.margin(), grid_.units, Array::vector(found, padded),
           Array::vector(upper, padded), Array::vector(lower, padded), Array::vector(second, padded), sums_of(worker),
           worker.change.joined);
    std::copy_n(found, block.size, labels);
    const Picks doubtful = list_rows(block.size, found + kBlockRows, [&](int i) { return second[i] <= upper[i]; });
    if (!doubtful.empty()) settle(block, rows, doubtful, labels, worker);
  }

  void add_to(ClusterSums& sums) {
    for (int worker = 0; worker < workers_.size(); ++worker) sums.apply(workers_[worker].change, true);
  }

 private:
  struct Worker {
    ClusterSums::Change change;
    Storage<float> floats;
    Storage<int32_t> found;
    RowScratch rows, exact_rows;
  };

  [[nodiscard]] Array sums_of(const Worker& worker) const {
    const int64_t cols = dataset_.cols(), limbs = grid_.limbs();
    return {worker.change.sums.data(), {{cols}, {limbs, cols}, {centers_.rows, limbs * cols}}};
  }

  /// Compares the doubtful rows with every center in float64, and moves those that the screen had wrong.
  void settle(const Block& block, const Array& rows, Picks doubtful, int32_t* labels, Worker& worker) const {
    const size_t count = doubtful.size();
    std::vector<double> least(count, HUGE_VAL), exact(count);
    std::vector<int32_t> best(count), moved, to, times;
    for (int32_t center = 0; center < centers_.rows; ++center) {
      distances_(block.begin, doubtful, Array::matrix(&centers_(center, 0), 1, centers_.cols), zeros(0).data(),
                 exact.data(), worker.exact_rows);
      for (size_t i = 0; i < count; ++i) {
        if (exact[i] < least[i]) std::tie(least[i], best[i]) = std::pair(exact[i], center);
      }
    }
    for (size_t i = 0; i < count; ++i) {
      int32_t& label = labels[doubtful[i]];
      if (label == best[i]) continue;
      moved.insert(moved.end(), 2, doubtful[i]);
      to.insert(to.end(), {label, best[i]});
      times.insert(times.end(), {-1, 1});
      label = best[i];
    }
    if (moved.empty()) return;
    add_rows_(rows, moved, to, times, unit_weights(std::ssize(moved)), grid_.units, grid_.factor(),
              static_cast<int32_t>(centers_.rows), sums_of(worker), worker.change.joined);
  }

  const Dataset& dataset_;
  const Frame& frame_;
  const Matrix<double>& centers_;
  const Grid& grid_;
  Kernel to_columns_, fused_, add_rows_;
  Distances distances_;
  PackedCenters packed_;
  int tile_;
  PerWorker<Worker> workers_;
};

}  // namespace

bool fused_pass_suits(Target target, const Dataset& dataset, const Methods& methods, const ClusterSums& sums) {
  const int64_t k = std::ssize(sums.counts()), cols = dataset.cols();
  const bool plain_rows =
      dataset.points.type() != ElementType::float64 && !dataset.weights.given() && dataset.times == nullptr;
  if (!plain_rows || k > kMostCenters || cols > kMostCols) return false;
  // The kernel adds a vector for each center and column, so it wins up to about as many of those as a vector has
  // float32 lanes. A tile is two vectors.
  const int most_sums = Kernel(table::assign_aggregate, target, ElementType::float32).parameter("tile") / 2;
  return methods.fused.value_or(!methods.screen && k * cols <= most_sums && sums.grid().limbs() <= kMostLimbs);
}

void fused_pass(Context& context, const Dataset& dataset, const Frame& frame, const Matrix<double>& centers,
                int32_t* labels, ClusterSums& sums) {
  FusedPass pass(context, dataset, frame, centers, sums.grid());
  context.for_blocks(dataset.rows(), kBlockRows,
                     [&](const Block& block, int worker) { pass.run(block, labels + block.begin, worker); });
  pass.add_to(sums);
}

}  // namespace nearkit::detail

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

class FusedPass {
 public:
  FusedPass(Context& context, const Dataset& dataset, const Frame& frame, const Matrix<double>& centers,
            const Limbs& limbs)
      : dataset_(dataset),
        frame_(frame),
        centers_(centers),
        limbs_(limbs),
        to_columns_(context.target(), dataset.points.type(), "float32"),
        fused_(context.target(), ElementType::float32),
        add_rows_(context.target(), dataset.points.type()),
        distances_(context.target(), dataset.raw, dataset.metric),
        packed_(context.target(), as_array(centers), frame.centering(ElementType::float64), frame.slack(), false,
                fused_.parameter("panel")),
        tile_(fused_.parameter("tile")),
        workers_(context) {}

  void run(const Block& block, int32_t* labels, int index) {
    Worker& worker = workers_[index];
    const int64_t cols = dataset_.cols(), padded = round_up(block.size, tile_), stride = kBlockRows + 16;
    worker.change.sums.resize(centers_.rows * limbs_.count() * cols);
    worker.change.joined.resize(centers_.rows);
    float* columns = worker.columns.reserve(cols * stride, 0.0F);
    const Nearest found = worker.found.reserve(kBlockRows);

    const Array rows = dataset_.points.read(block.begin, block.size, worker.rows);
    constexpr std::array<float, kMostCols> kNoOrigin{};
    to_columns_({rows, kernels::no_centering(kNoOrigin), Array::matrix(columns, cols, block.size, stride)});
    fused_({Array::matrix(columns, cols, padded, stride), int32_t{block.size},
            Array(frame_.centering(ElementType::float32).origin), static_cast<float>(frame_.scale()),
            packed_.run(0, centers_.rows), frame_.rounding(), limbs_.units, found.first(padded), sums_of(worker),
            worker.change.joined});
    std::copy_n(found.position, block.size, labels);
    const Indices doubtful =
        list_rows(block.size, found.position, [&](int i) { return found.second[i] <= found.upper[i]; });
    if (!doubtful.empty()) settle(block, rows, doubtful, labels, worker);
  }

  void add_to(ClusterSums& sums) {
    for (int worker = 0; worker < workers_.size(); ++worker) sums.apply(workers_[worker].change);
  }

 private:
  struct Worker {
    ClusterSums::Change change;
    Storage<float> columns;
    NearestStorage found;
    RowScratch rows, exact_rows;
  };

  [[nodiscard]] Array sums_of(const Worker& worker) const {
    return limbs_.shape(worker.change.sums, dataset_.cols(), centers_.rows);
  }

  /// Compares the doubtful rows with every center in float64, and moves those that the screen had wrong.
  void settle(const Block& block, const Array& rows, Indices doubtful, int32_t* labels, Worker& worker) const {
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
    add_rows_({rows,
               moved,
               to,
               {times, unit_weights(std::ssize(moved)), limbs_.units, limbs_.factor()},
               static_cast<int32_t>(centers_.rows),
               sums_of(worker),
               worker.change.joined});
  }

  const Dataset& dataset_;
  const Frame& frame_;
  const Matrix<double>& centers_;
  const Limbs& limbs_;
  Kernel<kernels::ToColumns> to_columns_;
  Kernel<kernels::AssignAggregate> fused_;
  Kernel<kernels::Aggregate> add_rows_;
  Distances distances_;
  NarrowCenters packed_;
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
  const int most_sums = Kernel<kernels::AssignAggregate>(target, ElementType::float32).parameter("tile") / 2;
  return methods.fused.value_or(!methods.screen && k * cols <= most_sums && sums.limbs().count() <= kMostLimbs);
}

void fused_pass(Context& context, const Dataset& dataset, const Frame& frame, const Matrix<double>& centers,
                int32_t* labels, ClusterSums& sums) {
  FusedPass pass(context, dataset, frame, centers, sums.limbs());
  context.for_blocks(dataset.rows(), kBlockRows,
                     [&](const Block& block, int worker) { pass.run(block, labels + block.begin, worker); });
  pass.add_to(sums);
}

}  // namespace nearkit::detail

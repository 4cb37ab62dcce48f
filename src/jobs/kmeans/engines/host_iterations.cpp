// Lloyd's iterations with the centers on the host. The ranks share all but their labels.
#include <limits>
#include <numeric>

#include "data/distances.h"
#include "jobs/kmeans/engines/engine.h"

namespace nearkit::detail {
namespace {

/// The farthest of all the ranks' rows. The ranks take turns, and each sends only what beats the rows before it.
FarRows farthest_of_ranks(Ranks& ranks, const FarRows& own, int64_t count, int64_t cols) {
  FarRows all;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    FarRows sent;
    if (rank == ranks.rank()) {
      sent = own;
      if (all.points.rows == count) std::erase_if(sent.distances, [&](double d) { return d <= all.distances.back(); });
      sent.points.values.resize(sent.distances.size() * cols);
    }
    ranks.broadcast(sent.distances, rank);
    if (sent.distances.empty()) continue;
    ranks.broadcast(sent.points.values, rank);
    sent.points.rows = std::ssize(sent.distances);
    sent.points.cols = cols;
    all.merge(sent, count);
  }
  return all;
}

class HostIterations final : public Iterations {
 public:
  HostIterations(Shard& shard, std::unique_ptr<Partition> partition, LloydState& state)
      : context_(shard.context()),
        ranks_(shard.ranks()),
        partition_(std::move(partition)),
        state_(state),
        k_(state.centers.rows),
        cols_(state.centers.cols),
        means_{shard.dataset().metric, state.centers, std::vector<double>(k_), std::vector<double>(k_)},
        workers_(context_) {
    if (ranks_.size() > 1) joint_sums_.emplace(context_, summands_of(shard.dataset()), k_);
  }

  Changes relabel() override {
    partition_->relabel(state_.centers, shifts_);
    if (joint_sums_) joint_sums_->combine(partition_->sums(), ranks_.summer());
    update_means();
    if (shifts_.empty() && !state_.scores.empty()) narrow_to(state_.touched);
    return {std::ssize(means_.touched), std::ssize(means_.empty)};
  }

  void complete_state() override { state_.touched.assign(means_.touched.begin(), means_.touched.end()); }

  std::optional<double> estimate() override { return state_.tracker.estimate(context_, means_); }
  void anchor(double inertia) override { state_.tracker.anchor(context_, means_, inertia); }
  ExactSum inertia() override { return partition_->inertia(state_.centers).combined(ranks_.summer()); }

  FarRows farthest(int64_t count) override {
    FarRows own = partition_->farthest(state_.centers, count);
    return ranks_.size() > 1 ? farthest_of_ranks(ranks_, own, count, cols_) : std::move(own);
  }

  double advance(const Matrix<double>& points) override {
    for (int64_t i = 0; i < points.rows; ++i) std::copy_n(&points(i, 0), cols_, &means_.next(means_.empty[i], 0));
    measure_shifts(Indices(means_.empty).first(points.rows), workers_[0]);
    shifts_ = means_.squared_shifts;
    context_.for_blocks(k_, 4 * Rows(means_.next).tile_rows(), [&](const Block& block, int) {
      for (int64_t label = block.begin; label < block.begin + block.size; ++label) {
        if (shifts_[label] > 0) std::copy_n(&means_.next(label, 0), cols_, &state_.centers(label, 0));
      }
    });
    return std::accumulate(shifts_.begin(), shifts_.end(), 0.0);
  }

  void finish(KMeansResult& result) override {
    result.counts.assign(sums().counts().begin(), sums().counts().end());
    result.labels = partition_->take_labels();
    result.centers = std::move(state_.centers);
  }

 private:
  struct Worker {
    Storage<double> values, unit, numbers, scratch;
    RowScratch rows;
  };

  [[nodiscard]] const ClusterSums& sums() const { return joint_sums_ ? *joint_sums_ : partition_->sums(); }

  void divide_sums(Indices labels, Worker& worker) {
    const int64_t count = std::ssize(labels);
    double* values = worker.values.reserve(count * cols_);
    double* masses = worker.numbers.reserve(2 * count);
    sums().read(ClusterSums::Read::means, labels, masses, values, worker.scratch);
    if (means_.metric == Metric::cosine) {
      double *unit = worker.unit.reserve(count * cols_), *lengths = masses + count;
      Kernel<kernels::UnitRows>(context_.target(), ElementType::float64)(
          {Array::matrix(values, count, cols_), Array::matrix(unit, count, cols_), std::span(lengths, count)});
      for (int64_t i = 0; i < count; ++i) masses[i] *= lengths[i] >= kLeastLength ? lengths[i] : 0;
      values = unit;
    }
    for (int64_t i = 0; i < count; ++i) {
      means_.masses[labels[i]] = masses[i];
      if (masses[i] > 0) std::copy_n(values + i * cols_, cols_, &means_.next(labels[i], 0));
    }
  }

  void measure_shifts(Indices labels, Worker& worker) {
    const Rows rows(means_.next);
    const Distances distances(context_.target(), rows, Metric::l2);
    double* shifts = worker.numbers.reserve(std::ssize(labels));
    distances(0, labels, as_array(state_.centers), labels.data(), shifts, worker.rows);
    for (size_t i = 0; i < labels.size(); ++i) {
      // A square can underflow, and that must not pass for standing still.
      means_.squared_shifts[labels[i]] = std::max(shifts[i], std::numeric_limits<double>::denorm_min());
    }
  }

  /// Recomputes the clusters that the last relabelling touched.
  void update_means() {
    const ClusterSums& all = sums();
    means_.touched.clear();
    for (int32_t label = 0; label < k_; ++label) {
      if (all.touched(label)) means_.touched.push_back(label);
    }
    std::ranges::fill(means_.squared_shifts, 0.0);
    context_.for_blocks(std::ssize(means_.touched), Rows(means_.next).tile_rows(), [&](const Block& block, int worker) {
      const Indices labels = Indices(means_.touched).subspan(block.begin, block.size);
      divide_sums(labels, workers_[worker]);
      measure_shifts(labels, workers_[worker]);
    });
    means_.empty.clear();
    for (int32_t label = 0; label < k_; ++label) {
      if (means_.masses[label] == 0) means_.empty.push_back(label);
    }
  }

  /// After an update from fresh sums, makes it as if only these clusters had been touched.
  void narrow_to(std::span<const int64_t> touched) {
    std::vector<double> shifts(k_);
    means_.touched.clear();
    for (const int64_t label : touched) {
      means_.touched.push_back(static_cast<int32_t>(label));
      shifts[label] = means_.squared_shifts[label];
    }
    means_.squared_shifts = std::move(shifts);
  }

  Context& context_;
  Ranks& ranks_;
  std::unique_ptr<Partition> partition_;
  std::optional<ClusterSums> joint_sums_;  // Of all the ranks, if there are several.
  LloydState& state_;
  int64_t k_, cols_;
  Means means_;
  std::span<const double> shifts_;  // Empty until the first advance.
  PerWorker<Worker> workers_;
};

}  // namespace

std::unique_ptr<Iterations> host_iterations(Shard& shard, std::unique_ptr<Partition> partition, LloydState& state) {
  return std::make_unique<HostIterations>(shard, std::move(partition), state);
}

}  // namespace nearkit::detail

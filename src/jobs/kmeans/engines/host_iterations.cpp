#include <numeric>

#include "jobs/kmeans/iterations.h"

namespace nearkit::detail {
namespace {

class HostIterations final : public Iterations {
 public:
  HostIterations(Context& context, Metric metric, std::unique_ptr<Partition> partition, LloydState& state)
      : partition_(std::move(partition)),
        state_(state),
        means_(context, metric, state.centers),
        tracker_(context, metric, means_, state.tracker) {}

  Changes relabel() override {
    partition_->relabel(state_.centers, shifts_);
    means_.update(partition_->sums(), state_.centers);
    if (shifts_.empty() && !state_.scores.empty()) means_.narrow_to(state_.touched);
    return {std::ssize(means_.touched()), std::ssize(means_.empty())};
  }

  void complete_state() override { state_.touched.assign(means_.touched().begin(), means_.touched().end()); }

  std::optional<double> estimate() override { return tracker_.estimate(); }
  void anchor(double inertia) override { tracker_.anchor(inertia); }
  ExactSum inertia() override { return partition_->inertia(state_.centers); }
  FarRows farthest(int64_t count) override { return partition_->farthest(state_.centers, count); }

  double advance(const Matrix<double>& points) override {
    means_.move_empty(points, state_.centers);
    means_.apply(state_.centers);
    shifts_ = means_.squared_shifts();
    return std::accumulate(shifts_.begin(), shifts_.end(), 0.0);
  }

  void finish(KMeansResult& result) override {
    result.counts.assign(partition_->sums().counts().begin(), partition_->sums().counts().end());
    result.labels = partition_->take_labels();
    result.centers = std::move(state_.centers);
  }

 private:
  std::unique_ptr<Partition> partition_;
  LloydState& state_;
  Means means_;
  ScoreTracker tracker_;
  std::span<const double> shifts_;
};

}  // namespace

std::unique_ptr<Iterations> host_iterations(Context& context, Metric metric, std::unique_ptr<Partition> partition,
                                            LloydState& state) {
  return std::make_unique<HostIterations>(context, metric, std::move(partition), state);
}

}  // namespace nearkit::detail

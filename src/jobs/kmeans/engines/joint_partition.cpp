// The partitions of all the ranks as one.
#include "data/parts/shard.h"
#include "jobs/kmeans/engines/engine.h"

namespace nearkit::detail {
namespace {

class JointPartition final : public Partition {
 public:
  JointPartition(Shard& shard, std::unique_ptr<Partition> own)
      : ranks_(shard.ranks()),
        own_(std::move(own)),
        sums_(shard.context(), summands_of(shard.dataset()), std::ssize(own_->sums().counts())) {}

  void relabel(const Matrix<double>& centers, std::span<const double> squared_shifts) override {
    own_->relabel(centers, squared_shifts);
    sums_.combine(own_->sums(), ranks_.summer());
  }

  [[nodiscard]] const ClusterSums& sums() const override { return sums_; }

  ExactSum inertia(const Matrix<double>& centers) override { return own_->inertia(centers).combined(ranks_.summer()); }

  /// The ranks take turns, and each sends only what beats the rows before it.
  FarRows farthest(const Matrix<double>& centers, int64_t count) override {
    FarRows own = own_->farthest(centers, count), all;
    for (int rank = 0; rank < ranks_.size(); ++rank) {
      FarRows sent;
      if (rank == ranks_.rank()) {
        sent = own;
        if (all.points.rows == count)
          std::erase_if(sent.distances, [&](double d) { return d <= all.distances.back(); });
        sent.points.values.resize(sent.distances.size() * centers.cols);
      }
      ranks_.broadcast(sent.distances, rank);
      if (sent.distances.empty()) continue;
      ranks_.broadcast(sent.points.values, rank);
      sent.points.rows = std::ssize(sent.distances);
      sent.points.cols = centers.cols;
      all.merge(sent, count);
    }
    return all;
  }

  std::vector<int32_t> take_labels() override { return own_->take_labels(); }

 private:
  Ranks& ranks_;
  std::unique_ptr<Partition> own_;
  ClusterSums sums_;
};

}  // namespace

std::unique_ptr<Partition> joint_partition(Shard& shard, std::unique_ptr<Partition> own) {
  if (shard.ranks().size() == 1) return own;
  return std::make_unique<JointPartition>(shard, std::move(own));
}

}  // namespace nearkit::detail

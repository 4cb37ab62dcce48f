// A partition of rows that are all in host memory.
#pragma once

#include <utility>

#include "jobs/kmeans/distinct_rows.h"
#include "jobs/kmeans/engines/fused_pass.h"
#include "jobs/kmeans/partition.h"
#include "search/labeler.h"

namespace nearkit::detail {

class HostPartition final : public Partition {
 public:
  /// What it keeps for each row, besides optional bounds.
  static constexpr int64_t kRowBytes = 8;

  /// `distinct`, unless null, says how the dataset's rows stand for the caller's.
  HostPartition(Context& context, const Dataset& dataset, const DistinctRows* distinct, Cascade& cascade,
                const Methods& methods, const Matrix<double>& centers, bool repeated)
      : Partition(context, dataset, centers.rows),
        distinct_(distinct),
        frame_(cascade.frame()),
        labeler_(context, dataset, cascade, methods, centers, repeated),
        summed_labels_(dataset.rows()),
        fuse_(!frame_.clamps() && fused_pass_suits(context.target(), dataset, methods, sums_)) {}

  void relabel(const Matrix<double>& centers, std::span<const double> squared_shifts) override {
    const bool first = squared_shifts.empty();
    if (first && fuse_) return fused_pass(context_, dataset_, frame_, centers, summed_labels_.data(), sums_);
    // The labeler has no bounds to carry over its own first pass.
    if (!std::exchange(labeler_ran_, true)) squared_shifts = {};
    sums_.begin_update(labeler_.labels(), first ? nullptr : summed_labels_.data());
    // The first score always takes a pass over the rows.
    first_inertia_.reset();
    if (first) first_inertia_.emplace(context_, dataset_);
    labeler_.relabel(centers, squared_shifts, [&](const Block& block, int worker) {
      sums_.offer(block, worker);
      if (!first) return;
      std::copy_n(labeler_.labels() + block.begin, block.size, &summed_labels_[block.begin]);
      first_inertia_->add(block, centers, labeler_.labels(), worker);
    });
    sums_.finish_update();
  }

  ExactSum inertia(const Matrix<double>& centers) override {
    return first_inertia_ ? first_inertia_->total()
                          : sum_of_distances(context_, dataset_, centers, summed_labels_.data());
  }

  FarRows farthest(const Matrix<double>& centers, int64_t count) override {
    return farthest_rows(context_, dataset_, centers, summed_labels_.data(), count);
  }

  std::vector<int32_t> take_labels() override {
    if (!labeler_ran_) return {summed_labels_.data(), summed_labels_.data() + dataset_.rows()};
    return distinct_ == nullptr ? labeler_.take_labels() : distinct_->expand(context_, labeler_.labels());
  }

 private:
  const DistinctRows* distinct_;
  const Frame& frame_;
  Labeler labeler_;
  Storage<int32_t> summed_labels_;
  std::optional<InertiaSum> first_inertia_;
  bool fuse_, labeler_ran_ = false;
};

}  // namespace nearkit::detail

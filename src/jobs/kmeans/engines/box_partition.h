// A partition of rows in host memory that have been sorted into boxes.
#pragma once

#include "jobs/kmeans/engines/host_partition.h"
#include "runtime/large_vector.h"
#include "search/box_labeler.h"

namespace nearkit::detail {

class BoxPartition final : public Partition {
 public:
  /// The boxes hold the dataset's rows. `distinct`, unless null, says how those stand for the caller's.
  BoxPartition(Context& context, const Dataset& dataset, const DistinctRows* distinct, const Boxes& boxes, int64_t k)
      : Partition(context, boxes.dataset(), k),
        unsorted_(dataset),
        distinct_(distinct),
        boxes_(boxes),
        labeler_(context, boxes) {
    resize_large(context, summed_labels_, dataset.rows());
  }

  void relabel(const Matrix<double>& centers, std::span<const double> squared_shifts) override {
    const bool first = squared_shifts.empty();
    sums_.begin_update(labeler_.labels(), first ? nullptr : summed_labels_.data());
    labeler_.relabel(centers, [&](const Block& block, int worker) {
      sums_.offer(block, worker);
      if (first) std::copy_n(labeler_.labels() + block.begin, block.size, &summed_labels_[block.begin]);
    });
    sums_.finish_update();
  }

  /// Rows with one label can share vectors.
  ExactSum inertia(const Matrix<double>& centers) override {
    InertiaSum sum(context_, dataset_);
    PerWorker<std::optional<RunLabeler>> runs(context_);
    context_.for_blocks(dataset_.rows(), kMaxBlockRows, [&](const Block& block, int worker) {
      const Indices labels(labeler_.labels() + block.begin, block.size);
      if (!all_equal(labels)) return void(sum.add(block, centers, labeler_.labels(), worker));
      if (!runs[worker]) runs[worker].emplace(context_.target(), boxes_);
      runs[worker]->add(block, labels.first(1));
      runs[worker]->finish(as_array(centers), [&](const Block&, const int32_t*, const double* distances) {
        sum.add(block, distances, worker);
      });
    });
    return sum.total();
  }

  /// Ties go by the rows' first order.
  FarRows farthest(const Matrix<double>& centers, int64_t count) override {
    const Storage<int32_t> labels(dataset_.rows());
    boxes_.unsort(context_, labeler_.labels(), labels.data());
    return farthest_rows(context_, unsorted_, centers, labels.data(), count);
  }

  std::vector<int32_t> take_labels() override {
    std::vector<int32_t> labels = std::move(summed_labels_);
    boxes_.unsort(context_, labeler_.labels(), labels.data());
    return distinct_ == nullptr ? std::move(labels) : distinct_->expand(context_, labels.data());
  }

 private:
  const Dataset& unsorted_;
  const DistinctRows* distinct_;
  const Boxes& boxes_;
  BoxLabeler labeler_;
  std::vector<int32_t> summed_labels_;  // Their room serves for the result too.
};

}  // namespace nearkit::detail

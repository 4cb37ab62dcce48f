#include "sums/device_sums.h"

#include <utility>

namespace nearkit::detail {

DeviceSums::DeviceSums(const Chunks& chunks, DeviceRows& rows, DeviceWeights& weights, DeviceLists& lists,
                       ClusterSums& sums)
    : chunks_(chunks),
      rows_(rows),
      weights_(weights),
      lists_(lists),
      host_(sums),
      k_(std::ssize(sums.counts())),
      add_rows_(chunks.target(), rows.type(), weights.given() ? "weighted" : ""),
      add_weights_(chunks.target(), ElementType::float64),
      units_(chunks.device(), sums.limbs().units),
      weight_units_(chunks.device(), sums.weight_limbs().units),
      sums_(chunks.device(), ElementType::int64, k_ * sums.limbs().count() * rows.cols()),
      weight_sums_(chunks.device(), ElementType::int64, weights.given() ? k_ * sums.weight_limbs().count() : 0),
      joined_(chunks.device(), ElementType::int64, k_),
      left_(chunks.device(), ElementType::int64, k_),
      unused_counts_(chunks.device(), ElementType::int64, k_) {}

void DeviceSums::accumulate(const Block& chunk, const Entries& entries, const DeviceArray& counts) {
  if (!std::exchange(changed_, true)) {
    for (const DeviceArray* array : {&sums_, &weight_sums_, &joined_, &left_}) chunks_.fill(array->all(), 0);
  }
  const auto k = static_cast<int32_t>(k_);
  const auto& [index, labels, times, weights] = entries;
  add_rows_({rows_.load(chunk),
             index,
             labels,
             {times, weights, units_.all(), host_.limbs().factor()},
             k,
             host_.limbs().shape(sums_.all(), rows_.cols(), k_),
             counts.all()});
  if (!weights_.given()) return;
  add_weights_({weights_.load(chunk).matrix(chunk.size, 1),
                index,
                labels,
                {times, weights, weight_units_.all(), 1.0},
                k,
                host_.weight_limbs().shape(weight_sums_.all(), 1, k_),
                unused_counts_.all()});
}

void DeviceSums::add(const Block& chunk, const Array& labels) {
  added_ = true;
  const int64_t size = chunk.size;
  accumulate(chunk, {lists_.all_rows(size), labels, lists_.ones(size), weights_.load(chunk).first(size)}, joined_);
}

void DeviceSums::move(const Block& chunk, const Array& labels, const Array& previous) {
  const Array moved = lists_.find(labels, previous);
  const int64_t count = moved.cols();
  if (count == 0) return;
  if (minus_ones_.size() == 0) {
    minus_ones_ = chunks_.sequence(ElementType::int32, -1);
    listed_labels_ = chunks_.scratch(ElementType::int32);
    if (weights_.given()) listed_weights_ = chunks_.scratch(ElementType::float64);
  }
  const DeviceArray& all_weights = weights_.load(chunk);
  const Array weights = weights_.given() ? lists_.gather(moved, all_weights.first(chunk.size), listed_weights_)
                                         : all_weights.first(count);
  accumulate(chunk, {moved, lists_.gather(moved, labels, listed_labels_), lists_.ones(count), weights}, joined_);
  accumulate(chunk, {moved, lists_.gather(moved, previous, listed_labels_), minus_ones_.first(count), weights}, left_);
}

void DeviceSums::commit() {
  const bool changed = std::exchange(changed_, false);
  const auto fetch = [&](const DeviceArray& array) { return array.download<int64_t>(changed ? array.size() : 0); };
  host_.apply({fetch(sums_), fetch(weight_sums_), fetch(joined_), fetch(left_)}, std::exchange(added_, false));
}

}  // namespace nearkit::detail

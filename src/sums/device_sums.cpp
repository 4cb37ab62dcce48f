#include "sums/device_sums.h"

#include <cstring>
#include <utility>

namespace nearkit::detail {

DeviceSums::DeviceSums(const Chunks& chunks, DeviceRows& rows, DeviceWeights& weights, const DeviceLists& lists,
                       ClusterSums& sums)
    : chunks_(chunks),
      rows_(rows),
      weights_(weights),
      lists_(lists),
      host_(sums),
      k_(std::ssize(sums.counts())),
      limbs_(std::max(sums.limbs().count(), sums.weight_limbs().count())),
      units_(chunks.device(), sums.limbs().units),
      weight_units_(chunks.device(), sums.weight_limbs().units),
      changes_(chunks.device(), ElementType::int64, k_ * limbs_ * (rows.cols() + kernels::MoveRows::kMoreCols)),
      added_weights_(chunks.device(), ElementType::int64, weights.given() ? k_ * sums.weight_limbs().count() : 0),
      added_counts_(chunks.device(), ElementType::int64, k_) {}

Footprint DeviceSums::footprint(const Summands& summands, int64_t k) {
  const int64_t limbs = ClusterSums::most_limbs(summands), cols = summands.rows.cols() + kernels::MoveRows::kMoreCols;
  return {.fixed = (k * (limbs * (cols + 1) + 1) + 2 * (limbs + 1)) * kBytes<int64_t>};
}

Array DeviceSums::changes(int64_t cols, int64_t limbs) const {
  const int64_t stride = rows_.cols() + kernels::MoveRows::kMoreCols;
  return changes_.view({{cols}, {limbs, stride}, {k_, limbs_ * stride}});
}

void DeviceSums::begin_change() {
  if (!std::exchange(changed_, true)) chunks_.fill(changes_.all(), 0);
}

void DeviceSums::add(const Block& chunk, const Array& labels) {
  begin_change();
  if (!std::exchange(added_, true)) {
    for (const DeviceArray* array : {&added_weights_, &added_counts_}) chunks_.fill(array->all(), 0);
  }
  const auto k = static_cast<int32_t>(k_);
  const Array index = lists_.all_rows(chunk.size), once = lists_.ones(chunk.size);
  const DeviceArray& weights = weights_.load(chunk);
  Kernel<kernels::Aggregate>(chunks_.target(), rows_.type(), weights_.given() ? "weighted" : "")(
      {rows_.load(chunk),
       index,
       labels,
       {once, weights.first(chunk.size), units_.all(), host_.limbs().factor()},
       k,
       changes(rows_.cols(), host_.limbs().count()),
       added_counts_.all()});
  if (!weights_.given()) return;
  // This counts the rows a second time.
  Kernel<kernels::Aggregate>(chunks_.target(),
                             ElementType::float64)({weights.matrix(chunk.size, 1),
                                                    index,
                                                    labels,
                                                    {once, weights.first(chunk.size), weight_units_.all(), 1.0},
                                                    k,
                                                    host_.weight_limbs().shape(added_weights_.all(), 1, k_),
                                                    added_counts_.all()});
}

void DeviceSums::move(const Block& chunk, const Array& labels, const Array& previous) {
  begin_change();
  Kernel<kernels::MoveRows>(chunks_.target(), rows_.type(), weights_.given() ? "weighted" : "")(
      {rows_.load(chunk), labels, previous, weights_.load(chunk).first(chunk.size), units_.all(), weight_units_.all(),
       host_.limbs().factor(), static_cast<int32_t>(k_), changes(rows_.cols() + kernels::MoveRows::kMoreCols, limbs_)});
}

void DeviceSums::commit() {
  if (!std::exchange(changed_, false)) return host_.apply({}, false);
  const int64_t cols = rows_.cols(), stride = cols + kernels::MoveRows::kMoreCols, limbs = host_.limbs().count();
  const int64_t weight_limbs = weights_.given() ? host_.weight_limbs().count() : 0;
  ClusterSums::Change change{.sums = changes_.download<int64_t>(changes_.size())};
  // The sums close up in place, behind what has been read.
  for (int64_t label = 0; label < k_; ++label) {
    const int64_t* own = &change.sums[label * limbs_ * stride];
    change.joined.push_back(own[cols]);
    change.left.push_back(own[cols + 1]);
    for (int64_t limb = 0; limb < weight_limbs; ++limb) change.weights.push_back(own[limb * stride + cols + 2]);
    for (int64_t limb = 0; limb < limbs; ++limb) {
      std::memmove(&change.sums[(label * limbs + limb) * cols], own + limb * stride, cols * sizeof(int64_t));
    }
  }
  change.sums.resize(k_ * limbs * cols);
  if (added_) {
    change.weights = added_weights_.download<int64_t>(added_weights_.size());
    change.joined = added_counts_.download<int64_t>(k_);
    for (int64_t& count : change.joined) count /= weights_.given() ? 2 : 1;
  }
  host_.apply(change, std::exchange(added_, false));
}

}  // namespace nearkit::detail

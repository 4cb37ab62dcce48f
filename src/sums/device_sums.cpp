#include "sums/device_sums.h"

#include <utility>

namespace nearkit::detail {
namespace {

using kernels::MoveRows;

/// The sums come to the host in pieces of about this size.
constexpr int64_t kDownloadedWords = 32768;

}  // namespace

DeviceSums::DeviceSums(const Chunks& chunks, const Summands& summands, int64_t k)
    : chunks_(chunks),
      k_(k),
      cols_(summands.rows.cols()),
      weighted_(summands.weights.given()),
      limbs_(summands.limbs()),
      weight_limbs_(summands.weight_limbs()),
      units_(chunks.queue(), limbs_.units),
      weight_units_(chunks.queue(), weight_limbs_.units),
      sums_(chunks.queue(), ElementType::int64, k * summands.most_limbs() * (cols_ + MoveRows::kMoreCols)) {
  chunks.fill(sums_.all(), 0);
}

Footprint DeviceSums::footprint(int64_t cols, int64_t k, int64_t limbs) {
  return {.scratch = kBytes<int32_t>,
          .fixed = (k * limbs * (cols + MoveRows::kMoreCols) + 2 * (limbs + 1)) * kBytes<int64_t>};
}

Array DeviceSums::sums() const {
  const int64_t width = cols_ + MoveRows::kMoreCols, words = sums_.size() / k_;
  return sums_.view({{width}, {words / width, width}, {k_, words}});
}

void DeviceSums::move(const Array& rows, const Array& weights, const Array& labels, const Array& previous) const {
  Kernel<MoveRows>(chunks_.target(), rows.type, weighted_ ? "weighted" : "")(
      {rows, labels, previous, weights, units(), weight_units(), limbs_.factor(), static_cast<int32_t>(k_), sums()});
}

void DeviceSums::add(const Array& rows, const Array& weights, const Array& labels) const {
  const DeviceArray none = chunks_.scratch(ElementType::int32);
  chunks_.fill(none.all(), -1);
  move(rows, weights, labels, none.first(labels.cols()));
}

void DeviceSums::download(ClusterSums& to) {
  moves_.resize(k_, -1);
  const int64_t width = cols_ + MoveRows::kMoreCols, words = sums_.size() / k_,
                step = ceil_div(kDownloadedWords, words);
  for (int64_t first = 0; first < k_; first += step) {
    const int64_t count = std::min(step, k_ - first);
    const std::vector<int64_t> piece = sums_.download<int64_t>(count * words, first * words);
    for (int64_t label = first; label < first + count; ++label) {
      const int64_t* own = &piece[(label - first) * words];
      const int64_t joined = own[cols_ + MoveRows::kJoined], left = own[cols_ + MoveRows::kLeft];
      const bool touched = std::exchange(moves_[label], joined - left) != joined - left;
      to.set(label, {own, own + cols_ + MoveRows::kWeight, width, joined + left, touched});
    }
  }
}

}  // namespace nearkit::detail

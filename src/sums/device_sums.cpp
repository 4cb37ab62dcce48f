#include "sums/device_sums.h"

#include <utility>

namespace nearkit::detail {
namespace {

using kernels::MoveRows;

/// The sums come to the host in pieces of about this size.
constexpr int64_t kDownloadedWords = 32768;

}  // namespace

DeviceSums::DeviceSums(const Chunks& chunks, std::span<const Summands> problems, int64_t k)
    : chunks_(chunks),
      k_(k * std::ssize(problems)),
      cols_(problems[0].rows.cols()),
      weighted_(problems[0].weights.given()),
      factor_(problems[0].limbs().factor()),
      sums_(chunks.queue(), ElementType::int64, k_ * problems[0].most_limbs() * (cols_ + MoveRows::kMoreCols)) {
  std::vector<int32_t> sizes;
  std::vector<double> units, weight_units;
  for (const Summands& problem : problems) {
    sizes.push_back(static_cast<int32_t>(std::min<int64_t>(problem.rows.count(), INT32_MAX)));
    std::ranges::copy(problem.limbs().units, std::back_inserter(units));
    std::ranges::copy(problem.weight_limbs().units, std::back_inserter(weight_units));
  }
  sizes_ = {chunks.queue(), sizes};
  units_ = {chunks.queue(), units};
  weight_units_ = {chunks.queue(), weight_units};
  chunks.fill(sums_.all(), 0);
}

Footprint DeviceSums::footprint(int64_t cols, int64_t k, int64_t limbs, int64_t problems) {
  return {.scratch = kBytes<int32_t>,
          .fixed = problems * (k * limbs * (cols + MoveRows::kMoreCols) + 2 * (limbs + 1) + 1) * kBytes<int64_t>};
}

Array DeviceSums::sums() const {
  const int64_t width = cols_ + MoveRows::kMoreCols, words = sums_.size() / k_;
  return sums_.view({{width}, {words / width, width}, {k_, words}});
}

void DeviceSums::move(const Array& rows, const Array& weights, const Array& labels, const Array& previous) const {
  Kernel<MoveRows>(chunks_.target(), rows.type,
                   weighted_ ? "weighted" : "")({rows, labels, previous, weights, sizes_.all(), units(), weight_units(),
                                                 factor_, static_cast<int32_t>(k_), sums()});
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

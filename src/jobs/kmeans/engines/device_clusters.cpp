#include "jobs/kmeans/engines/device_clusters.h"

#include <cstring>

namespace nearkit::detail {
namespace {

using kernels::LedgerTotals;

constexpr int64_t kTotals = sizeof(LedgerTotals) / sizeof(double);

std::vector<Summands> summands_of_each(std::span<const Dataset> problems) {
  std::vector<Summands> each;
  for (const Dataset& problem : problems) each.push_back(summands_of(problem));
  return each;
}

}  // namespace

DeviceClusters::DeviceClusters(DeviceDataset& data, int64_t k)
    : data_(data),
      labeler_(data, data.host.metric),
      sums_(data.chunks, summands_of_each(data.problems()), k),
      labels_(data.chunks.state(ElementType::int32)),
      status_(data.chunks.queue(), ElementType::float64, kTotals * std::ssize(data.problems()) + data.chunks.count()),
      pairs_(data.chunks.count()) {}

Footprint DeviceClusters::footprint(int64_t cols, int64_t k, int64_t limbs, int64_t problems) {
  // A chunk, which may be a single row, has a word of the status.
  const Footprint own{
      .scratch = kBytes<double>, .state = kBytes<int32_t, int64_t>, .fixed = problems * kTotals * kBytes<double>};
  return own + PairLabeler::kFootprint + DeviceSums::footprint(cols, k, limbs, problems) + kScoreFootprint +
         farthest_footprint(cols);
}

PairLabeler::Moved DeviceClusters::mover(const Block& chunk) {
  return [this, chunk](const Array& labels, const Array& previous) {
    sums_.move(data_.rows.points(chunk), data_.weights.load(chunk), labels, previous);
  };
}

std::vector<LedgerTotals> DeviceClusters::totals(const std::function<void(const Array&)>& sum_up) {
  std::vector<LedgerTotals> found(data_.problems().size());
  sum_up(status_.matrix(std::ssize(found), kTotals));
  const std::vector<double> status = status_.download<double>(status_.size());
  std::memcpy(found.data(), status.data(), found.size() * sizeof(LedgerTotals));
  std::memcpy(pairs_.data(), &status[kTotals * found.size()], pairs_.size() * sizeof(int64_t));
  return found;
}

std::vector<LedgerTotals> DeviceClusters::relabel(const Array& centers,
                                                  const std::function<void(const Array&)>& sum_up) {
  // A fit's centers are points, under cosine too.
  labeler_.set_centers(centers, centers);
  const bool first = expected_.empty();
  expected_.resize(pairs_.size());
  const Chunks& chunks = data_.chunks;
  chunks.for_each([&](const Block& chunk) {
    DeviceArray& labels = labels_[chunk.index];
    if (first) {
      labeler_.label(chunk, labels);
      sums_.add(data_.rows.points(chunk), data_.weights.load(chunk), labels.first(chunk.size));
    } else if (const int64_t expected = expected_[chunk.index]; expected > 0) {
      labeler_.try_relabel(chunk, labels, expected, mover(chunk));
    } else {
      labeler_.relabel(chunk, labels, mover(chunk));
    }
    chunks.queue().copy(data_.list.total(), status_.part(status_.size() - chunks.count() + chunk.index, 1));
  });
  std::vector<LedgerTotals> found = totals(sum_up);

  bool overflowed = false;
  const int64_t capacity = data_.list.capacity();
  chunks.for_each([&](const Block& chunk) {
    const int64_t pairs = pairs_[chunk.index], had = expected_[chunk.index];
    if (had > 0 && pairs > had) {
      overflowed = true;
      labeler_.relabel(chunk, labels_[chunk.index], mover(chunk));
    }
    // The first update moves the centers furthest. After that the pairs mostly grow fewer.
    const int64_t likely = first ? capacity : pairs + pairs / 2 + chunk.size / 8 + 2 * centers.rows();
    expected_[chunk.index] = pairs > capacity ? 0 : std::min(likely, capacity);
  });
  if (overflowed) found = totals(sum_up);
  return found;
}

DeviceArray DeviceClusters::distances(const Array& centers, const Measured& visit) {
  DeviceArray found = data_.chunks.scratch(ElementType::float64);
  data_.chunks.for_each([&](const Block& chunk) {
    data_.measure(chunk, centers, data_.host.metric, labels_[chunk.index].first(chunk.size), found.first(chunk.size));
    if (visit) visit(chunk, found.first(chunk.size));
  });
  return found;
}

ExactSum DeviceClusters::inertia(const Array& centers) {
  ExactSum sum;
  distances(centers, [&](const Block& chunk, const Array& found) {
    sum.add(data_.chunks.target(), data_.host, found, data_.ones(chunk), data_.weights.load(chunk));
  });
  return sum;
}

FarRows DeviceClusters::farthest(const Array& centers, int64_t count) {
  FarRows all{{}, {0, centers.cols()}};
  distances(centers, [&](const Block& chunk, const Array& found) {
    all.merge(farthest_in_chunk(data_, chunk, found, count), count);
  });
  return all;
}

std::vector<int32_t> DeviceClusters::labels() const {
  std::vector<int32_t> all(data_.host.rows());
  data_.chunks.for_each([&](const Block& chunk) { labels_[chunk.index].download(&all[chunk.begin], chunk.size); });
  return all;
}

}  // namespace nearkit::detail

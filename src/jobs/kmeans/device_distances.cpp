#include "jobs/kmeans/device_distances.h"

#include "data/distances.h"

namespace nearkit::detail {
namespace {

/// After this many halvings, the rows that are still too many are taken to be ties.
constexpr int kMostBisections = 24;

using Visitor = std::function<void(const Block& chunk, const Array& labels, const Array& distances)>;

void for_each_chunk_of_distances(DeviceDataset& data, const Matrix<double>& centers, ChunkedState<int32_t>& labels,
                                 const Visitor& visit) {
  const auto kernel = distance_kernel(data.chunks.target(), data.raw().type(), centers.cols, data.host.metric);
  const DeviceArray exact_centers(data.chunks.device(), centers.values);
  const DeviceArray distances = data.chunks.scratch(ElementType::float64);
  data.chunks.for_each([&](const Block& chunk) {
    const Array own_labels = labels.load(chunk).first(chunk.size);
    kernel({data.raw().load(chunk), data.lists.all_rows(chunk.size), exact_centers.matrix(centers.rows, centers.cols),
            own_labels, distances.first(chunk.size)});
    visit(chunk, own_labels, distances.first(chunk.size));
  });
}

/// The most that the host's distance can be where a device, which may round otherwise, finds this one.
double most_on_host(const Dataset& dataset, double distance) {
  const auto terms = static_cast<double>(dataset.cols() + 16);
  return distance * (1 + terms * 0x1p-50) + terms * (dataset.metric == Metric::cosine ? 0x1p-50 : 0x1p-1072);
}

class FarthestInChunks {
 public:
  FarthestInChunks(DeviceDataset& data, const Matrix<double>& centers, int64_t count)
      : data_(data),
        centers_(centers),
        count_(count),
        distances_(data.chunks.context().target(), data.host.raw, data.host.metric),
        thresholds_(data.chunks.scratch(ElementType::float64)),
        found_(data.chunks),
        listed_labels_(data.chunks.scratch(ElementType::int32)) {}

  /// The chunk's farthest rows. Repeated and weightless rows take up places on the device's list, so the list
  /// grows until the last row chosen is farther than any that was left off can be.
  FarthestPoints search(const Block& chunk, const Array& labels, const Array& distances) {
    for (int64_t wanted = 2 * count_ + 8;; wanted *= 8) {
      const auto [list, threshold] = list_farthest(distances, wanted);
      FarthestPoints found = rank(chunk, list, labels);
      if (list.cols() == chunk.size || found.cutoff() > most_on_host(data_.host, threshold)) return found;
    }
  }

 private:
  Array list_from(const Array& distances, double threshold) {
    data_.chunks.fill(thresholds_.first(distances.cols()), threshold);
    found_.find(data_.lists.all_rows(distances.cols()), thresholds_.first(distances.cols()), distances);
    return found_.first(found_.count());
  }

  /// At least `wanted` rows, or all, and a distance that every other row falls short of.
  std::pair<Array, double> list_farthest(const Array& distances, int64_t wanted) {
    double low = -1;
    if (wanted < distances.cols()) {
      double high = range_of(data_.chunks.target(), distances).largest;
      for (int step = 0; step < kMostBisections && high > 0; ++step) {
        // Downwards in long strides at first, as one outlier can be far above the rest.
        const double middle = low < 0 ? std::ldexp(high, -1 - step) : low + (high - low) / 2;
        const Array list = list_from(distances, middle);
        if (list.cols() >= wanted && list.cols() <= 4 * wanted) return {list, middle};
        (list.cols() >= wanted ? low : high) = middle;
      }
    }
    return {list_from(distances, low), low};
  }

  FarthestPoints rank(const Block& chunk, const Array& list, const Array& labels) {
    data_.lists.gather(list, labels, listed_labels_);
    const std::vector<int32_t> rows = found_.download(list.cols()), own = listed_labels_.download<int32_t>(list.cols());
    FarthestPoints found(data_.host.points, count_);
    std::vector<double> exact(kMaxBlockRows);
    for (size_t first = 0; first < rows.size(); first += kMaxBlockRows) {
      const Indices part = Indices(rows).subspan(first, std::min<size_t>(kMaxBlockRows, rows.size() - first));
      distances_(chunk.begin, part, as_array(centers_), &own[first], exact.data(), scratch_);
      found.offer(data_.host, chunk.begin, part, exact.data());
    }
    return found;
  }

  DeviceDataset& data_;
  const Matrix<double>& centers_;
  int64_t count_;
  Distances distances_;
  DeviceArray thresholds_;
  FoundRows found_;
  DeviceArray listed_labels_;
  RowScratch scratch_;
};

}  // namespace

ExactSum device_inertia(DeviceDataset& data, const Matrix<double>& centers, ChunkedState<int32_t>& labels) {
  ExactSum sum;
  for_each_chunk_of_distances(data, centers, labels, [&](const Block& chunk, const Array&, const Array& distances) {
    sum.add(data.chunks.target(), data.host, distances, data.lists.ones(chunk.size),
            data.weights.load(chunk).first(chunk.size));
  });
  return sum;
}

FarRows device_farthest(DeviceDataset& data, const Matrix<double>& centers, ChunkedState<int32_t>& labels,
                        int64_t count) {
  FarthestInChunks in_chunks(data, centers, count);
  FarthestPoints all(data.host.points, count);
  for_each_chunk_of_distances(data, centers, labels, [&](const Block& chunk, const Array& own, const Array& distances) {
    FarthestPoints found = in_chunks.search(chunk, own, distances);
    all.merge(found);
  });
  return all.rows();
}

}  // namespace nearkit::detail

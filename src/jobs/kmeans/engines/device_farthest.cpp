// The device narrows a chunk down to a few far rows, by a threshold on their distances. The host ranks those.
#include "jobs/kmeans/engines/device_clusters.h"
#include "kernels/lists.h"

namespace nearkit::detail {
namespace {

/// After this many halvings, the rows that are still too many are taken to be ties.
constexpr int kMostBisections = 24;

/// The rows that come back at a time.
int64_t batch_rows(int64_t cols) { return std::clamp<int64_t>(8192 / cols, 1, 1024); }

class FarSearch {
 public:
  FarSearch(DeviceDataset& data, const Block& chunk, const Array& distances)
      : data_(data),
        chunk_(chunk),
        distances_(distances),
        nearest_(on_center_distance(data.host)),
        farthest_(range_of(data.chunks.target(), distances).largest) {}

  /// Repeated rows take up places on the list, so it grows until it has enough distinct ones, or all.
  FarRows find(int64_t count) {
    for (int64_t wanted = 2 * count + 8;; wanted *= 8) {
      const double threshold = threshold_for(wanted);
      FarRows found = rank(list_beyond(threshold), count);
      if (found.points.rows == count || threshold == nearest_) return found;
    }
  }

 private:
  int64_t list_beyond(double threshold) {
    Array marks = data_.list.begin(chunk_, 1);
    marks.rank = 1;
    Kernel<kernels::MarkFar>(data_.chunks.target(),
                             ElementType::float64)({distances_, data_.weights.load(chunk_), threshold, marks});
    data_.list.count(1);
    return data_.list.download_total();
  }

  /// One that `wanted` rows or more lie beyond, or else the lowest.
  double threshold_for(int64_t wanted) {
    double low = nearest_, high = farthest_;
    for (int step = 0; step < kMostBisections && wanted < chunk_.size; ++step) {
      // Downwards in long strides at first, as one outlier can be far above the rest.
      const double middle = low == nearest_ ? std::ldexp(high, -1 - step) : low + (high - low) / 2;
      if (middle <= low) break;
      const int64_t listed = list_beyond(middle);
      if (listed >= wanted && listed <= 4 * wanted) return middle;
      (listed >= wanted ? low : high) = middle;
    }
    return low;
  }

  [[nodiscard]] std::vector<double> picked(const Array& rows, const Array& index) const {
    const DeviceArray room(data_.chunks.queue(), ElementType::float64, index.cols() * rows.cols());
    Kernel<kernels::PickRows>(data_.chunks.target(), rows.type)({rows, index, room.matrix(index.cols(), rows.cols())});
    return room.download<double>(room.size());
  }

  FarRows rank(int64_t listed, int64_t count) {
    const int64_t cols = data_.host.cols(), step = std::min(batch_rows(cols), data_.list.capacity());
    const Array column = distances_.shaped({{1}, {chunk_.size, 1}});
    FarRows found{{}, {0, cols}};
    for (int64_t first = 0; first < listed; first += step) {
      data_.chunks.context().poll();
      const Array rows = data_.list.window(first, std::min(step, listed - first)).rows;
      found.merge({picked(column, rows), {rows.cols(), cols, picked(data_.rows.points(chunk_), rows)}}, count);
    }
    return found;
  }

  DeviceDataset& data_;
  Block chunk_;
  Array distances_;
  double nearest_, farthest_;
};

}  // namespace

FarRows farthest_in_chunk(DeviceDataset& data, const Block& chunk, const Array& distances, int64_t count) {
  return FarSearch(data, chunk, distances).find(count);
}

Footprint farthest_footprint(int64_t cols) { return {.fixed = batch_rows(cols) * cols * kBytes<double>}; }

}  // namespace nearkit::detail

#include "search/pairs/labeler.h"

#include "data/memory.h"

namespace nearkit::detail {

void PairLabeler::set_centers(const Array& centers, const Array& points) {
  centers_ = centers;
  data_.screen().set_centers(points);
}

void PairLabeler::count_pairs(const Block& chunk, const DeviceArray& labels) {
  data_.screen().limit_by_labels(chunk, data_.all_rows(chunk), labels.first(chunk.size));
  data_.screen().mark(chunk, data_.list);
  data_.list.count(2);
}

/// The limits have served, and now say which of a row's pairs need float64.
void PairLabeler::select(const Block& chunk, const Pairs& pairs, DeviceArray& labels, const Moved& moved) {
  const Target target = data_.chunks.target();
  const kernels::ListWindow window{data_.list.ends(), pairs.first, pairs.lower};
  const Array limits = data_.screen().limits(chunk), previous = labels.first(chunk.size),
              nearest = next_.first(chunk.size);
  data_.screen().refine(chunk, pairs);
  Kernel<kernels::FindTies>(target, ElementType::float32)({window, pairs.upper, limits});
  data_.confirm(chunk, centers_, metric_, pairs);
  Kernel<kernels::SelectNearest>(
      target, ElementType::float64)({window, pairs.centers, pairs.distances, limits, previous, nearest});
  if (moved) moved(nearest, previous);
  std::swap(labels, next_);
}

void PairLabeler::label(const Block& chunk, DeviceArray& labels) {
  data_.screen().guess(chunk, labels.first(chunk.size));
  relabel(chunk, labels);
}

int64_t PairLabeler::relabel(const Block& chunk, DeviceArray& labels, const Moved& moved) {
  count_pairs(chunk, labels);
  const int64_t total = data_.list.download_total();
  // The windows overlap by as many pairs as a row can have, so that each row lies wholly within one.
  for (int64_t first = 0, end = 0; end < total; first = end - data_.screen().centers_each()) {
    data_.chunks.context().poll();
    end = std::min(first + data_.list.capacity(), total);
    select(chunk, data_.list.window(first, end - first), labels, moved);
  }
  return total;
}

void PairLabeler::try_relabel(const Block& chunk, DeviceArray& labels, int64_t expected, const Moved& moved) {
  count_pairs(chunk, labels);
  select(chunk, data_.list.window(0, expected), labels, moved);
}

Footprint labelling_footprint(const Dataset& dataset, int64_t k) {
  const int64_t centers = center_bytes(dataset.metric == Metric::cosine ? 2 : 1, k, dataset.cols() + 1);
  return PairLabeler::kFootprint + Footprint{.scratch = kBytes<int32_t>, .fixed = centers};
}

void label_chunks(DeviceDataset& data, const Matrix<double>& centers,
                  const std::function<void(const Block&, const DeviceArray&, const Array&)>& visit,
                  const DeviceArray* uploaded) {
  Queue& queue = data.chunks.queue();
  const DeviceArray own = uploaded != nullptr ? DeviceArray() : DeviceArray(queue, centers.values);
  const Array exact = (uploaded != nullptr ? *uploaded : own).matrix(centers.rows, centers.cols);
  data.frame_like_centers(centers);
  PairLabeler labeler(data, data.host.metric);
  if (data.host.metric == Metric::cosine) {
    const DeviceArray unit(queue, ElementType::float64, exact.span()),
        lengths(queue, ElementType::float64, centers.rows);
    const Array points = unit.matrix(centers.rows, centers.cols);
    Kernel<kernels::UnitRows>(data.chunks.target(), ElementType::float64)({exact, points, lengths.all()});
    labeler.set_centers(exact, points);
  } else {
    labeler.set_centers(exact, exact);
  }
  DeviceArray labels = data.chunks.scratch(ElementType::int32);
  data.chunks.for_each([&](const Block& chunk) {
    labeler.label(chunk, labels);
    visit(chunk, labels, exact);
  });
}

}  // namespace nearkit::detail

#include "search/pairs/dataset.h"

#include "data/distances.h"
#include "data/stream.h"
#include "kernels/panels.h"

namespace nearkit::detail {

DeviceDataset::DeviceDataset(Context& context, const Dataset& dataset, int64_t most_centers, const Methods& methods,
                             const Footprint& job, Stream* stream)
    : host(dataset),
      most_centers_(most_centers),
      bytes_(PairScreen::takes_bytes(dataset.cols(), most_centers, methods)),
      stream_(stream),
      chunks(context, dataset.rows(),
             job + DeviceRows::footprint(context, dataset.raw, dataset.metric == Metric::cosine) +
                 DeviceWeights::footprint(dataset.weights) + PairList::footprint(most_centers) +
                 PairScreen::footprint(dataset.cols(), most_centers, bytes_)),
      rows(chunks, dataset.raw, dataset.metric == Metric::cosine, stream),
      weights(chunks, dataset.weights),
      list(chunks, most_centers) {}

Range DeviceDataset::check(int64_t first_row) {
  return rows.measure([&](const Block& chunk) {
    check_on_host(chunks.context(), "data", row_range(host.raw.view(), chunk.begin, chunk.size), host.metric,
                  first_row + chunk.begin);
  });
}

void DeviceDataset::frame_like(const MatrixView& sample) {
  const Frame frame(host.collapsed(chunks.context().target(), sample, nullptr), host.cols() <= kMaxByteCols);
  screen_.emplace(chunks, DeviceFrame(chunks.queue(), frame), rows, most_centers_, bytes_);
}

/// The origin has to be a value of the rows' type, whose range the centers may exceed.
void DeviceDataset::frame_like_centers(const Matrix<double>& centers) {
  if (screen_ || !chunks.context().on_device(host.raw.view().data())) return;
  if (host.points.type() == ElementType::float64) return frame_like(centers);
  constexpr double kLargest = std::numeric_limits<float>::max();
  Matrix<float> narrowed{centers.rows, centers.cols, std::vector<float>(centers.values.size())};
  std::ranges::transform(centers.values, narrowed.values.begin(),
                         [=](double value) { return static_cast<float>(std::clamp(value, -kLargest, kLargest)); });
  frame_like(narrowed);
}

PairScreen& DeviceDataset::screen() {
  if (screen_) return *screen_;
  if (stream_ != nullptr) {
    stream_->for_each(0, std::min<int64_t>(host.rows(), kMaxBlockRows), [&](const MatrixView& first, int64_t) {
      if (!screen_) frame_like(first);
    });
  } else {
    Storage<std::byte> room;
    const bool on_device = chunks.context().on_device(host.raw.view().data());
    frame_like((on_device ? sample_from_device(chunks.context(), host, room) : host).raw.view());
  }
  return *screen_;
}

void DeviceDataset::confirm(const Block& chunk, const Array& centers, Metric metric, const Pairs& pairs) {
  const Array exact = exact_rows(chunk, metric);
  Kernel<kernels::ConfirmPairs>(chunks.target(), exact.type, order_variant(host.cols()),
                                metric == Metric::l2 ? table::confirm_squared : table::confirm_cosine)(
      {exact, pairs.rows, centers, pairs.centers, pairs.lower, screen().limits(chunk), pairs.distances});
}

void DeviceDataset::measure(const Block& chunk, const Array& centers, Metric metric, const Array& labels,
                            const Array& distances) {
  const Array exact = exact_rows(chunk, metric);
  distance_kernel(chunks.target(), exact.type, host.cols(),
                  metric)({exact, chunks.all_rows(chunk), centers, labels, distances});
}

}  // namespace nearkit::detail

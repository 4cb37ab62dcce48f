#include "search/pairs/dataset.h"

#include "data/distances.h"
#include "data/stream.h"

namespace nearkit::detail {

DeviceDataset::DeviceDataset(Context& context, const Dataset& dataset, int64_t most_centers, const Methods& methods,
                             const Footprint& job, Stream* stream)
    : host(dataset),
      most_centers_(most_centers),
      bytes_(PairScreen::takes_bytes(dataset.cols(), most_centers, methods)),
      stream_(stream),
      chunks(context, dataset.rows(),
             job + DeviceRows::footprint(dataset.raw, dataset.metric == Metric::cosine) +
                 DeviceWeights::footprint(dataset.weights) + PairList::footprint(most_centers) +
                 PairScreen::footprint(dataset.cols(), most_centers, bytes_)),
      rows(chunks, dataset.raw, dataset.metric == Metric::cosine, stream),
      weights(chunks, dataset.weights),
      list(chunks, most_centers) {}

Range DeviceDataset::check(int64_t first_row) {
  return rows.measure([&](const Block& chunk) {
    counting_rows_from(first_row + chunk.begin, [&] {
      make_dataset(chunks.context(), row_range(host.raw.view(), chunk.begin, chunk.size), host.metric, {});
    });
  });
}

PairScreen& DeviceDataset::screen() {
  const auto make = [&](const Dataset& sample) {
    if (!screen_) screen_.emplace(chunks, sample, rows, most_centers_, bytes_);
  };
  if (stream_ == nullptr) make(host);
  if (screen_) return *screen_;
  // A stream's frame comes from its first rows.
  stream_->for_each(0, std::min<int64_t>(host.rows(), kMaxBlockRows), [&](const MatrixView& first, int64_t) {
    make(host.collapsed(chunks.context().target(), first, nullptr));
  });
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

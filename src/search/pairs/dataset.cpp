#include "search/pairs/dataset.h"

#include "data/distances.h"
#include "data/parts/stream.h"
#include "kernels/panels.h"

namespace nearkit::detail {
namespace {

Footprint footprint(const Context& context, const Dataset& dataset, int64_t centers, const Methods& methods,
                    const Stack* stack) {
  const bool bytes = PairScreen::takes_bytes(dataset.cols(), centers, methods);
  const int64_t problems = stack != nullptr ? std::ssize(stack->problems) : 1;
  // Rows that lie on the device may pass through float32 on their way into a stack.
  const Footprint arriving{.fixed = stack != nullptr ? (stack->run * dataset.cols() + 1) * kBytes<float> : 0};
  const Footprint own{.scratch = kBytes<int32_t, int32_t>};
  return own + DeviceRows::footprint(context, dataset.raw, dataset.metric == Metric::cosine) + arriving +
         DeviceWeights::footprint(dataset.weights) + PairList::footprint(centers) +
         PairScreen::footprint(dataset.cols(), centers, bytes, problems);
}

}  // namespace

bool DeviceDataset::holds(const Context& context, const Stack& stacked, int64_t centers, const Methods& methods,
                          const Footprint& job) {
  const Dataset& whole = stacked.whole();
  return is_one_chunk(context, whole.rows(), job + footprint(context, whole, centers, methods, &stacked));
}

DeviceDataset::DeviceDataset(Context& context, const Dataset& dataset, int64_t most_centers, const Methods& methods,
                             const Footprint& job, Stream* stream, const Stack* stacked)
    : host(dataset),
      stack(stacked),
      most_centers_(most_centers),
      bytes_(PairScreen::takes_bytes(dataset.cols(), most_centers, methods)),
      stream_(stream),
      chunks(context, dataset.rows(), job + footprint(context, dataset, most_centers, methods, stack)),
      rows(chunks, dataset.raw, dataset.metric == Metric::cosine, stream, stack),
      weights(chunks, dataset.weights),
      list(chunks, most_centers) {
  if (stack != nullptr && chunks.count() > 1) throw Error("the device's free memory shrank while a batch was planned");
  chunks.fill(all_rows_.all(), 0, 1);
  chunks.fill(ones_.all(), 1);
}

Range DeviceDataset::check(int64_t first_row) {
  return rows.measure(host.metric == Metric::cosine, [&](const MatrixView& part) {
    counting_rows_from(first_row, [&] { named_dataset(chunks.context(), "data", part, host.metric); });
  });
}

void DeviceDataset::frame_like(const MatrixView& sample) {
  const int64_t each = sample.rows() / std::ssize(problems());
  std::vector<Frame> frames;
  // Frames that may clamp differ in their scales.
  for (int64_t first = 0; first < sample.rows(); first += each) {
    frames.emplace_back(host.collapsed(chunks.context().target(), row_range(sample, first, each), nullptr),
                        host.cols() <= kMaxByteCols && stack == nullptr);
  }
  screen_.emplace(chunks, DeviceFrame(chunks.queue(), frames), rows, most_centers_, bytes_);
}

/// The origin has to be a value of the rows' type, whose range the centers may exceed.
void DeviceDataset::frame_like_centers(const Matrix<double>& centers) {
  if (screen_ || (stack == nullptr && !chunks.context().on_device(host.raw.view().data()))) return;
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
                  metric)({exact, all_rows(chunk), centers, labels, distances});
}

}  // namespace nearkit::detail

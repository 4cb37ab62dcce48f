// Labels alone need only the nearest of all the centers, since those of lower labels come first. Probabilities come
// from the label_probabilities kernel, for which a screen first cuts each label's centers down to the nearest. A
// thread takes a batch of rows through both while it is in cache.
#include <numeric>

#include "data/checks.h"
#include "data/memory.h"
#include "data/parts/chunk_runner.h"
#include "jobs/blocks/assign.h"
#include "jobs/models/model_checks.h"
#include "jobs/models/standardized.h"
#include "runtime/fault.h"
#include "runtime/large_vector.h"
#include "search/labeler.h"
#include "search/pairs/labeler.h"

namespace nearkit {
namespace detail {
namespace {

struct PredictTuning {
  /// A screen's costs, in float64 distances: for each row and label, and for each center that it packs.
  /// Narrow rows are measured without vectors, so their distances are dearer.
  int64_t narrow_screen_pair = 2, wide_screen_pair = 8, screen_center = 32;
  /// The encoded rows and the winners of all the threads' batches.
  int64_t all_batch_bytes = 16 << 20;
  int64_t least_batch_rows = 256, most_batch_rows = 4096;
  /// The rows and results of one call of the kernel.
  int64_t block_bytes = 256 << 10;
};
constexpr PredictTuning kTuning;

/// A row's center, its label's position, and its label.
constexpr int64_t kLabelBytes = kBytes<int32_t, int32_t, int64_t>;

/// The centers of label i are the rows from offsets[i] to offsets[i + 1].
struct LabelledCenters {
  const Matrix<double>& centers;
  std::span<const int64_t> offsets;

  [[nodiscard]] int64_t bytes() const { return center_bytes(kLabelingCopies, centers.rows, centers.cols); }
  [[nodiscard]] int64_t labels() const { return std::ssize(offsets) - 1; }
  [[nodiscard]] int64_t count(int64_t label) const { return offsets[label + 1] - offsets[label]; }

  [[nodiscard]] int64_t most() const {
    int64_t most = 0;
    for (int64_t label = 0; label < labels(); ++label) most = std::max(most, count(label));
    return most;
  }

  [[nodiscard]] Matrix<double> of(int64_t label) const {
    const auto at = [&](int64_t row) { return centers.values.begin() + row * centers.cols; };
    return {count(label), centers.cols, {at(offsets[label]), at(offsets[label + 1])}};
  }

  /// `slots` centers for each label, where one that has fewer repeats its last.
  [[nodiscard]] std::vector<int32_t> table(int64_t slots) const {
    std::vector<int32_t> all(slots * labels());
    for (int64_t at = 0; at < std::ssize(all); ++at) {
      all[at] = static_cast<int32_t>(offsets[at / slots] + std::min(at % slots, count(at / slots) - 1));
    }
    return all;
  }
};

/// Writes winners[label * rows + row], the label's center that is nearest to the row. The rows are encoded once.
void screen_labels(Context& context, const Dataset& rows, const LabelledCenters& model, int32_t* winners) {
  const Methods methods = Methods::from_environment();
  std::optional<DeviceDataset> device;
  std::optional<Cascade> cascade;
  if (context.on_gpu()) {
    device.emplace(context, rows, model.most(), methods, labelling_footprint(rows, model.most()));
  } else {
    cascade.emplace(context, rows, methods, model.most(), true);
  }
  for (int64_t label = 0; label < model.labels(); ++label, winners += rows.rows()) {
    const auto first = static_cast<int32_t>(model.offsets[label]);
    if (model.count(label) == 1) {
      std::fill_n(winners, rows.rows(), first);
      continue;
    }
    const Matrix<double> centers = model.of(label);
    const auto keep = [&](const Block& block, const int32_t* nearest) {
      std::transform(nearest, nearest + block.size, winners + block.begin, [=](int32_t own) { return first + own; });
    };
    if (device) {
      label_chunks(*device, centers, [&](const Block& chunk, const DeviceArray& labels, const Array&) {
        keep(chunk, labels.download<int32_t>(chunk.size).data());
      });
    } else {
      Labeler labeler(context, rows, *cascade, methods, centers, false);
      labeler.relabel(centers, {}, [&](const Block& block, int) { keep(block, labeler.labels() + block.begin); });
    }
  }
}

/// What one row takes in a call of the kernel.
int64_t kernel_row_bytes(int64_t cols, int64_t labels) { return 8 * cols + 20 * labels + 32; }

/// The rows that go through all the labels together. Each batch packs the centers anew, so larger ones are cheaper.
int choose_batch_rows(Context& context, const Dataset& dataset, int64_t labels) {
  const int64_t workers = context.on_gpu() ? 1 : context.workers();
  int64_t bytes = std::max(kTuning.all_batch_bytes / workers, kTuning.block_bytes);
  while (bytes > kTuning.block_bytes && !context.optional_memory(bytes * workers)) bytes /= 2;
  if (context.on_gpu()) return static_cast<int>(ceil_div(bytes, kernel_row_bytes(dataset.cols(), labels)));
  const int64_t most = std::min(ceil_div(bytes, dataset.cols() + 4 * labels + 64), kTuning.most_batch_rows);
  const int64_t even = ceil_div(dataset.rows(), round_up(ceil_div(dataset.rows(), most), workers));
  return static_cast<int>(std::max(even, std::min(most, kTuning.least_batch_rows)));
}

/// Fills in the probabilities, and returns the position of each row's label.
std::vector<int32_t> weigh_labels(Context& context, const Dataset& dataset, const LabelledCenters& model,
                                  Matrix<double>& probabilities) {
  const int64_t rows = dataset.rows(), cols = dataset.cols(), labels = model.labels(), most = model.most();
  probabilities = {rows, labels};
  resize_large(context, probabilities.values, rows * labels);
  std::vector<int32_t> best(rows);
  const int batch_rows = choose_batch_rows(context, dataset, labels);
  const int64_t pairs = std::min<int64_t>(batch_rows, rows) * labels;
  const int64_t screen_pair = cols <= kNarrowCols ? kTuning.narrow_screen_pair : kTuning.wide_screen_pair;
  const bool screened = most - screen_pair > kTuning.screen_center * model.centers.rows / pairs;
  const std::vector<int32_t> shared = screened ? std::vector<int32_t>() : model.table(most);

  const Target target = context.kernel_target();
  const Kernel<kernels::LabelProbabilities> kernel(target, ElementType::float64, order_variant(cols));
  const DeviceArray on_device = context.on_gpu() ? DeviceArray(*target.queue, model.centers.values) : DeviceArray();
  const Array centers = context.on_gpu() ? on_device.matrix(model.centers.rows, cols) : as_array(model.centers);
  const Rows exact(dataset.raw.view(), ElementType::float64);
  const int64_t block_rows =
      context.on_gpu() ? batch_rows : ceil_div(kTuning.block_bytes, kernel_row_bytes(cols, labels));

  struct Scratch {
    RowScratch rows;
    Storage<int32_t> winners;
  };
  PerWorker<Scratch> scratch(context);
  context.for_kernel_blocks(rows, batch_rows, [&](const Block& batch, int worker) {
    int32_t* winners = screened ? scratch[worker].winners.reserve(batch.size * labels) : nullptr;
    if (screened) {
      Context alone(context, {.threads = 1, .memory = context.memory_limit()});
      screen_labels(alone, dataset.part(context.target(), batch.begin, batch.size), model, winners);
    }
    for (int64_t at = 0; at < batch.size; at += block_rows) {
      const int64_t first = batch.begin + at, size = std::min(block_rows, batch.size - at);
      const Array candidates = screened ? Array(winners + at, {{1}, {labels, batch.size}, {size, 1}})
                                        : Array(shared.data(), {{most}, {labels, most}, {1, 0}});
      kernel.with_transfers({exact.read(first, size, scratch[worker].rows), centers, candidates,
                             Array::matrix(&probabilities(first, 0), size, labels), std::span(&best[first], size)});
    }
  });
  return best;
}

void check_data(const LabelledCenters& model, Metric metric, const MatrixView& data, bool probabilities) {
  if (data.cols() != model.centers.cols) {
    refuse("data", "there are ", data.cols(), " columns, but the model has ", model.centers.cols);
  }
  if (!probabilities) return;
  if (metric != Metric::l2) refuse("model", "its metric is cosine, and probabilities are defined for l2 only");
  check_result_size("probabilities", data.rows(), model.labels());
}

/// The labels of the result are positions in the model's offsets.
PredictResult<int32_t> predict_positions(Context& context, const LabelledCenters& model, Metric metric,
                                         const MatrixView& data, bool probabilities) {
  const auto admit = [&](Dataset& dataset, int64_t matrix_bytes) {
    Matrix<double> centers = admit_centers(context, "model", model.centers, dataset);
    claim_memory(context, dataset, kLabelBytes, model.bytes() + matrix_bytes);
    return centers;
  };
  PredictResult<int32_t> result;
  if (probabilities) {
    Dataset dataset = make_dataset(context, data, metric, {});
    admit(dataset, data.rows() * model.labels() * kBytes<double>);
    result.labels = weigh_labels(context, dataset, model, result.probabilities);
    return result;
  }

  RowsToLabel rows(context, data, metric, {}, model.centers.rows);
  result.labels = rows.labels(admit(rows.dataset, 0));
  std::vector<int32_t> owner(model.centers.rows);
  for (int32_t label = 0; label < model.labels(); ++label)
    std::fill_n(&owner[model.offsets[label]], model.count(label), label);
  for (int32_t& label : result.labels) label = owner[label];
  return result;
}

/// `label_at` gives the label of a position.
template <class Label, class LabelAt>
PredictResult<Label> predict_rows(const LabelledCenters& model, Metric metric, const LabelAt& label_at,
                                  const MatrixView& data, const PredictOptions& options) {
  Context context(options.execution, "predict");
  check_shape("data", data);
  check_data(model, metric, data, options.probabilities);
  PredictResult<int32_t> found = predict_positions(context, model, metric, data, options.probabilities);
  if constexpr (std::is_same_v<LabelAt, std::identity>) {
    return context.finish(std::move(found));
  } else {
    std::vector<Label> labels(found.labels.size());
    std::ranges::transform(found.labels, labels.begin(), label_at);
    return context.finish(PredictResult<Label>{std::move(labels), std::move(found.probabilities), {}, {}});
  }
}

template <class Label, class LabelAt>
PredictResult<Label> predict_rows(const LabelledCenters& model, Metric metric, const LabelAt& label_at, RowSource& data,
                                  const PredictOptions& options) {
  Context context(options.execution, "predict");
  const MatrixView outline = outline_of(data);
  check_outline("data", outline);
  check_data(model, metric, outline, options.probabilities);
  const int64_t rows = outline.rows(), columns = options.probabilities ? model.labels() : 0;
  ChunkRunner runner(context, data,
                     {.stage = "predict",
                      .kept_bytes = rows * (kBytes<Label> + columns * kBytes<double>),
                      .fixed_bytes = model.bytes(),
                      .row_bytes = kLabelBytes + columns * kBytes<double>,
                      .chunk_bytes = 2 * kChunkBytes});
  PredictResult<Label> all{{}, {options.probabilities ? rows : 0, columns}, {}, {}};
  all.labels.reserve(rows);
  all.probabilities.values.reserve(rows * columns);
  runner.run([&](Context& inner, const MatrixView& chunk, int64_t) {
    const PredictResult<int32_t> part = predict_positions(inner, model, metric, chunk, options.probabilities);
    std::ranges::transform(part.labels, std::back_inserter(all.labels), label_at);
    std::vector<double>& values = all.probabilities.values;
    values.insert(values.end(), part.probabilities.values.begin(), part.probabilities.values.end());
  });
  return context.finish(std::move(all));
}

/// Standardizes a chunk at a time, so that no copy of all the rows is made.
class StandardizedRows final : public RowSource {
 public:
  StandardizedRows(const KMeansModel& model, const MatrixView& data) : model_(model), data_(data) {
    check_shape("data", data);
  }
  StandardizedRows(const KMeansModel& model, RowSource& data) : model_(model), data_(outline_of(data)), source_(&data) {
    check_outline("data", data_);
  }

  [[nodiscard]] int64_t rows() const override { return data_.rows(); }
  [[nodiscard]] int64_t cols() const override { return data_.cols(); }
  [[nodiscard]] ElementType type() const override { return ElementType::float64; }

  void read(int64_t first, int64_t count, void* out) override {
    if (source_ != nullptr) source_->read(first, count, room_.reserve(count * data_.row_stride_bytes()));
    const MatrixView part =
        source_ != nullptr ? dense_view(room_.data(), data_.type(), count, cols()) : row_range(data_, first, count);
    counting_rows_from(first, [&] { standardize("data", part, model_, static_cast<double*>(out)); });
  }

 private:
  const KMeansModel& model_;
  MatrixView data_;
  RowSource* source_ = nullptr;
  Storage<std::byte> room_;
};

template <class Data>
PredictResult<int64_t> predict_with(const PerLabelModel& model, Data& data, const PredictOptions& options) {
  ModelChecks("model: ").check(model);
  const auto label_at = [&](int32_t position) { return model.labels[position]; };
  return predict_rows<int64_t>({model.centers, model.offsets}, Metric::l2, label_at, data, options);
}

template <class Data>
PredictResult<int32_t> predict_with(const KMeansModel& model, Data& data, const PredictOptions& options) {
  ModelChecks("model: ").check(model);
  std::vector<int64_t> offsets(model.centers.rows + 1);
  std::iota(offsets.begin(), offsets.end(), int64_t{0});
  const LabelledCenters centers{model.centers, offsets};
  if (model.scales.empty()) return predict_rows<int32_t>(centers, model.metric, std::identity(), data, options);
  StandardizedRows rows(model, data);
  return predict_rows<int32_t>(centers, model.metric, std::identity(), rows, options);
}

}  // namespace
}  // namespace detail

PredictResult<int64_t> predict(const PerLabelModel& model, const MatrixView& data, const PredictOptions& options) {
  return detail::predict_with(model, data, options);
}

PredictResult<int64_t> predict(const PerLabelModel& model, RowSource& data, const PredictOptions& options) {
  return detail::predict_with(model, data, options);
}

PredictResult<int32_t> predict(const KMeansModel& model, const MatrixView& data, const PredictOptions& options) {
  return detail::predict_with(model, data, options);
}

PredictResult<int32_t> predict(const KMeansModel& model, RowSource& data, const PredictOptions& options) {
  return detail::predict_with(model, data, options);
}

}  // namespace nearkit

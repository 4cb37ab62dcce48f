#include "models/model_checks.h"
#include "stream/chunked_job.h"

namespace nearkit {
namespace {

template <class Label, class Model>
PredictResult<Label> predict_chunks(const Model& model, int64_t labels, RowSource& data,
                                    const PredictOptions& options) {
  detail::ModelChecks("model: ").check(model);
  detail::Context context(options.execution, "predict");
  detail::check_outline("data", detail::outline_of(data));
  const int64_t rows = data.rows(), columns = options.probabilities ? labels : 0;
  detail::ChunkRunner runner(context, options.execution, data,
                             {.stage = "predict",
                              .kept_bytes = rows * (int64_t{sizeof(Label)} + 8 * columns),
                              .fixed_bytes = 3 * 8 * std::ssize(model.centers.values),
                              .row_bytes = 16 + 8 * columns,
                              .chunk_bytes = 2 * detail::kChunkBytes});
  PredictResult<Label> all;
  all.labels.reserve(rows);
  all.probabilities.values.reserve(rows * columns);
  runner.run([&](const MatrixView& chunk, int64_t, const Execution& execution) {
    const PredictResult<Label> part = predict(model, chunk, {options.probabilities, execution});
    all.labels.insert(all.labels.end(), part.labels.begin(), part.labels.end());
    std::vector<double>& values = all.probabilities.values;
    values.insert(values.end(), part.probabilities.values.begin(), part.probabilities.values.end());
    all.probabilities.rows += part.probabilities.rows;
    all.probabilities.cols = part.probabilities.cols;
  });
  return context.finish(std::move(all));
}

}  // namespace

PredictResult<int64_t> predict(const PerLabelModel& model, RowSource& data, const PredictOptions& options) {
  return predict_chunks<int64_t>(model, std::ssize(model.labels), data, options);
}

PredictResult<int32_t> predict(const KMeansModel& model, RowSource& data, const PredictOptions& options) {
  return predict_chunks<int32_t>(model, model.centers.rows, data, options);
}

}  // namespace nearkit

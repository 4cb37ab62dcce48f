// nearkit train and nearkit predict.
#include <filesystem>
#include <iomanip>
#include <memory>
#include <numeric>
#include <sstream>

#include "cli/confusion.h"
#include "cli/fit_arguments.h"
#include "cli/large_input.h"
#include "cli/progress_bar.h"
#include "cli/stopwatch.h"
#include "io/naming.h"
#include "io/npy_text.h"
#include "io/table/csv_writer.h"

namespace nearkit::cli {
namespace {

struct TrainRequest {
  std::string data, labels, weights, model;
  int32_t per_label = 0;
  TrainOptions options;
  TableOptions table;
};

struct PredictRequest {
  std::string model, data, truth, labels, probabilities;
  TableOptions table;
};

/// Adds what both commands say about the data, the model and the time.
template <class Data>
void describe(Report& report, const Data& data, bool streamed, const LabelSet& labels, int64_t centers) {
  report.fields = {{"rows", data.rows()}, {"columns", data.cols()}};
  constexpr size_t most_listed = 12;
  std::ostringstream text;
  text << "data        " << data.rows() << " x " << data.cols() << (streamed ? ", streamed\n" : "\n");
  text << "labels      " << labels.values.size();
  for (size_t at = 0; at < std::min(labels.values.size(), most_listed); ++at) {
    text << (at == 0 ? ": " : ", ") << printable(labels.text(at));
  }
  text << (labels.values.size() > most_listed ? ", ...\n" : "\n");
  text << "centers     " << centers << "\n";
  text << "time        " << std::fixed << std::setprecision(3) << report.seconds << " s on " << report.target << "\n";
  report.summary = text.str();
}

Record label_record(const LabelSet& labels, size_t at) {
  if (labels.names.empty()) return {{"label", labels.values[at]}};
  return {{"label", labels.names[at]}};
}

/// The library knows a text label by its position, and begins a warning about it with "labels: label 3 ".
void name_label(std::string& warning, const io::Names& texts) {
  constexpr std::string_view start = "labels: label ";
  if (texts.empty() || !warning.starts_with(start)) return;
  size_t digits = 0;
  const size_t position = std::stoull(warning.substr(start.size()), &digits);
  warning.replace(start.size(), digits, std::string("'").append(printable(texts.at(position))).append("'"));
}

/// A bare word that is no file was probably meant as a column.
void refuse_bare_column(const TrainRequest& request) {
  std::error_code error;
  if (request.labels.find_first_of("./:") != std::string::npos || request.labels == "-" || request.data == "-" ||
      std::filesystem::exists(request.labels, error) || error) {
    return;
  }
  throw InvalidInput(request.labels + ": there is no such file; for a column of the data, write " +
                     io::split_input_path(request.data).file + ":" + request.labels);
}

Report run(const TrainRequest& request, const CommonOptions& common) {
  refuse_bare_column(request);
  TrainResult trained;
  PerLabelModel& model = trained.model;
  Files files({{"data", request.data}, {"labels", request.labels}, {"weights", request.weights}}, common,
              request.table);
  add_model_output(files, request.model, model);

  TrainOptions options = request.options;
  const MatrixView data = files.read_data("data");
  const io::Labels labels = files.read_labels("labels", data.rows());
  if (!request.weights.empty()) options.weights = files.read_vector("weights");
  options.execution = files.execution();

  const Stopwatch stopwatch;
  trained = files.naming_inputs([&] {
    const ProgressBar bar(options.execution, common.quiet);
    return train(data, labels.values, request.per_label, options);
  });
  Report report{.target = trained.target, .seconds = stopwatch.seconds(), .warnings = trained.warnings};

  model.column_names = files.column_names("data");
  for (const int64_t label : model.labels) {
    if (!labels.texts.empty()) model.label_names.push_back(labels.texts[label]);
  }
  for (std::string& warning : report.warnings) name_label(warning, labels.texts);
  const LabelSet known{model.labels, model.label_names};
  describe(report, data, false, known, model.centers.rows);
  std::vector<Record> records;
  for (size_t at = 0; at < model.labels.size(); ++at) {
    const auto first = model.counts.begin() + model.offsets[at], last = model.counts.begin() + model.offsets[at + 1];
    Record& record = records.emplace_back(label_record(known, at));
    record.emplace_back("count", std::accumulate(first, last, int64_t{0}));
    record.emplace_back("centers", last - first);
    record.emplace_back("score", model.scores[at]);
  }
  report.fields.emplace_back("labels", std::move(records));
  files.commit(report);
  return report;
}

LabelSet labels_of(const PerLabelModel& model) { return {model.labels, model.label_names}; }

LabelSet labels_of(const KMeansModel& model) {
  LabelSet clusters{std::vector<int64_t>(model.centers.rows), {}};
  std::iota(clusters.values.begin(), clusters.values.end(), 0);
  return clusters;
}

void write_names(io::Sink& sink, io::ArrayFormat format, const LabelSet& known, const std::vector<int64_t>& labels) {
  if (format == io::ArrayFormat::npy) {
    const std::vector<std::string> elements = io::npy_text_elements(known.names);
    sink.write(io::format_npy_text_header(elements, std::array{std::ssize(labels)}));
    for (const int64_t label : labels) sink.write(elements[known.position(label)]);
    return;
  }
  io::CsvWriter csv(sink);
  for (const int64_t label : labels) {
    csv.text(known.names[known.position(label)]);
    csv.end_row();
  }
}

template <class Model>
Report run_model(const Model& model, const PredictRequest& request, const CommonOptions& common, Files& files) {
  const LabelSet known = labels_of(model);
  decltype(predict(model, {})) result;
  std::vector<int64_t> predicted;
  if (known.names.empty()) {
    files.add_output(request.labels, result.labels);
  } else if (!request.labels.empty()) {
    const io::ArrayFormat format = Files::format_of(request.labels);
    files.add_writer(request.labels, [&, format](io::Sink& sink) { write_names(sink, format, known, predicted); });
  }
  files.add_output(request.probabilities, result.probabilities);

  if (!known.names.empty()) files.expect_text_labels();
  LargeInput data(files, "data", model.column_names, model.centers.rows, {});
  const io::Labels truth = request.truth.empty() ? io::Labels{} : files.read_labels("truth", data.rows());
  PredictOptions options{.probabilities = !request.probabilities.empty(), .execution = files.execution()};

  const Stopwatch stopwatch;
  result = files.naming_inputs([&] {
    const ProgressBar bar(options.execution, common.quiet);
    return data.visit([&](auto& rows) { return predict(model, rows, options); });
  });
  Report report{.target = result.target, .seconds = stopwatch.seconds(), .warnings = result.warnings};

  describe(report, data, data.streamed(), known, model.centers.rows);
  report.fields.emplace_back("streamed", data.streamed());
  std::vector<int64_t> counts(known.values.size());
  for (const int64_t label : result.labels) ++counts[known.position(label)];
  std::vector<Record> records;
  for (size_t at = 0; at < counts.size(); ++at) {
    records.emplace_back(label_record(known, at)).emplace_back("count", counts[at]);
  }
  report.fields.emplace_back("labels", std::move(records));
  if (!request.truth.empty() || !known.names.empty()) predicted.assign(result.labels.begin(), result.labels.end());
  if (!request.truth.empty()) {
    const Confusion confusion(known, predicted, truth);
    confusion.report_accuracy(report);
    if constexpr (std::is_same_v<Model, PerLabelModel>) {
      confusion.report_matrix(report);
    } else {
      confusion.report_purity(report);
    }
  }
  files.commit(report);
  return report;
}

Report run(const PredictRequest& request, const CommonOptions& common) {
  Files files({{"model", request.model}, {"data", request.data}, {"truth", request.truth}}, common, request.table);
  files.set_apart("model");
  const int64_t limit = common.execution.memory > 0 ? common.execution.memory : io::no_limit;
  const io::Model model = io::naming_errors(
      io::input_name(request.model), [&] { return io::parse_model(io::load_file(request.model, limit), limit); });
  return std::visit([&](const auto& either) { return run_model(either, request, common, files); }, model);
}

}  // namespace

Command train_command() {
  const auto request = std::make_shared<TrainRequest>();
  std::vector<Argument> arguments{
      {"DATA", "", "The rows to learn from: a table or an array; - is standard input", name(request->data), true},
      {"LABELS", "", "An integer or a text for each row: a file, or FILE:COLUMN, which may be a column of DATA",
       name(request->labels), true},
      {"--per-label", "N", "The number of centers for each label", integer(request->per_label, 1), true},
      {"--model", "OUT", "Write the classifier, as .npz", name(request->model), true},
      {"--init", "HOW", "k-means++ (default) or random",
       choice(request->options.init, {{"k-means++", Init::kmeans_plusplus}, {"random", Init::random}})},
  };
  add_fit_arguments(arguments, request->options, request->weights);
  add_table_arguments(arguments, request->table);
  return {"train", "Fit a classifier with N centers for each label", std::move(arguments),
          [request](const CommonOptions& common) { return run(*request, common); }};
}

Command predict_command() {
  const auto request = std::make_shared<PredictRequest>();
  std::vector<Argument> arguments{
      {"MODEL", "", "A .npz file from train or kmeans", name(request->model), true},
      {"DATA", "", "The rows to label: a table or an array; - is standard input", name(request->data), true},
      {"--labels", "OUT", "Write each row's label, as .npy or .csv", name(request->labels)},
      {"--probabilities", "OUT", "Write a column for each label, as .npy or .csv", name(request->probabilities)},
      {"--truth", "LABELS", "The true labels, for the accuracy: a file, or FILE:COLUMN", name(request->truth)},
  };
  add_table_arguments(arguments, request->table,
                      "The columns to use, by name or by number from 0 (default: those that the model names, or else "
                      "all that hold numbers)");
  return {"predict", "Label rows with a saved model", std::move(arguments),
          [request](const CommonOptions& common) { return run(*request, common); }};
}

}  // namespace nearkit::cli

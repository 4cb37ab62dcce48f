// nearkit train and nearkit predict.
#include <filesystem>
#include <memory>
#include <numeric>

#include "cli/arguments/fit_arguments.h"
#include "cli/files/complete_rows.h"
#include "cli/files/large_input.h"
#include "cli/models/confusion.h"
#include "files/naming.h"
#include "io/npy.h"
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
  std::string model, data, truth, labels, probabilities, annotate;
  bool verbatim = false;
  TableOptions table;
};

/// Adds what both commands say about the data, the model and the time.
template <class Data>
void describe(Report& report, const Data& data, bool streamed, const CompleteRows& complete, const LabelSet& labels,
              int64_t centers) {
  report.fields = {{"rows", data.rows()}, {"columns", data.cols()}};
  io::Names listed;
  for (size_t at = 0; at < labels.values.size(); ++at) listed.push_back(io::printable(labels.text(at)));
  report.say("data", data.rows(), " x ", data.cols(), streamed ? ", streamed" : "");
  complete.describe(report);
  report.say("labels", labels.values.size(), ": ", io::short_list(listed));
  report.say("centers", centers);
  report.say_time();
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

void run(const TrainRequest& request, const CommonOptions& common) {
  refuse_bare_column(request);
  TrainResult trained;
  PerLabelModel& model = trained.model;
  Files files({{"data", request.data}, {"labels", request.labels}, {"weights", request.weights}}, common,
              request.table);
  files.add_model_output(request.model, model);

  TrainOptions options = request.options;
  MatrixView data = files.read_data("data");
  io::Labels labels = files.read_labels("labels", data.rows());
  io::naming_errors(io::input_name(request.labels),
                    [&] { io::check_npy_texts(labels.texts, std::ssize(labels.texts)); });
  VectorView weights = request.weights.empty() ? VectorView() : files.read_vector("weights");
  CompleteRows complete;
  complete.narrow(files, data, weights, labels);
  options.weights = weights;

  Report report;
  trained =
      files.run(report, options.execution, [&] { return train(data, labels.values, request.per_label, options); });

  model.column_names = files.column_names("data");
  for (const int64_t label : model.labels) {
    if (!labels.texts.empty()) model.label_names.push_back(labels.texts[label]);
  }
  const LabelSet known{model.labels, model.label_names};
  describe(report, data, false, complete, known, model.centers.rows);
  for (size_t at = 0; at < model.labels.size(); ++at) {
    const auto first = model.counts.begin() + model.offsets[at], last = model.counts.begin() + model.offsets[at + 1];
    report.list("labels").push_back({{"label", known.json(at)},
                                     {"count", std::accumulate(first, last, int64_t{0})},
                                     {"centers", last - first},
                                     {"score", model.scores[at]}});
  }
  files.commit(report);
}

LabelSet labels_of(const PerLabelModel& model) { return {model.labels, model.label_names}; }

LabelSet labels_of(const KMeansModel& model) {
  LabelSet clusters{std::vector<int64_t>(model.centers.rows), {}};
  std::iota(clusters.values.begin(), clusters.values.end(), 0);
  return clusters;
}

/// A row's predicted label as a position in the model's, or nothing where the row was skipped.
using PositionOf = std::function<std::optional<size_t>(int64_t row)>;

void write_label(io::CsvWriter& csv, const LabelSet& known, std::optional<size_t> position, bool verbatim) {
  if (!position) return csv.gap();
  known.names.empty() ? csv.number(known.values[*position]) : csv.text(known.names[*position], verbatim);
}

void write_names(io::Sink& sink, io::ArrayFormat format, const LabelSet& known, int64_t rows,
                 const PositionOf& position_of, bool verbatim) {
  if (format == io::ArrayFormat::csv) {
    io::CsvWriter csv(sink, ',', 1);
    for (int64_t row = 0; row < rows; ++row) write_label(csv, known, position_of(row), verbatim);
    return;
  }
  io::check_npy_texts(known.names, rows);
  std::vector<std::string> elements = io::npy_text_elements(known.names);
  elements.push_back(std::string(elements[0].size(), '\0'));
  sink.write(io::format_npy_text_header(elements, std::array{rows}));
  for (int64_t row = 0; row < rows; ++row) sink.write(elements[position_of(row).value_or(known.names.size())]);
}

template <class Model>
void run_model(const Model& model, const PredictRequest& request, Files& files) {
  constexpr bool is_classifier = std::is_same_v<Model, PerLabelModel>;
  const LabelSet known = labels_of(model);
  decltype(predict(model, {})) result;
  CompleteRows complete;
  const PositionOf position_of = [&](int64_t row) {
    const std::optional<int64_t> kept = complete.position(row);
    return kept ? std::optional(known.position(result.labels.at(*kept))) : std::nullopt;
  };
  if (known.names.empty()) {
    complete.add_output(files, request.labels, result.labels, -1);
  } else {
    files.add_array_writer(request.labels, [&](io::Sink& sink, io::ArrayFormat format) {
      write_names(sink, format, known, std::ssize(result.labels) + complete.skipped(), position_of, request.verbatim);
    });
  }
  complete.add_output(files, request.probabilities, result.probabilities, std::nan(""));

  if (!known.names.empty()) files.expect_text_labels();
  LargeInput data(files, "data", model.column_names, model.centers.rows, {});
  const char* added = is_classifier ? "label" : "cluster";
  files.add_annotated_copy(request.annotate, added, request.verbatim, [&](io::CsvWriter& csv, int64_t row) {
    write_label(csv, known, position_of(row), request.verbatim);
  });
  io::Labels truth = request.truth.empty() ? io::Labels{} : files.read_labels("truth", data.rows());
  MatrixView kept_rows = data.whole();
  VectorView no_weights;
  complete.narrow(files, kept_rows, no_weights, truth);
  if (complete.skipped() > 0) {
    data.replace(kept_rows);
    if (!request.labels.empty() && known.names.empty() && std::ranges::binary_search(known.values, -1)) {
      throw InvalidInput("--labels: a skipped row would get -1, which is one of the model's labels; give --annotate");
    }
  }
  PredictOptions options{.probabilities = !request.probabilities.empty()};

  Report report;
  result = files.run(report, options.execution,
                     [&] { return data.visit([&](auto& rows) { return predict(model, rows, options); }); });
  describe(report, data, data.streamed(), complete, known, model.centers.rows);
  report.fields.emplace_back("streamed", data.streamed());
  std::vector<int64_t> counts(known.values.size());
  for (const int64_t label : result.labels) ++counts[known.position(label)];
  for (size_t at = 0; at < counts.size(); ++at) {
    report.list("labels").push_back({{"label", known.json(at)}, {"count", counts[at]}});
  }
  if (!request.truth.empty()) {
    compare_with_truth(known, {result.labels.begin(), result.labels.end()}, truth, is_classifier, files, report);
  }
  files.commit(report);
}

void run(const PredictRequest& request, const CommonOptions& common) {
  Files files({{"model", request.model}, {"data", request.data}, {"truth", request.truth}}, common, request.table);
  files.set_apart("model");
  const int64_t limit = io::limit_of(common.execution.memory);
  const io::Model model =
      parse_file(request.model, limit, [&](const io::Bytes& bytes) { return io::parse_model(bytes, limit); });
  std::visit([&](const auto& either) { run_model(either, request, files); }, model);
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
  add_missing_argument(arguments, request->table);
  return {"train", "Fit a classifier with N centers for each label", std::move(arguments),
          [request](const CommonOptions& common) { run(*request, common); }};
}

Command predict_command() {
  const auto request = std::make_shared<PredictRequest>();
  std::vector<Argument> arguments{
      {"MODEL", "", "A .npz file from train or kmeans", name(request->model), true},
      {"DATA", "", "The rows to label: a table or an array; - is standard input", name(request->data), true},
      {"--labels", "OUT", "Write each row's label, as .npy or .csv", name(request->labels)},
      {"--probabilities", "OUT", "Write a column for each label, as .npy or .csv", name(request->probabilities)},
      {"--truth", "LABELS", "The true labels, for the accuracy: a file, or FILE:COLUMN", name(request->truth)},
      {"--annotate", "OUT", "Write the table back with a column 'cluster' or 'label', as .csv or .tsv",
       name(request->annotate)},
      verbatim_argument(request->verbatim),
  };
  add_table_arguments(arguments, request->table,
                      "The columns to use, by name or by number from 0 (default: those that the model names, or else "
                      "all that hold numbers)");
  add_missing_argument(arguments, request->table);
  return {"predict", "Label rows with a saved model", std::move(arguments),
          [request](const CommonOptions& common) { run(*request, common); }};
}

}  // namespace nearkit::cli

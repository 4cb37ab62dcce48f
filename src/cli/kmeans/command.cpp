#include <algorithm>
#include <cmath>
#include <iomanip>
#include <memory>
#include <numeric>

#include "cli/arguments/fit_arguments.h"
#include "cli/files/complete_rows.h"
#include "cli/kmeans/choose_k.h"
#include "cli/kmeans/standardize.h"
#include "data/checks.h"
#include "io/image/image.h"
#include "nearkit/aggregate.h"
#include "nearkit/io.h"

namespace nearkit::cli {
namespace {

struct Request {
  std::string data;
  KRange k;
  KMeansOptions options;
  std::string initial_centers, weights, centers, labels, model, plot, annotate, summary, checkpoint;
  bool standardize = false, verbatim = false;
  double checkpoint_every = -1;  ///< Where not given.
  TableOptions table;
};

Setter init_method_or_file(Request& request) {
  return [&request](const std::string& text) {
    const std::map<std::string, Init> methods{{"k-means++", Init::kmeans_plusplus},
                                              {"random", Init::random},
                                              {"hierarchical", Init::hierarchical},
                                              {"optimal", Init::optimal}};
    if (methods.contains(text)) {
      request.options.init = methods.at(text);
    } else if (text.empty() || text == "kmeans++") {
      reject_value(text, "k-means++, random, hierarchical, optimal or a file");
    } else {
      request.initial_centers = text;
    }
  };
}

/// Rank 0 gets the labels of all ranks, a stretch at a time.
void collect_labels(detail::Ranks& ranks, const LargeInput& data, std::vector<int32_t>& labels) {
  constexpr int64_t kStretch = 1 << 18;
  if (ranks.size() == 1) return;
  if (ranks.rank() == 0) labels.resize(data.rows());
  for (int64_t begin = 0; begin < data.rows(); begin += kStretch) {
    const std::vector<int32_t> part = data.share_labels(ranks, labels, begin, std::min(kStretch, data.rows() - begin));
    if (ranks.rank() == 0) std::ranges::copy(part, labels.begin() + begin);
  }
}

void check_usage(const Request& request, const detail::Ranks& ranks) {
  for (const std::string* path : {&request.data, &request.weights, &request.initial_centers}) {
    if (ranks.size() > 1 && io::split_input_path(*path).file == "-")
      throw UsageError("ranks cannot share standard input");
  }
  if (request.checkpoint_every >= 0 && request.checkpoint.empty())
    throw UsageError("--checkpoint-every needs --checkpoint");
  if (request.k.compares && (!request.initial_centers.empty() || !request.checkpoint.empty())) {
    throw UsageError("a file of centers and a checkpoint each go with a single -k, not with a range");
  }
  if (request.standardize && request.options.metric == Metric::cosine) {
    throw UsageError("--standardize would turn the rows' directions, so it does not go with --metric cosine");
  }
  require_extension(request.plot, ".png");
  require_extension(request.summary, ".csv");
}

/// One run of the command.
class Job {
 public:
  Job(const Request& request, const CommonOptions& common, detail::Ranks& ranks)
      : request_(request),
        ranks_(ranks),
        options_(request.options),
        files_({{"data", request.data}, {"weights", request.weights}, {"initial_centers", request.initial_centers}},
               common, request.table) {}

  void run() {
    const bool writes = ranks_.rank() == 0;
    if (writes) add_outputs();
    // No rank begins a long read if the outputs cannot be written.
    ranks_.sum({});
    LargeInput data(files_, "data", {}, request_.k.most, ranks_,
                    request_.standardize || !request_.summary.empty() || request_.options.init >= Init::hierarchical);
    data_ = &data;
    if (writes) add_annotated_copy();
    prepare_rows();
    ranks_.sum({});

    Report report;
    fit_ = files_.run(report, options_.execution,
                      [&] { return fit_best(ranks_, data, weights_, request_.k, options_, trials_); });
    if (!(request_.labels + request_.plot + request_.annotate + request_.summary).empty()) {
      collect_labels(ranks_, data, fit_.labels);
    }
    model_.centers = std::move(fit_.centers);
    model_.metric = options_.metric;
    model_.counts = fit_.counts;
    model_.score = fit_.scores.back();
    fit_.centers = centers_in_original_units(model_);
    describe(report);
    if (writes) files_.commit(report);
  }

 private:
  void add_outputs() {
    files_.add_output(request_.centers, fit_.centers);
    complete_.add_output(files_, request_.labels, fit_.labels, -1);
    files_.add_model_output(request_.model, model_);
    files_.add_writer(request_.plot, [this](io::Sink& sink) { write_plot(sink); });
    files_.add_writer(request_.summary, [this](io::Sink& sink) { write_summary(sink); });
    if (request_.checkpoint.empty()) return;
    files_.add_side_file("checkpoint", request_.checkpoint);
    options_.checkpoint = io::checkpoint_file(request_.checkpoint);
    if (request_.checkpoint_every >= 0) options_.checkpoint.every_seconds = request_.checkpoint_every;
    options_.checkpoint.save = [this, save = options_.checkpoint.save](std::string_view state) {
      files_.check_unchanged();
      save(state);
    };
  }

  void add_annotated_copy() {
    files_.add_annotated_copy(request_.annotate, "cluster", request_.verbatim, [this](io::CsvWriter& csv, int64_t row) {
      const std::optional<int64_t> kept = complete_.position(row);
      kept ? csv.number(fit_.labels.at(*kept)) : csv.gap();
    });
  }

  /// Reads the other inputs, and leaves the rows as the fit is to see them.
  void prepare_rows() {
    model_.column_names = files_.column_names("data");
    if (!request_.initial_centers.empty()) {
      options_.initial_centers = files_.read_matrix("initial_centers", model_.column_names);
    }
    if (!request_.weights.empty()) {
      weights_ = files_.read_vector("weights");
      files_.naming_inputs([&] { detail::check_size("weights", weights_, data_->rows()); });
    }
    original_ = data_->whole();
    io::Labels none;
    complete_.narrow(files_, original_, weights_, none);
    if (complete_.skipped() > 0) data_->replace(original_);
    if (request_.standardize) {
      choose_scaling(files_, original_, model_);
      scaled_rows_ = standardized(files_, "data", original_, model_);
      data_->replace(scaled_rows_);
      if (!request_.initial_centers.empty()) {
        scaled_start_ = standardized(files_, "initial_centers", options_.initial_centers, model_);
        options_.initial_centers = scaled_start_;
      }
    } else if (files_.is_table("data") && options_.metric == Metric::l2) {
      warn_of_dominant_column(files_, original_);
    }
    if (request_.k.compares) files_.count_memory(comparing_bytes(*data_));
    if (request_.weights.empty()) return;
    options_.weights = first_column(detail::row_range(weights_.column(), data_->first_own_row(), data_->own_rows()));
  }

  void write_plot(io::Sink& sink) const {
    const auto read_row = [this](int64_t row, std::span<double> values) {
      const MatrixView one = request_.standardize ? detail::row_range(original_, row, 1) : data_->row(row);
      detail::convert_rows(one, 0, 1, ElementType::float64, values.data());
      if (options_.metric != Metric::cosine) return;
      const double length = std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0));
      for (double& value : values) value /= length;
    };
    io::write_png(sink, io::plot_kmeans(read_row, fit_, model_.column_names, model_.scales, trials_.list));
  }

  /// The means differ from the centers under cosine, and where the fit stopped before it settled.
  void write_summary(io::Sink& sink) const {
    const AggregateResult totals = aggregate(original_, fit_.labels, fit_.centers.rows, {weights_, files_.execution()});
    const io::Names& names = model_.column_names;
    io::CsvWriter csv(sink, ',', 2 + original_.cols());
    csv.cell("cluster");
    csv.cell("size");
    for (int64_t col = 0; col < original_.cols(); ++col) {
      csv.text(names.empty() || names[col].empty() ? files_.describe_column("data", col) : names[col],
               request_.verbatim);
    }
    for (int64_t label = 0; label < totals.sums.rows; ++label) {
      csv.number(label);
      csv.number(totals.counts[label]);
      for (int64_t col = 0; col < totals.sums.cols; ++col) {
        totals.weights[label] > 0 ? csv.number(totals.sums(label, col) / totals.weights[label]) : csv.gap();
      }
    }
  }

  void describe(Report& report) const {
    const bool resumed = !options_.checkpoint.saved.empty();
    report.fields = {{"rows", data_->rows()},
                     {"columns", data_->cols()},
                     {"streamed", data_->streamed()},
                     {"ranks", int64_t{ranks_.size()}},
                     {"resumed", resumed},
                     {"k", fit_.centers.rows},
                     {"inertia", fit_.inertia},
                     {"iterations", int64_t{fit_.iterations}},
                     {"converged", fit_.converged},
                     {"scores", fit_.scores},
                     {"counts", fit_.counts}};
    const auto [smallest, largest] = std::ranges::minmax(fit_.counts);
    report.say("data", data_->describe(), request_.standardize ? ", standardized" : "");
    complete_.describe(report);
    report.say("clusters", fit_.counts.size(), ", of ", smallest, " to ", largest, " rows");
    report.say("iterations", fit_.iterations, fit_.converged ? ", converged" : ", stopped by --max-iter");
    report.say("inertia", std::setprecision(10), fit_.inertia);
    report.say("score", std::setprecision(10), fit_.scores.back());
    report.say_time();
    if (resumed) report.say("resumed", "from ", request_.checkpoint);
    trials_.describe(fit_.centers.rows, data_->rows(), report);
  }

  const Request& request_;
  detail::Ranks& ranks_;
  KMeansOptions options_;
  Files files_;
  LargeInput* data_ = nullptr;
  CompleteRows complete_;
  MatrixView original_;  // The complete rows in the file's units, unless they are read in parts.
  VectorView weights_;   // Of all ranks.
  Matrix<double> scaled_rows_, scaled_start_;
  KMeansResult fit_;  // With its centers in the file's units.
  KMeansModel model_;
  Trials trials_;
};

}  // namespace

Command kmeans_command(detail::Ranks& ranks) {
  const auto request = std::make_shared<Request>();
  KMeansOptions& options = request->options;
  std::vector<Argument> arguments{
      {"DATA", "", "The rows to cluster: a table or an array; - is standard input", name(request->data), true},
      {"-k", "K", "The number of clusters, or a range such as 2-12, of which the highest silhouette wins",
       k_or_range(request->k), true},
      {"--standardize", "", "Scale each column to mean 0 and standard deviation 1 for the fit",
       flag(request->standardize)},
      {"--init", "HOW",
       "k-means++ (default), random, hierarchical (large K), optimal (one column), or a file of K centers",
       init_method_or_file(*request)},
      {"--metric", "NAME", "l2 (default) or cosine",
       choice(options.metric, {{"l2", Metric::l2}, {"cosine", Metric::cosine}})},
      {"--centers", "OUT", "Write the centers, as .npy or .csv", name(request->centers)},
      {"--labels", "OUT", "Write each row's label, as .npy or .csv", name(request->labels)},
      {"--model", "OUT", "Write the fit for 'nearkit predict', as .npz", name(request->model)},
      {"--plot", "OUT", "Draw the clusters and the scores, as .png", name(request->plot)},
      {"--annotate", "OUT", "Write the table back with a column 'cluster', as .csv or .tsv", name(request->annotate)},
      {"--summary", "OUT", "Write each cluster's size and its columns' means, as .csv", name(request->summary)},
      verbatim_argument(request->verbatim),
  };
  add_fit_arguments(arguments, options, request->weights);
  arguments.push_back({"--checkpoint", "FILE", "Save the state there at intervals, and resume from it if it exists",
                       name(request->checkpoint)});
  arguments.push_back({"--checkpoint-every", "SECONDS", "The least time between two saves (default: 60)",
                       non_negative(request->checkpoint_every)});
  add_table_arguments(arguments, request->table);
  add_missing_argument(arguments, request->table);
  return {"kmeans", "Cluster rows around K centers", std::move(arguments),
          [request, &ranks](const CommonOptions& common) {
            check_usage(*request, ranks);
            Job(*request, common, ranks).run();
          }};
}

}  // namespace nearkit::cli

#include <algorithm>
#include <iomanip>
#include <memory>
#include <sstream>

#include "cli/fit_arguments.h"
#include "cli/large_input.h"
#include "cli/plot_output.h"
#include "cli/progress_bar.h"
#include "cli/run.h"
#include "cli/stopwatch.h"
#include "cli/values.h"
#include "data/checks.h"
#include "kmeans/kmeans.h"
#include "nearkit/io.h"

namespace nearkit::cli {
namespace {

struct Request {
  std::string data;
  int32_t k = 0;
  KMeansOptions options;
  std::string initial_centers;
  std::string weights;
  std::string centers;
  std::string labels;
  std::string model;
  std::string plot;
  std::string checkpoint;
  double checkpoint_every = -1;  ///< Where not given.
  TableOptions table;
};

Setter init_method_or_file(Request& request) {
  return [&request](const std::string& text) {
    if (text == "k-means++") {
      request.options.init = Init::kmeans_plusplus;
    } else if (text == "random") {
      request.options.init = Init::random;
    } else if (text.empty() || text == "kmeans++") {
      reject_value(text, "k-means++, random or a file");
    } else {
      request.initial_centers = text;
    }
  };
}

std::string summarize(const LargeInput& data, const KMeansResult& fit, double seconds) {
  const auto [smallest, largest] = std::minmax_element(fit.counts.begin(), fit.counts.end());
  std::ostringstream text;
  text << "data        " << data.describe();
  text << "clusters    " << fit.counts.size() << ", of " << *smallest << " to " << *largest << " rows\n";
  text << "iterations  " << fit.iterations << (fit.converged ? ", converged\n" : ", stopped by --max-iter\n");
  text << "inertia     " << std::setprecision(10) << fit.inertia << "\n";
  text << "score       " << fit.scores.back() << "\n";
  text << "time        " << std::fixed << std::setprecision(3) << seconds << " s on " << fit.target << "\n";
  return text.str();
}

/// Rank 0 gets the labels of all ranks, a stretch at a time.
void collect_labels(detail::Ranks& ranks, const LargeInput& data, std::vector<int32_t>& labels) {
  constexpr int64_t kStretch = 1 << 18;
  if (ranks.size() == 1) return;
  if (ranks.rank() == 0) labels.resize(data.rows());
  const int64_t first = data.first_own_row(), end = first + data.own_rows();
  for (int64_t begin = 0; begin < data.rows(); begin += kStretch) {
    std::vector<int32_t> part(std::min(kStretch, data.rows() - begin));
    for (int64_t row = std::max(begin, first); row < std::min(begin + std::ssize(part), end); ++row) {
      part[row - begin] = labels[row - first];
    }
    ranks.overlay(std::span(part));
    if (ranks.rank() == 0) std::ranges::copy(part, labels.begin() + begin);
  }
}

VectorView own_weights(Files& files, const LargeInput& data) {
  const VectorView all = files.read_vector("weights");
  files.naming_inputs([&] { detail::check_size("weights", all, data.rows()); });
  const MatrixView own = detail::row_range(all.column(), data.first_own_row(), data.own_rows());
  return {own.data(), own.type(), own.rows(), own.row_stride_bytes()};
}

Report run(const Request& request, const CommonOptions& common, detail::Ranks& ranks) {
  KMeansResult fit;
  KMeansModel model;
  KMeansOptions options = request.options;
  std::optional<LargeInput> data;
  Files files({{"data", request.data}, {"weights", request.weights}, {"initial_centers", request.initial_centers}},
              common, request.table);
  for (const std::string* path : {&request.data, &request.weights, &request.initial_centers}) {
    if (ranks.size() > 1 && io::split_input_path(*path).file == "-")
      throw UsageError("ranks cannot share standard input");
  }
  if (request.checkpoint_every >= 0 && request.checkpoint.empty())
    throw UsageError("--checkpoint-every needs --checkpoint");
  const bool writes = ranks.rank() == 0;
  if (writes) {
    files.add_output(request.centers, fit.centers);
    files.add_output(request.labels, fit.labels);
    add_model_output(files, request.model, model);
    add_kmeans_plot(files, request.plot, [&](int64_t row) { return data->row(row); }, fit, options.metric);
  }
  if (writes && !request.checkpoint.empty()) {
    files.add_side_file("checkpoint", request.checkpoint);
    options.checkpoint = io::checkpoint_file(request.checkpoint);
    if (request.checkpoint_every >= 0) options.checkpoint.every_seconds = request.checkpoint_every;
  }
  const bool resumed = !options.checkpoint.saved.empty();
  // No rank begins a long read if the outputs cannot be written.
  ranks.sum({});

  data.emplace(files, "data", io::Names{}, request.k, ranks);
  const io::Names names = files.column_names("data");
  if (!request.initial_centers.empty()) options.initial_centers = files.read_matrix("initial_centers", names);
  if (!request.weights.empty()) options.weights = own_weights(files, *data);
  options.execution = files.execution();
  ranks.sum({});

  const Stopwatch stopwatch;
  fit = files.naming_inputs([&] {
    const ProgressBar bar(options.execution, common.quiet);
    return data->visit([&](auto& rows) { return detail::kmeans(ranks, rows, request.k, options); });
  });
  const double seconds = stopwatch.seconds();
  if (!request.labels.empty() || !request.plot.empty()) collect_labels(ranks, *data, fit.labels);
  if (!request.model.empty()) model = {fit.centers, options.metric, fit.counts, fit.scores.back(), names};

  Report report{.target = fit.target,
                .seconds = seconds,
                .warnings = fit.warnings,
                .fields = {{"rows", data->rows()},
                           {"columns", data->cols()},
                           {"streamed", data->streamed()},
                           {"ranks", int64_t{ranks.size()}},
                           {"resumed", resumed},
                           {"inertia", fit.inertia},
                           {"iterations", int64_t{fit.iterations}},
                           {"converged", fit.converged},
                           {"scores", fit.scores},
                           {"counts", fit.counts}},
                .summary = summarize(*data, fit, seconds)};
  if (resumed) report.summary += "resumed     from " + request.checkpoint + "\n";
  if (writes) files.commit(report);
  return report;
}

}  // namespace

Command kmeans_command(detail::Ranks& ranks) {
  const auto request = std::make_shared<Request>();
  KMeansOptions& options = request->options;
  std::vector<Argument> arguments{
      {"DATA", "", "The rows to cluster: a table or an array; - is standard input", name(request->data), true},
      {"-k", "K", "The number of clusters", integer(request->k, 1), true},
      {"--init", "HOW", "k-means++ (default), random, or a file of K centers", init_method_or_file(*request)},
      {"--metric", "NAME", "l2 (default) or cosine",
       choice(options.metric, {{"l2", Metric::l2}, {"cosine", Metric::cosine}})},
      {"--centers", "OUT", "Write the centers, as .npy or .csv", name(request->centers)},
      {"--labels", "OUT", "Write each row's label, as .npy or .csv", name(request->labels)},
      {"--model", "OUT", "Write the fit for 'nearkit predict', as .npz", name(request->model)},
      {"--plot", "OUT", "Draw the clusters and the scores, as .png", name(request->plot)},
  };
  add_fit_arguments(arguments, options, request->weights);
  arguments.push_back({"--checkpoint", "FILE", "Save the state there at intervals, and resume from it if it exists",
                       name(request->checkpoint)});
  arguments.push_back({"--checkpoint-every", "SECONDS", "The least time between two saves (default: 60)",
                       non_negative(request->checkpoint_every)});
  add_table_arguments(arguments, request->table);
  return {"kmeans", "Cluster rows around K centers", std::move(arguments),
          [request, &ranks](const CommonOptions& common) { return run(*request, common, ranks); }};
}

}  // namespace nearkit::cli

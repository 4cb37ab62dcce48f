#include <algorithm>
#include <iomanip>
#include <memory>
#include <sstream>

#include "cli/command.h"
#include "cli/fit_arguments.h"
#include "cli/plot_output.h"
#include "cli/progress_bar.h"
#include "cli/stopwatch.h"
#include "cli/values.h"
#include "nearkit/kmeans.h"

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

std::string summarize(const MatrixView& data, const KMeansResult& fit, double seconds) {
  const auto [smallest, largest] = std::minmax_element(fit.counts.begin(), fit.counts.end());
  std::ostringstream text;
  text << "data        " << data.rows() << " x " << data.cols() << "\n";
  text << "clusters    " << fit.counts.size() << ", of " << *smallest << " to " << *largest << " rows\n";
  text << "iterations  " << fit.iterations << (fit.converged ? ", converged\n" : ", stopped by --max-iter\n");
  text << "inertia     " << std::setprecision(10) << fit.inertia << "\n";
  text << "score       " << fit.scores.back() << "\n";
  text << "time        " << std::fixed << std::setprecision(3) << seconds << " s on " << fit.target << "\n";
  return text.str();
}

Report run(const Request& request, const CommonOptions& common) {
  KMeansResult fit;
  KMeansModel model;
  MatrixView data;
  Files files({{"data", request.data}, {"weights", request.weights}, {"initial_centers", request.initial_centers}},
              common, request.table);
  files.add_output(request.centers, fit.centers);
  files.add_output(request.labels, fit.labels);
  add_model_output(files, request.model, model);
  add_kmeans_plot(files, request.plot, data, fit, request.options.metric);

  KMeansOptions options = request.options;
  data = files.read_data("data");
  const io::Names names = files.column_names("data");
  if (!request.initial_centers.empty()) options.initial_centers = files.read_matrix("initial_centers", names);
  if (!request.weights.empty()) options.weights = files.read_vector("weights");
  options.execution = files.execution();

  const Stopwatch stopwatch;
  fit = files.naming_inputs([&] {
    const ProgressBar bar(options.execution, common.quiet);
    return kmeans(data, request.k, options);
  });
  const double seconds = stopwatch.seconds();
  if (!request.model.empty()) model = {fit.centers, options.metric, fit.counts, fit.scores.back(), names};

  Report report{.target = fit.target,
                .seconds = seconds,
                .warnings = fit.warnings,
                .fields = {{"rows", data.rows()},
                           {"columns", data.cols()},
                           {"inertia", fit.inertia},
                           {"iterations", int64_t{fit.iterations}},
                           {"converged", fit.converged},
                           {"scores", fit.scores},
                           {"counts", fit.counts}},
                .summary = summarize(data, fit, seconds)};
  files.commit(report);
  return report;
}

}  // namespace

Command kmeans_command() {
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
  add_table_arguments(arguments, request->table);
  return {"kmeans", "Cluster rows around K centers", std::move(arguments),
          [request](const CommonOptions& common) { return run(*request, common); }};
}

}  // namespace nearkit::cli

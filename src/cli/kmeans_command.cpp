#include <algorithm>
#include <iomanip>
#include <memory>
#include <sstream>

#include "cli/command.h"
#include "cli/files.h"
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
  Files files({{"data", request.data}, {"weights", request.weights}, {"initial_centers", request.initial_centers}},
              common);
  files.add_output(request.centers, fit.centers);
  files.add_output(request.labels, fit.labels);

  KMeansOptions options = request.options;
  if (!request.initial_centers.empty()) options.initial_centers = files.read_matrix("initial_centers");
  if (!request.weights.empty()) options.weights = files.read_vector("weights");
  const MatrixView data = files.read_matrix("data");
  options.execution = files.execution();

  const Stopwatch stopwatch;
  fit = files.naming_inputs([&] {
    const ProgressBar bar(options.execution, common.quiet);
    return kmeans(data, request.k, options);
  });
  const double seconds = stopwatch.seconds();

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
      {"DATA", "", "The rows to cluster: .npy or IDX, gzipped or not; - is standard input", name(request->data), true},
      {"-k", "K", "The number of clusters", integer(request->k, 1), true},
      {"--init", "HOW", "k-means++ (default), random, or a file of K centers", init_method_or_file(*request)},
      {"--candidates", "N", "Candidates in a round of k-means++ (default: 2 + floor(ln K))",
       integer(options.candidates, 0, 32)},
      {"--n-init", "N", "Keep the best of N starts (default: 1)", integer(options.n_init, 1)},
      {"--max-iter", "N", "The most updates; 0 only assigns (default: 100)", integer(options.max_iter, 0)},
      {"--min-improvement", "X", "Stop when the score falls by at most this share; 0 is off (default: 1e-4)",
       non_negative(options.min_improvement)},
      {"--tol", "T", "Stop when the centers move this little, as in scikit-learn (default: 0, off)",
       non_negative(options.tol)},
      {"--weights", "FILE", "A weight of at least 0 for each row", name(request->weights)},
      {"--seed", "S", "The seed of the random draws (default: 0)", integer(options.seed, 0)},
      {"--metric", "NAME", "l2 (default) or cosine",
       choice(options.metric, {{"l2", Metric::l2}, {"cosine", Metric::cosine}})},
      {"--centers", "OUT", "Write the centers, as .npy or .csv", name(request->centers)},
      {"--labels", "OUT", "Write each row's label, as .npy or .csv", name(request->labels)},
  };
  return {"kmeans", "Cluster rows around K centers", std::move(arguments),
          [request](const CommonOptions& common) { return run(*request, common); }};
}

}  // namespace nearkit::cli

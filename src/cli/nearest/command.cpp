
#include <memory>

#include "cli/files/large_input.h"
#include "nearkit/nearest.h"

namespace nearkit::cli {
namespace {

struct Request {
  std::string base, queries, indices, distances;
  NearestOptions options;
  TableOptions table;
};

/// Shows the first few neighbours of the first few queries.
void describe(const LargeInput& base, const NearestResult& hits, Report& report) {
  constexpr int64_t kShown = 5;
  report.say("base", base.describe());
  report.say("queries", hits.indices.rows, ", k = ", hits.indices.cols);
  for (int64_t query = 0; query < std::min(hits.indices.rows, kShown); ++query) {
    std::string list;
    for (int64_t i = 0; i < std::min(hits.indices.cols, kShown); ++i) {
      list += text(i > 0 ? ", " : "", hits.indices(query, i), " (", hits.distances(query, i), ")");
    }
    report.say(text("query ", query), list, hits.indices.cols > kShown ? ", ..." : "");
  }
  report.say_time();
}

Report run(const Request& request, const CommonOptions& common) {
  NearestResult hits;
  Files files({{"base", request.base}, {"queries", request.queries}}, common, request.table);
  files.add_output(request.indices, hits.indices);
  files.add_output(request.distances, hits.distances);
  LargeInput base(files, "base", {}, 0, {});
  const MatrixView queries = files.read_data("queries", files.column_names("base"));
  NearestOptions options = request.options;

  Report report;
  hits = files.run(report, options.execution,
                   [&] { return base.visit([&](auto& rows) { return nearest(rows, queries, options); }); });
  report.fields = {{"rows", base.rows()},
                   {"columns", base.cols()},
                   {"streamed", base.streamed()},
                   {"queries", queries.rows()},
                   {"k", options.k}};
  describe(base, hits, report);
  files.commit(report);
  return report;
}

}  // namespace

Command nearest_command() {
  const auto request = std::make_shared<Request>();
  std::vector<Argument> arguments{
      {"BASE", "", "The rows to search", name(request->base), true},
      {"QUERIES", "", "The rows whose neighbours are wanted", name(request->queries), true},
      {"-k", "K", "The neighbours of each query (default: 1)", integer(request->options.k, 1)},
      {"--metric", "NAME", "l2 (default; squared), cosine, or dot (largest first)",
       choice(request->options.metric, {{"l2", Metric::l2}, {"cosine", Metric::cosine}, {"dot", Metric::dot}})},
      {"--indices", "OUT", "Write the neighbours' rows, counted from 0, as .npy or .csv", name(request->indices)},
      {"--distances", "OUT", "Write their distances, as .npy or .csv", name(request->distances)},
  };
  add_table_arguments(arguments, request->table);
  return {"nearest", "Find each query's K nearest rows", std::move(arguments),
          [request](const CommonOptions& common) { return run(*request, common); }};
}

}  // namespace nearkit::cli

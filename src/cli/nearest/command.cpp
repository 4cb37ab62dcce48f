#include <memory>

#include "cli/files/large_input.h"
#include "files/naming.h"
#include "jobs/neighbors/index/index.h"

namespace nearkit::cli {
namespace {

const std::vector<std::pair<std::string, std::optional<Metric>>> kMetrics{
    {"l2", Metric::l2}, {"cosine", Metric::cosine}, {"dot", Metric::dot}};

struct Request {
  std::string base, queries, allowed, indices, distances, pairs, index, groups, partition;
  int64_t k = 0;  ///< Where not given.
  std::optional<double> radius;
  std::optional<Metric> metric;
  TableOptions table;

  /// --save-index alone asks for no search.
  [[nodiscard]] bool searches() const {
    return index.empty() || k > 0 || radius || !(queries + allowed + indices + distances + pairs).empty();
  }

  void check() const {
    if (!partition.empty() && groups.empty()) throw UsageError("--partition is for --groups");
    if (!groups.empty() && !radius) throw UsageError("--groups needs --radius");
    if (!groups.empty() && !(queries + allowed + pairs).empty())
      throw UsageError("--groups is for the rows of BASE alone, so leave out QUERIES, --allowed and --pairs");
    if (!groups.empty() && metric == Metric::dot) throw UsageError("--groups needs the metric l2 or cosine");
    if (!radius) return;
    if (k > 0) throw UsageError("give either -k or --radius");
    if (!(indices + distances).empty())
      throw UsageError("with --radius, queries have no fixed number of neighbours; write them with --pairs");
  }
};

/// Writes a line for each pair, unless there is no file, and keeps the first few for the summary.
class PairWriter {
 public:
  void open(io::Sink& sink) {
    csv_.emplace(sink, ',', 3);
    for (const char* name : {"query", "index", "distance"}) csv_->cell(name);
  }

  void add(int64_t query, std::span<const int64_t> indices, const double* distances) {
    count_ += std::ssize(indices);
    for (size_t i = 0; csv_ && i < indices.size(); ++i) {
      csv_->number(query);
      csv_->number(indices[i]);
      csv_->number(distances[i]);
    }
    if (indices.empty() || shown_.size() == kShown) return;
    std::string list;
    for (size_t i = 0; i < std::min(indices.size(), kShown); ++i)
      list += text(i > 0 ? ", " : "", indices[i], " (", distances[i], ")");
    shown_.emplace_back(text("query ", query), list + (indices.size() > kShown ? ", ..." : ""));
  }

  void add(const NearestResult& hits) {
    for (int64_t query = 0; query < hits.indices.rows; ++query) {
      add(query, std::span(&hits.indices(query, 0), hits.indices.cols), &hits.distances(query, 0));
    }
  }

  void add(int64_t first_query, const WithinResult& part) {
    for (int64_t i = 0; i + 1 < std::ssize(part.offsets); ++i) {
      const int64_t at = part.offsets[i];
      add(first_query + i, std::span(part.indices).subspan(at, part.offsets[i + 1] - at), part.distances.data() + at);
    }
  }

  [[nodiscard]] int64_t count() const { return count_; }

  void describe(Report& report) const {
    for (const auto& [query, list] : shown_) report.say(query, list);
  }

 private:
  static constexpr size_t kShown = 5;

  std::optional<io::CsvWriter> csv_;
  int64_t count_ = 0;
  std::vector<std::pair<std::string, std::string>> shown_;
};

class NearestCommand {
 public:
  NearestCommand(const Request& request, const CommonOptions& common)
      : request_(request),
        files_({{role(), request.base},
                {"queries", request.queries},
                {"allowed", request.allowed},
                {"partition", request.partition}},
               common, request.table) {}

  void run() {
    add_outputs();
    read_inputs();
    if (!request_.radius && request_.searches()) find_nearest();
    if (request_.radius && request_.pairs.empty()) request_.groups.empty() ? find_within() : find_groups();
    files_.commit(report_, [&] { describe(); });
  }

 private:
  /// The pairs within a radius go to their file as they are found, and an index is built only to be written.
  void add_outputs() {
    files_.add_output(request_.indices, hits_.indices);
    files_.add_output(request_.distances, hits_.distances);
    files_.add_output(request_.groups, groups_);
    require_extension(request_.pairs, ".csv");
    files_.add_job_writer(request_.pairs, [&](io::Sink& sink) {
      pairs_.open(sink);
      request_.radius ? find_within() : pairs_.add(hits_);
    });
    files_.add_job_writer(request_.index, [&](io::Sink& sink) {
      detail::write_index(saved_ ? *saved_ : build_index(), [&](std::string_view bytes) { sink.write(bytes); });
    });
  }

  void read_inputs() {
    if (const std::optional<io::Bytes> file = files_.map_if(role(), detail::is_index_file)) {
      const SearchIndex& index = saved_.emplace(io::naming_errors(
          request_.base, [&] { return detail::open_index(file->view, file->owner, files_.execution()); }));
      if (request_.metric.value_or(index.metric()) != index.metric()) {
        io::reject(request_.base, ": the index is for the metric ", kMetrics[static_cast<int>(index.metric())].first,
                   "; leave out --metric");
      }
    } else {
      const bool in_parts = !request_.partition.empty() || (!request_.queries.empty() && !request_.radius);
      const bool streams = in_parts && request_.index.empty();
      rows_.emplace(files_, role(), io::Names{}, 0, detail::Ranks{}, !streams);
    }
    if (!request_.queries.empty()) {
      queries_ = files_.read_data("queries", saved_ ? saved_->column_names() : files_.column_names(role()));
    }
    if (!request_.allowed.empty()) allowed_ = files_.read_vector("allowed");
  }

  /// What the library calls BASE in its errors.
  [[nodiscard]] std::string role() const { return request_.groups.empty() ? "base" : "data"; }
  [[nodiscard]] Metric metric() const { return request_.metric.value_or(Metric::l2); }
  [[nodiscard]] int64_t k() const { return std::max<int64_t>(request_.k, 1); }

  void find_nearest() {
    NearestOptions options{.k = k(), .metric = metric(), .allowed = allowed_};
    hits_ = files_.run(report_, options.execution, [&] {
      if (saved_) return detail::search_into(*saved_, queries_, {k(), options.execution, allowed_}, {});
      if (!queries_) return nearest(rows_->whole(), std::nullopt, options);
      return rows_->visit([&](auto& rows) { return nearest(rows, *queries_, options); });
    });
    if (request_.pairs.empty()) pairs_.add(hits_);
  }

  void find_within() {
    const detail::RadiusSearch search{queries_, *request_.radius, allowed_,
                                      [&](int64_t first, const WithinResult& part) { pairs_.add(first, part); }};
    Execution execution;
    files_.run(report_, execution, [&] {
      return saved_ ? detail::within(*saved_, search, execution)
                    : detail::within(rows_->whole(), metric(), search, execution);
    });
  }

  void find_groups() {
    io::Labels labels;
    if (!request_.partition.empty()) labels = files_.read_labels("partition", base_rows());
    DuplicateOptions options{.metric = saved_ ? saved_->metric() : metric(), .partition = labels.values};
    const auto find = [&](auto& rows) { return duplicate_groups(rows, *request_.radius, options); };
    groups_ =
        files_.run(report_, options.execution, [&] { return saved_ ? find(saved_rows()) : rows_->visit(find); }).groups;
  }

  [[nodiscard]] const MatrixView& saved_rows() const { return detail::IndexState::of(*saved_)->rows(); }
  [[nodiscard]] int64_t base_rows() const { return saved_ ? saved_rows().rows() : rows_->rows(); }

  SearchIndex build_index() {
    SearchIndexOptions options{.metric = metric(), .column_names = files_.column_names(role())};
    std::optional<SearchIndex> index;
    Report building;
    files_.run(request_.searches() ? building : report_, options.execution, [&] {
      // The building's own target and warnings come with a search.
      return index.emplace(rows_->whole(), options)
          .search(detail::row_range(rows_->whole(), 0, 1), {.execution = options.execution});
    });
    return *index;
  }

  void describe() {
    const int64_t rows = base_rows(), cols = saved_ ? saved_rows().cols() : rows_->cols();
    report_.fields = {{"rows", rows}, {"columns", cols}, {"streamed", rows_ && rows_->streamed()}};
    report_.say("base", saved_ ? text(rows, " x ", cols, ", a saved index") : rows_->describe());
    if (!request_.groups.empty()) {
      int64_t count = 0;
      for (int64_t row = 0; row < rows; ++row) count += groups_[row] == row ? 1 : 0;
      report_.fields.emplace_back("radius", *request_.radius);
      report_.fields.emplace_back("groups", count);
      report_.say("groups", count, ", radius = ", *request_.radius);
    } else if (request_.searches()) {
      const int64_t queries = queries_ ? queries_->rows() : rows;
      report_.fields.emplace_back("queries", queries);
      report_.say("queries", queries, queries_ ? "" : ", its own rows",
                  request_.radius ? text(", radius = ", *request_.radius) : text(", k = ", k()));
      if (request_.radius) {
        report_.fields.emplace_back("radius", *request_.radius);
        report_.fields.emplace_back("pairs", pairs_.count());
        report_.say("pairs", pairs_.count());
      } else {
        report_.fields.emplace_back("k", k());
      }
      pairs_.describe(report_);
    }
    report_.say_time();
  }

  const Request& request_;
  Files files_;
  std::optional<SearchIndex> saved_;  // The base is one of these two.
  std::optional<LargeInput> rows_;
  std::optional<MatrixView> queries_;
  VectorView allowed_;
  NearestResult hits_;
  std::vector<int64_t> groups_;
  PairWriter pairs_;
  Report report_;
};

}  // namespace

Command nearest_command() {
  const auto request = std::make_shared<Request>();
  std::vector<Argument> arguments{
      {"BASE", "", "The rows to search, or a saved index", name(request->base), true},
      {"QUERIES", "", "The rows whose neighbours are wanted (default: those of BASE, each without itself)",
       name(request->queries)},
      {"-k", "K", "The neighbours of each query (default: 1)", integer(request->k, 1)},
      {"--radius", "R", "Find all rows within this distance, which is squared for l2 and the least product for dot",
       finite(request->radius)},
      {"--metric", "NAME", "l2 (default; squared), cosine, or dot (largest first)", choice(request->metric, kMetrics)},
      {"--allowed", "MASK", "For each row of BASE, 1 if it may be found and 0 if not", name(request->allowed)},
      {"--indices", "OUT", "Write the neighbours' rows, counted from 0, as .npy or .csv", name(request->indices)},
      {"--distances", "OUT", "Write their distances, as .npy or .csv", name(request->distances)},
      {"--pairs", "OUT", "Write a line of query, index and distance for each neighbour, as .csv", name(request->pairs)},
      {"--groups", "OUT",
       "With --radius, write the lowest row that a chain of pairs joins to each row, as .npy or .csv",
       name(request->groups)},
      {"--partition", "LABELS", "With --groups, compare only rows that have the same label", name(request->partition)},
      {"--save-index", "OUT", "Write BASE as an index, which later searches can take as their BASE",
       name(request->index)},
  };
  add_table_arguments(arguments, request->table);
  return {"nearest", "Find each query's K nearest rows, or all within a radius", std::move(arguments),
          [request](const CommonOptions& common) {
            request->check();
            NearestCommand(*request, common).run();
          }};
}

}  // namespace nearkit::cli

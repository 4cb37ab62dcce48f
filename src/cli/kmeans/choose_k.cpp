#include "cli/kmeans/choose_k.h"

#include "jobs/kmeans/kmeans.h"
#include "jobs/silhouette/silhouette.h"

namespace nearkit::cli {
namespace {

/// Up to this many rows are all scored. Of more, a sample is, which shrinks as far as that keeps the pairs bounded.
constexpr int64_t kMostScored = 20'000, kLeastScored = 2000, kMostPairs = kMostScored * kMostScored;

/// Every rank reads all the rows, wherever they are. The fit has the labels of this rank's.
SilhouetteResult score(detail::Ranks& ranks, LargeInput& data, const VectorView& weights, const KMeansResult& fit,
                       const KMeansOptions& fitting) {
  std::vector<int32_t> labels;
  const auto read = [&](int64_t begin, int64_t count) {
    labels = data.share_labels(ranks, fit.labels, begin, count);
    return detail::LabelledRows::Chunk{detail::Rows(data.row(begin, count)), labels.data()};
  };
  const SilhouetteOptions options{fitting.metric, std::clamp(kMostPairs / data.rows(), kLeastScored, kMostScored),
                                  fitting.seed, fitting.execution};
  // This measures each pair only once.
  if (data.rows() <= kMostScored && weights.size() == 0 && std::ranges::max(fit.counts) < data.rows()) {
    const MatrixView rows = read(0, data.rows()).rows.view();
    return silhouette_score(rows, labels, options);
  }
  detail::Context context(options.execution, "silhouette");
  return sampled_silhouette(context, ranks, {data.rows(), data.cols(), fit.centers.rows, kMostScored, read, weights},
                            options);
}

}  // namespace

Setter k_or_range(KRange& range) {
  return [&range](const std::string& text) {
    const size_t dash = text.find('-', 1);
    range.compares = dash != std::string::npos;
    if (!range.compares) {
      integer(range.least, 1)(text);
      range.most = range.least;
    } else if (!read_number(text.substr(0, dash), range.least) || !read_number(text.substr(dash + 1), range.most) ||
               range.least < 2 || range.most < range.least) {
      reject_value(text, "a range that rises from at least 2, such as 2-12");
    }
  };
}

int64_t comparing_bytes(const LargeInput& data) {
  const int64_t chunk = std::min(data.rows(), kMostScored);
  return chunk * data.cols() * detail::kBytes<double> + data.own_rows() * detail::kBytes<int32_t>;
}

KMeansResult fit_best(detail::Ranks& ranks, LargeInput& data, const VectorView& weights, const KRange& range,
                      const KMeansOptions& options, Trials& trials) {
  const auto fit = [&](int64_t k) {
    return data.visit([&](auto& rows) { return detail::kmeans(ranks, rows, k, options); });
  };
  if (!range.compares) return fit(range.least);
  if (range.most >= data.rows()) {
    detail::refuse_value("k", text(range.least, "-", range.most), "but a silhouette of ", counted(data.rows(), "row"),
                         " needs fewer clusters than that");
  }
  KMeansResult best;
  double highest = -HUGE_VAL;
  for (int64_t k = range.least; k <= range.most; ++k) {
    KMeansResult result = fit(k);
    const SilhouetteResult scored = score(ranks, data, weights, result, options);
    const double silhouette = scored.score;
    trials.silhouette_rows = scored.rows;
    trials.list.push_back({k, result.inertia, silhouette});
    if (silhouette > highest) best = std::move(result);
    highest = std::max(highest, silhouette);
  }
  return best;
}

void Trials::describe(int64_t kept_k, int64_t rows, Report& report) const {
  if (list.empty()) return;
  TextTable table{{"k", "inertia", "silhouette", ""}};
  for (const auto& [k, inertia, silhouette] : list) {
    report.list("trials").push_back({{"k", k}, {"inertia", inertia}, {"silhouette", silhouette}});
    table.push_back({text(k), text(std::setprecision(7), inertia), decimals(silhouette, 4), k == kept_k ? "kept" : ""});
  }
  report.fields.emplace_back("silhouette_rows", silhouette_rows);
  report.summary += "\n" + aligned(table, 0);
  if (silhouette_rows < rows)
    report.summary += text("The silhouettes are of ", silhouette_rows, " rows, each against all.\n");
}

}  // namespace nearkit::cli

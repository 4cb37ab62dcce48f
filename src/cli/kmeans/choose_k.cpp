#include "cli/kmeans/choose_k.h"

#include "data/convert.h"
#include "jobs/kmeans/kmeans.h"
#include "jobs/neighbors/silhouette.h"

namespace nearkit::cli {
namespace {

/// The rows that silhouette_score would draw from the whole input, wherever that is. Every rank holds them.
class Sample {
 public:
  Sample(LargeInput& data, const KMeansOptions& options)
      : data_(data),
        options_{.metric = options.metric, .seed = options.seed, .execution = options.execution},
        picks_(detail::silhouette_sample(data.rows(), options_)),
        rows_{size(), data.cols(), std::vector<double>(size() * data.cols())} {
    for (int64_t i = 0; i < size(); ++i) {
      detail::convert_rows(data.row(picks_[i]), 0, 1, ElementType::float64, &rows_(i, 0));
    }
  }

  [[nodiscard]] int64_t size() const { return std::ssize(picks_); }

  /// `own_labels` are those of this rank's rows. Where all the rows drawn share a cluster, the score is 0.
  [[nodiscard]] double silhouette(detail::Ranks& ranks, const std::vector<int32_t>& own_labels) const {
    std::vector<int32_t> labels(picks_.size());
    for (int64_t i = 0; i < size(); ++i) {
      const int64_t own = picks_[i] - data_.first_own_row();
      if (own >= 0 && own < data_.own_rows()) labels[i] = own_labels[own];
    }
    ranks.overlay(std::span(labels));
    return std::ranges::count(labels, labels[0]) == size() ? 0 : silhouette_score(rows_, labels, options_).score;
  }

 private:
  const LargeInput& data_;
  SilhouetteOptions options_;
  std::vector<int64_t> picks_;
  Matrix<double> rows_;
};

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
  const int64_t sampled = std::min(data.rows(), SilhouetteOptions().sample_size);
  return sampled * data.cols() * detail::kBytes<double> + data.own_rows() * detail::kBytes<int32_t>;
}

KMeansResult fit_best(detail::Ranks& ranks, LargeInput& data, const KRange& range, const KMeansOptions& options,
                      Trials& trials) {
  const auto fit = [&](int64_t k) {
    return data.visit([&](auto& rows) { return detail::kmeans(ranks, rows, k, options); });
  };
  if (!range.compares) return fit(range.least);
  const Sample sample(data, options);
  trials.silhouette_rows = sample.size();
  if (range.most >= sample.size()) {
    detail::refuse_value("k", text(range.least, "-", range.most), "but a silhouette of ", counted(sample.size(), "row"),
                         " needs fewer clusters than that");
  }
  KMeansResult best;
  double highest = -HUGE_VAL;
  for (int64_t k = range.least; k <= range.most; ++k) {
    KMeansResult result = fit(k);
    const double silhouette = sample.silhouette(ranks, result.labels);
    trials.list.push_back({k, result.inertia, silhouette});
    if (silhouette > highest) best = std::move(result);
    highest = std::max(highest, silhouette);
  }
  return best;
}

void Trials::describe(int64_t kept_k, int64_t rows, Report& report) const {
  if (list.empty()) return;
  std::vector<Record> records;
  TextTable table{{"k", "inertia", "silhouette", ""}};
  for (const auto& [k, inertia, silhouette] : list) {
    records.push_back({{"k", k}, {"inertia", inertia}, {"silhouette", silhouette}});
    table.push_back({text(k), text(std::setprecision(7), inertia), decimals(silhouette, 4), k == kept_k ? "kept" : ""});
  }
  report.fields.emplace_back("trials", std::move(records));
  report.fields.emplace_back("silhouette_rows", silhouette_rows);
  report.summary += "\n" + aligned(table, 0);
  if (silhouette_rows < rows)
    report.summary += text("The silhouettes are of ", silhouette_rows, " rows, drawn by --seed.\n");
}

}  // namespace nearkit::cli

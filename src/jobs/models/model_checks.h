// What makes a model usable. It is all inline, because nearkit::io checks models too and does not link the core.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "nearkit/models.h"
#include "runtime/fault.h"

namespace nearkit::detail {

/// Messages begin with `prefix`.
class ModelChecks {
 public:
  explicit ModelChecks(std::string_view prefix) : prefix_(prefix) {}

  void check(const KMeansModel& model) const {
    check_centers(model.centers, model.counts, model.column_names);
    if (model.metric != Metric::l2 && model.metric != Metric::cosine) fail("the metric must be l2 or cosine");
    check_score(model.score.value_or(0));
    check_optional(model.scales, "scales", model.centers.cols, "columns");
    if (model.means.size() != model.scales.size()) {
      fail("there are ", model.means.size(), " means for ", model.scales.size(), " scales");
    }
    for (size_t col = 0; col < model.scales.size(); ++col) {
      if (std::isfinite(model.means[col]) && std::isfinite(model.scales[col]) && model.scales[col] > 0) continue;
      fail("the mean and the scale of column ", col, " must be finite, and the scale above 0");
    }
  }

  void check(const PerLabelModel& model) const {
    check_centers(model.centers, model.counts, model.column_names);
    const auto& [labels, offsets] = std::tie(model.labels, model.offsets);
    if (labels.empty()) fail("there are no labels");
    if (!rises(labels)) fail("the labels must rise");
    if (offsets.size() != labels.size() + 1)
      fail("there are ", offsets.size(), " offsets for ", labels.size(), " labels");
    if (offsets.front() != 0 || offsets.back() != model.centers.rows || !rises(offsets)) {
      fail("the offsets must rise from 0 to the number of centers, ", model.centers.rows);
    }
    check_optional(model.scores, "scores", std::ssize(labels), "labels");
    for (const double score : model.scores) check_score(score);
    check_optional(model.label_names, "label names", std::ssize(labels), "labels");
    std::set<std::string_view> names;
    for (const std::string& name : model.label_names) {
      if (!names.insert(name).second) fail("two labels have the name '", name, "'");
    }
  }

 private:
  [[noreturn]] void fail(const auto&... cause) const { Fault{.place = "model"}.raise(text(prefix_, cause...)); }

  template <class T>
  void check_optional(const std::vector<T>& values, const char* name, int64_t count, const char* what) const {
    if (!values.empty() && std::ssize(values) != count)
      fail("there are ", values.size(), " ", name, " for ", count, " ", what);
  }

  void check_score(double score) const {
    if (!(score >= 0)) fail("a score is negative or NaN");
  }

  static bool rises(const std::vector<int64_t>& values) {
    return std::adjacent_find(values.begin(), values.end(), std::greater_equal()) == values.end();
  }

  void check_centers(const Matrix<double>& centers, const std::vector<int64_t>& counts,
                     const std::vector<std::string>& column_names) const {
    const int64_t size = std::ssize(centers.values);
    if (centers.rows < 1 || centers.cols < 1 || size % centers.cols != 0 || size / centers.cols != centers.rows) {
      fail("the centers have ", centers.rows, " rows, ", centers.cols, " columns and ", size, " values");
    }
    const auto bad =
        std::find_if(centers.values.begin(), centers.values.end(), [](double x) { return !std::isfinite(x); });
    if (const int64_t at = bad - centers.values.begin(); at < size) {
      const int64_t row = at / centers.cols, col = at % centers.cols;
      Fault{.place = {"model", row, col}}.raise(
          text(prefix_, "center ", row, ", column ", col, " is ", std::isnan(*bad) ? "NaN" : "infinite"));
    }
    check_optional(counts, "counts", centers.rows, "centers");
    if (std::ranges::any_of(counts, [](int64_t count) { return count < 0; })) fail("a count is negative");
    check_optional(column_names, "column names", centers.cols, "columns");
  }

  std::string_view prefix_;
};

}  // namespace nearkit::detail

// What makes a model usable. It is all inline, because nearkit::io checks models too and does not link the core.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <string>
#include <string_view>

#include "nearkit/error.h"
#include "nearkit/models.h"

namespace nearkit::detail {

/// Messages begin with `prefix`.
class ModelChecks {
 public:
  explicit ModelChecks(std::string_view prefix) : prefix_(prefix) {}

  void check(const KMeansModel& model) const {
    check_centers(model.centers, model.counts, model.column_names);
    if (model.metric != Metric::l2 && model.metric != Metric::cosine) fail("the metric must be l2 or cosine");
    check_score(model.score.value_or(0));
  }

  void check(const PerLabelModel& model) const {
    check_centers(model.centers, model.counts, model.column_names);
    const auto& [labels, offsets] = std::tie(model.labels, model.offsets);
    if (labels.empty()) fail("there are no labels");
    if (!rises(labels)) fail("the labels must rise");
    if (offsets.size() != labels.size() + 1) fail_count(offsets, "offsets", std::ssize(labels), "labels");
    if (offsets.front() != 0 || offsets.back() != model.centers.rows || !rises(offsets)) {
      fail("the offsets must rise from 0 to the number of centers, " + std::to_string(model.centers.rows));
    }
    check_optional(model.scores, "scores", std::ssize(labels), "labels");
    for (const double score : model.scores) check_score(score);
    check_optional(model.label_names, "label names", std::ssize(labels), "labels");
    std::set<std::string_view> names;
    for (const std::string& name : model.label_names) {
      if (!names.insert(name).second) fail("two labels have the name '" + name + "'");
    }
  }

 private:
  [[noreturn]] void fail(const std::string& cause) const { throw InvalidInput(std::string(prefix_) + cause); }

  template <class T>
  [[noreturn]] void fail_count(const std::vector<T>& values, const char* name, int64_t count, const char* what) const {
    fail("there are " + std::to_string(values.size()) + " " + name + " for " + std::to_string(count) + " " + what);
  }

  template <class T>
  void check_optional(const std::vector<T>& values, const char* name, int64_t count, const char* what) const {
    if (!values.empty() && std::ssize(values) != count) fail_count(values, name, count, what);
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
      fail("the centers have " + std::to_string(centers.rows) + " rows, " + std::to_string(centers.cols) +
           " columns and " + std::to_string(size) + " values");
    }
    const auto bad =
        std::find_if(centers.values.begin(), centers.values.end(), [](double x) { return !std::isfinite(x); });
    if (const int64_t at = bad - centers.values.begin(); at < size) {
      fail("center " + std::to_string(at / centers.cols) + ", column " + std::to_string(at % centers.cols) + " is " +
           (std::isnan(*bad) ? "NaN" : "infinite"));
    }
    check_optional(counts, "counts", centers.rows, "centers");
    if (std::ranges::any_of(counts, [](int64_t count) { return count < 0; })) fail("a count is negative");
    check_optional(column_names, "column names", centers.cols, "columns");
  }

  std::string_view prefix_;
};

}  // namespace nearkit::detail

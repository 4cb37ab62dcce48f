#include "cli/files/complete_rows.h"

#include <cmath>

#include "data/checks.h"
#include "nearkit/gather.h"

namespace nearkit::cli {
namespace {

/// Marks the rows that hold a NaN, and returns how many there are in each column.
std::vector<int64_t> mark_gaps(const MatrixView& view, std::vector<bool>& has_gap) {
  std::vector<int64_t> counts(view.cols());
  for_each_value(view, [&](int64_t row, int64_t col, double value) {
    if (!std::isnan(value)) return;
    ++counts[col];
    has_gap[row] = true;
  });
  return counts;
}

/// A text that only skipped rows had stays among the texts, and no row points to it.
void keep_labels(io::Labels& labels, const std::vector<int64_t>& kept) {
  for (size_t i = 0; i < kept.size(); ++i) labels.values[i] = labels.values[kept[i]];
  labels.values.resize(kept.size());
  labels.gaps.clear();
}

}  // namespace

void CompleteRows::narrow(Files& files, MatrixView& data, VectorView& weights, io::Labels& labels) {
  if (!files.skips_rows()) return;
  std::vector<bool> has_gap(data.rows());
  const std::vector<int64_t> gaps = mark_gaps(data, has_gap);
  if (weights.size() > 0) {
    files.naming_inputs([&] { detail::check_size("weights", weights, data.rows()); });
    mark_gaps(weights.column(), has_gap);
  }
  for (const int64_t row : labels.gaps) has_gap[row] = true;
  if (std::ranges::count(has_gap, true) == 0) return;

  rows_ = data.rows();
  for (int64_t row = 0; row < rows_; ++row) {
    if (!has_gap[row]) kept_.push_back(row);
  }
  const auto worst = std::ranges::max_element(gaps);
  const std::string where =
      *worst == 0 ? "" : text("; ", files.describe_column("data", worst - gaps.begin()), " lacks the most, ", *worst);
  if (kept_.empty()) {
    files.naming_inputs([&] { detail::refuse("data", "every row has a missing value", where); });
  }
  files.warn("data", text("skipped ", skipped(), " of ", rows_, " rows for missing values", where));
  files.count_memory(std::ssize(kept_) * detail::kBytes<int64_t>);
  data = gather(files, data, data_);
  if (weights.size() > 0) weights = first_column(gather(files, weights.column(), weights_));
  if (!labels.values.empty()) keep_labels(labels, kept_);
  files.keep_rows(kept_);
}

MatrixView CompleteRows::gather(Files& files, const MatrixView& all, detail::Storage<std::byte>& room) const {
  const int64_t size = element_size(all.type()), count = std::ssize(kept_) * all.cols();
  files.count_memory(count * size);
  const OutputView out(room.reserve(count * size), all.type(), count);
  files.naming_inputs([&] { gather_rows(all, kept_, out, {files.execution()}); });
  return io::dense_view(room.data(), all.type(), std::ssize(kept_), all.cols());
}

std::optional<int64_t> CompleteRows::position(int64_t row) const {
  if (skipped() == 0) return row;
  const auto found = std::ranges::lower_bound(kept_, row);
  return found != kept_.end() && *found == row ? std::optional(found - kept_.begin()) : std::nullopt;
}

void CompleteRows::describe(Report& report) const {
  report.fields.emplace_back("skipped", skipped());
  if (skipped() > 0) report.say("skipped", counted(skipped(), "row"));
}

}  // namespace nearkit::cli

// Which columns of the user's files are coordinates, and which are values.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "cli/interpolation_job.h"
#include "data/convert.h"
#include "io/columns.h"
#include "runtime/text.h"

namespace nearkit::cli {
namespace {

io::Names names_of(const io::Source& source, std::span<const int64_t> columns) {
  io::Names names;
  if (source.names().empty()) return names;
  for (const int64_t column : columns) names.push_back(source.names()[column]);
  return names;
}

/// How many of the points' first columns the queries have by name.
int64_t shared_names(const io::Names& names, const io::Source& queries) {
  const auto is_missing = [&](const std::string& name) { return !io::find_column(queries, name); };
  return queries.names().empty() ? 0 : std::find_if(names.begin(), names.end(), is_missing) - names.begin();
}

/// The library takes an empty class as NaN, and so the others as float64. Where that cannot hold them, the points
/// without a class are dropped here.
void hold_classes(io::Labels labels, InterpolationJob& job) {
  job.texts = std::move(labels.texts);
  const auto is_exact = [](int64_t value) { return value > -(int64_t{1} << 53) && value < int64_t{1} << 53; };
  if (!labels.gaps.empty() && std::ranges::all_of(labels.values, is_exact)) {
    std::vector<double> classes(labels.values.begin(), labels.values.end());
    for (const int64_t row : labels.gaps) classes[row] = std::nan("");
    job.values = job.hold(std::move(classes), 1);
    return;
  }
  if (!labels.gaps.empty()) {
    const Matrix<double> all = in_float64(job.points);
    std::vector<double> points;
    std::vector<int64_t> classes;
    for (int64_t row = 0; row < all.rows; ++row) {
      if (std::ranges::binary_search(labels.gaps, row)) continue;
      points.insert(points.end(), &all(row, 0), &all(row, 0) + all.cols);
      classes.push_back(labels.values[row]);
    }
    job.points = job.hold(std::move(points), all.cols);
    labels.values = std::move(classes);
    const size_t count = labels.gaps.size();
    job.warnings.push_back(detail::text("skipped ", count, count == 1 ? " point" : " points", " with an empty value"));
  }
  job.values = job.hold(std::move(labels.values), 1);
}

}  // namespace

Matrix<double> in_float64(const MatrixView& view) {
  Matrix<double> copy{view.rows(), view.cols(), std::vector<double>(view.rows() * view.cols())};
  detail::convert_rows(view, 0, view.rows(), ElementType::float64, copy.values.data());
  return copy;
}

void read_inputs(Files& files, bool queries_have_columns, InterpolationJob& job) {
  const io::Source& source = files.source("points");
  io::Columns columns = files.chosen_columns("points");
  if (columns.empty() && job.votes()) {
    columns.resize(source.width());
    std::iota(columns.begin(), columns.end(), 0);
  } else if (columns.empty()) {
    columns = files.default_columns("points");
  }
  const auto count = std::ssize(columns);
  const auto refuse = [&](const std::string& cause) { files.naming_inputs([&] { throw InvalidInput(cause); }); };

  int64_t coordinates = 2;
  if (!job.grid) {
    io::Names names = names_of(source, columns);
    int64_t shared = queries_have_columns ? 0 : shared_names(names, files.source("queries"));
    if (shared == count && count > 3 && !job.votes() && !job.options.lonlat) {
      refuse(
          "queries: has every column of the points, so it does not tell which are the coordinates; pick them as "
          "FILE:X,Y");
    }
    // One name in common is more likely a slip in the second than a job in one dimension.
    if (shared > 0) shared = job.options.lonlat ? 2 : job.votes() ? count - 1 : std::max<int64_t>(shared, 2);
    names.resize(std::clamp<int64_t>(shared, 0, count - 1));
    job.queries = files.read_matrix("queries", names);
    coordinates = job.queries.cols();
    if (coordinates >= count && count > 2) {
      refuse(detail::text("queries: has ", coordinates, " columns, which leaves none of the points' ", count,
                          " for a value; pick the coordinates as FILE:X,Y"));
    }
  }
  if (count <= coordinates) {
    refuse(detail::text("points: ", count, " columns are too few for ", coordinates, " coordinates and a value"));
  }
  if (job.votes() && count > coordinates + 1) {
    refuse(detail::text("points: a majority takes ", coordinates, " coordinates and one class, but there are ", count,
                        " columns; pick them with --columns"));
  }

  files.add_role("values", "points");
  job.points = files.read_columns("points", {columns.begin(), columns.begin() + coordinates});
  if (job.votes()) return hold_classes(files.read_label_column("values", columns.back(), io::Gaps::allow), job);
  job.values = files.read_columns("values", {columns.begin() + coordinates, columns.end()}, io::Gaps::allow);
}

}  // namespace nearkit::cli

// Which columns of the user's files are coordinates, and which are values.
#include <algorithm>
#include <cmath>

#include "cli/interpolation_job.h"
#include "data/convert.h"
#include "interpolate/known_points.h"
#include "io/columns.h"
#include "io/table/text.h"
#include "runtime/text.h"

namespace nearkit::cli {
namespace {

constexpr const char* kForClasses = "; for classes in text, give --mode majority";

template <class... Parts>
void refuse(const Files& files, const Parts&... cause) {
  files.naming_inputs([&] { throw InvalidInput(detail::text(cause...)); });
}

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

/// `names` are those of the points' columns, coordinates first, if the queries' are to be found by them.
void read_queries(Files& files, const io::Names& names, bool left_text, InterpolationJob& job) {
  const int64_t count = std::ssize(names);
  int64_t shared = names.empty() ? 0 : shared_names(names, files.source("queries"));
  for (int64_t i = 1; shared == 0 && i < count; ++i) {
    if (!io::find_column(files.source("queries"), names[i])) continue;
    refuse(files, "queries: has the column ", io::quote(names[i]), " but not ", io::quote(names[0]),
           ", the points' first coordinate; pick the points' columns with --columns, or these as FILE:X,Y");
  }
  if (shared > 0 && shared == count && !job.votes() && !job.options.lonlat &&
      (count > 3 || (count == 2 && left_text))) {
    refuse(
        files,
        "queries: has every column of the points, so it does not tell which are the coordinates; pick them as FILE:X,Y",
        left_text ? kForClasses : "");
  }
  // One name in common is more likely a slip in the second than a job in one dimension.
  if (shared > 0) shared = job.options.lonlat ? 2 : job.votes() ? count - 1 : std::max<int64_t>(shared, 2);
  const auto first_names = [&](int64_t most) {
    return io::Names(names.begin(), names.begin() + std::max<int64_t>(std::min(most, count - 1), 0));
  };
  job.queries = files.read_matrix("queries", first_names(shared));
  if (const io::Names own = files.column_names("queries"); shared == 0 && count > 0 && !own.empty()) {
    job.warnings.push_back(detail::text("queries: has none of the columns ",
                                        io::quote_list(first_names(std::ssize(own))), ", so ", io::quote_list(own),
                                        " stand for them"));
  }
}

/// Whether the names say that the latitude comes first, which the values cannot where all longitudes are small.
bool starts_with_latitude(const io::Names& names) {
  const auto is_among = [](const std::string& name, std::initializer_list<const char*> words) {
    return std::ranges::any_of(words, [&](const char* word) { return io::same_word(name, word); });
  };
  return names.size() == 2 &&
         (is_among(names[0], {"lat", "latitude"}) || is_among(names[1], {"lon", "lng", "long", "longitude"}));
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
    job.warnings.push_back(detail::skipped_warning(std::ssize(labels.gaps)));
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
  const bool chosen = !columns.empty();
  if (!chosen) columns = job.votes() ? io::all_columns(source.width()) : files.default_columns("points");
  const auto count = std::ssize(columns);
  const bool left_text = !chosen && count < source.width();

  int64_t coordinates = 2;
  if (!job.grid) {
    read_queries(files, queries_have_columns ? io::Names{} : names_of(source, columns), left_text, job);
    coordinates = job.queries.cols();
    if (coordinates >= count && count > 2) {
      refuse(files, "queries: has ", coordinates, " columns, which leaves none of the points' ", count,
             " for a value; pick the coordinates as FILE:X,Y");
    }
  }
  if (count <= coordinates) {
    refuse(files, "points: ", count, " columns are too few for ", coordinates, " coordinates and a value",
           left_text ? kForClasses : "");
  }
  if (job.votes() && count > coordinates + 1) {
    refuse(files, "points: a majority takes ", coordinates, " coordinates and one class, but there are ", count,
           " columns; pick them with --columns");
  }

  files.add_role("values", "points");
  job.points = files.read_columns("points", {columns.begin(), columns.begin() + coordinates});
  for (const char* role : {"points", job.grid ? "points" : "queries"}) {
    const io::Names names = files.column_names(role);
    if (!job.options.lonlat || !starts_with_latitude(names)) continue;
    refuse(files, role, ": --lonlat takes the longitude first, but the columns are ", io::quote_list(names),
           "; pick them in the other order");
  }
  if (job.votes()) return hold_classes(files.read_label_column("values", columns.back(), io::Gaps::allow), job);
  job.values = files.read_columns("values", {columns.begin() + coordinates, columns.end()}, io::Gaps::allow);
}

}  // namespace nearkit::cli
